"""Runs a Pod's container as a local process, from the spec that the API server holds.

bubblewrap gives it the spec's user, mounts and read-only root. This checkout stands in for the
image, and all Pods share the tests' loopback.
"""

import base64
import re
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from support.control_plane import REPOSITORY, tool

_SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/ld.so.cache", "/etc/alternatives"]
# On a shared loopback, a worker would race the head for these ports.
_WORKER_AGENT_PORT = 20000
_WORKER_PORTS = (
    f" --dashboard-agent-listen-port={_WORKER_AGENT_PORT} --metrics-export-port=20001"
    " --min-worker-port=20002 --max-worker-port=20999"
)
_POD_BIN = Path(__file__).with_name("pod_bin")
_SOURCES = [REPOSITORY / "pipeline", REPOSITORY / "workers", _POD_BIN]
_IMAGE = [*_SYSTEM, sys.base_prefix, sys.prefix, *_SOURCES]


class Container:
    """`volumes` maps each of the Pod's volumes to a folder."""

    def __init__(self, plane, pod, spec, volumes):
        self.spec = spec
        self.log = []
        environment = _environment(plane, pod, spec)
        command = [
            # Kubernetes expands $(NAME) in commands.
            re.sub(r"\$\((\w+)\)", lambda found: environment.get(found[1], found[0]), word)
            for word in spec["command"] + spec.get("args", [])
        ]
        if "ray start" in command[-1]:
            _refuse_talkative_ray(environment, spec, volumes)
        self._is_worker = bool(re.search(r"ray start +--address", command[-1]))
        if self._is_worker:
            command[-1] += _WORKER_PORTS
            environment["PATH"] = f"{_POD_BIN}:{environment['PATH']}"
        self._process = subprocess.Popen(
            _sandbox(plane, pod, spec, volumes) + command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    @property
    def exit_code(self):
        """None until the process has ended and its log is whole."""
        return None if self._reader.is_alive() else self._process.wait()

    def kill(self):
        self._process.kill()
        self._reader.join()

    def is_ready(self):
        probe = self.spec.get("readinessProbe")
        if probe is None:
            return True
        with suppress(OSError, grpc.RpcError):
            if get := probe.get("httpGet"):
                port = _WORKER_AGENT_PORT if self._is_worker else get["port"]
                url = f"http://127.0.0.1:{port}/{get['path'].lstrip('/')}"
                with build_opener(ProxyHandler({})).open(url, timeout=2):
                    return True
            address, direct = f"127.0.0.1:{probe['grpc']['port']}", [("grpc.enable_http_proxy", 0)]
            with grpc.insecure_channel(address, direct) as channel:
                question = health_pb2.HealthCheckRequest()
                answer = health_pb2_grpc.HealthStub(channel).Check(question, timeout=2)
                return answer.status == answer.SERVING
        return False

    def _read_log(self):
        with self._process.stdout as output:
            for line in output:
                self.log.append(f"{datetime.now(UTC):%FT%T.%f}000Z {line.decode(errors='replace')}")


def lay_out(plane, pod, volume, folder):
    """The folder that holds a volume, or None if what it refers to does not exist."""
    core = f"/api/v1/namespaces/{pod['metadata']['namespace']}"
    if source := volume.get("persistentVolumeClaim"):
        claim = plane.request("GET", f"{core}/persistentvolumeclaims/{source['claimName']}")
        bound = plane.request("GET", f"/api/v1/persistentvolumes/{claim['spec']['volumeName']}")
        return Path(bound["spec"]["hostPath"]["path"])
    files = {}
    if source := volume.get("configMap"):
        found = plane.request("GET", f"{core}/configmaps/{source['name']}")
        files = found and {key: text.encode() for key, text in found["data"].items()}
    elif source := volume.get("secret"):
        files = _secret(plane, pod, source["secretName"])
    if files is None:
        return None
    if source and "items" in source:
        files = {item["path"]: files[item["key"]] for item in source["items"]}
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(data)
        (folder / name).chmod(source["defaultMode"])
    return folder


def _secret(plane, pod, name):
    found = plane.request(
        "GET", f"/api/v1/namespaces/{pod['metadata']['namespace']}/secrets/{name}"
    )
    return found and {key: base64.b64decode(text) for key, text in found["data"].items()}


def _environment(plane, pod, spec):
    environment = {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        # Keeps Ray on 127.0.0.1.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    for variable in spec.get("env", []):
        source, value = variable.get("valueFrom", {}), variable.get("value", "")
        if reference := source.get("secretKeyRef"):
            value = _secret(plane, pod, reference["name"])[reference["key"]].decode()
        elif reference := source.get("fieldRef"):
            field, label = re.fullmatch(
                r"metadata\.(\w+)(?:\['(.*)'])?", reference["fieldPath"]
            ).groups()
            value = pod["metadata"][field][label] if label else pod["metadata"][field]
        environment[variable["name"]] = value
    return environment


def _refuse_talkative_ray(environment, spec, volumes):
    """A mistake in a manifest must fail the test, and not make Ray probe or report."""
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in spec["volumeMounts"]}
    assert (mounts[environment["HOME"]] / "ray_bootstrap_config.yaml").read_text().strip() == "{}"
    assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
    assert environment["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    assert environment["RAY_AUTH_MODE"] == "token"


def _sandbox(plane, pod, spec, volumes):
    security = pod["spec"]["securityContext"]
    words = [tool("conda/bin/bwrap"), "--die-with-parent", "--unshare-user", "--unshare-pid"]
    words += ["--uid", security["runAsUser"], "--gid", security["runAsGroup"]]
    words += ["--unshare-uts", "--hostname", "localhost", "--chdir", "/"]
    words += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", plane.hosts, "/etc/hosts"]
    for mount in sorted(spec["volumeMounts"], key=lambda mount: mount["mountPath"]):
        kind = "--ro-bind" if mount.get("readOnly") else "--bind"
        words += [kind, volumes[mount["name"]], mount["mountPath"]]
    # After the volumes, since the checkout may be under /tmp.
    for path in _IMAGE:
        words += ["--ro-bind-try", path, path]
    if spec["securityContext"].get("readOnlyRootFilesystem"):
        words += ["--remount-ro", "/"]
    return [*map(str, words), "--"]
