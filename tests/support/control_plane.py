"""A real Kubernetes control plane and KubeRay operator, on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.s3 import free_ports

REPOSITORY = Path(__file__).parents[2]
# Generous, since it is spent only when something is wrong.
PATIENCE_SECONDS = 300
# There is no node controller, as it would evict the Pods of a node that sends no heartbeats.
_CONTROLLERS = "deployment,replicaset,job,garbagecollector,serviceaccount,persistentvolume-binder"


def tool(name):
    """A file that .ci/install-k8s-tools has installed."""
    return str(Path(os.environ["VEILSEQ_K8S_TOOLS"], name))


def eventually(probe, what):
    """The first true value of `probe`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return value


class ControlPlane:
    """At first only etcd and the API server. Logs go to `folder`."""

    def __init__(self, folder):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run `make test-k8s`"
        self.folder = folder
        self.hosts = folder / "hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self.authority = folder / "apiserver.crt"
        self._processes = {}
        self._token = secrets.token_hex(16)
        self._port, self._etcd_port, self._etcd_peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{self._port}"
        self.admin = self.kubeconfig("admin", self._token)

    def __enter__(self):
        etcd = f"http://127.0.0.1:{self._etcd_port}"
        self._start(
            "conda/bin/etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{self._etcd_peer_port}",
        )
        tokens, signing_key = self.folder / "tokens.csv", self.folder / "service-accounts.key"
        tokens.write_text(f"{self._token},admin,admin,system:masters\n")
        signing_key.write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )
        self._start(
            "conda/bin/kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--cert-dir={self.folder}",
            f"--secure-port={self._port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=TaintNodesByCondition",
            f"--token-auth-file={tokens}",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-cluster-ip-range=192.0.2.0/24",
        )
        try:
            eventually(self._is_ready, "the API server")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes.values()):
            process.kill()
            process.wait()

    def install_ray_crds(self):
        self.kubectl("apply", "--server-side", "-f", tool("kuberay/crds"))

        def established():
            crds = self.items("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
            return all(
                any(
                    (condition["type"], condition["status"]) == ("Established", "True")
                    for condition in crd["status"]["conditions"] or []
                )
                for crd in crds
            )

        eventually(established, "the KubeRay CRDs")

    def start_controllers(self):
        common = [f"--kubeconfig={self.admin}", "--leader-elect=false", "--secure-port=0"]
        self._start(
            "conda/bin/kube-controller-manager",
            *common,
            f"--controllers={_CONTROLLERS}",
            "--pvclaimbinder-sync-period=1s",
            f"--flex-volume-plugin-dir={self.folder}/plugins",
        )
        self._start("conda/bin/kube-scheduler", *common)
        self._start(
            "kuberay/ray-operator",
            f"--kubeconfig={self.admin}",
            "--enable-leader-election=false",
            "--metrics-addr=127.0.0.1:0",
            "--health-probe-bind-address=127.0.0.1:0",
        )

    def kubeconfig(self, user, token, namespace=None):
        path = self.folder / f"{user}.kubeconfig"
        cluster = {"server": self.url, "certificate-authority": str(self.authority)}
        context = {"cluster": "test", "user": user, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        path.write_text(yaml.safe_dump(config))
        return path

    def log_in(self, namespace, account):
        """A kubeconfig with a service account's rights and no more."""
        token = self.kubectl("create", "token", account, "-n", namespace, "--duration=3h")
        return self.kubeconfig(f"{namespace}-{account}", token.strip(), namespace)

    def kubectl(self, *arguments, text=None):
        """As the administrator. A warning, such as Pod Security's, is a failure."""
        command = [tool("conda/bin/kubectl"), *map(str, arguments)]
        environment = {"KUBECONFIG": str(self.admin), "HOME": str(self.folder)}
        done = subprocess.run(command, input=text, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
        return done.stdout

    def request(self, method, path, body=None):
        """The answer's JSON, or None for 404."""
        headers = {"Authorization": f"Bearer {self._token}"}
        if method == "PATCH":
            headers["Content-Type"] = "application/merge-patch+json"
        with requests.Session() as session:
            session.trust_env = False
            answer = session.request(
                method, self.url + path, json=body, headers=headers, verify=str(self.authority)
            )
        if answer.status_code == 404:
            return None
        assert answer.ok, answer.text
        return answer.json()

    def items(self, path):
        return self.request("GET", path)["items"]

    def veilseq(self, kubeconfig, *arguments, background=False):
        command = [sys.executable, "-m", "veilseq", *map(str, arguments)]
        options = {
            "env": {"KUBECONFIG": str(kubeconfig), "HOME": str(self.folder)},
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        if background:
            return subprocess.Popen(command, **options)
        return subprocess.run(command, timeout=2 * PATIENCE_SECONDS, **options)

    def _is_ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
        with suppress(OSError, AssertionError):
            return self.request("GET", "/api/v1/namespaces/default")
        return None

    def _start(self, program, *arguments):
        name = Path(program).name
        # The operator finds a job's head by its Service's name, which `hosts` resolves.
        sandbox = [tool("conda/bin/bwrap"), "--dev-bind", "/", "/", "--die-with-parent"]
        sandbox += ["--ro-bind", self.hosts, "/etc/hosts"]
        sandbox += ["--ro-bind", "/dev/null", "/etc/resolv.conf"]
        with (self.folder / f"{name}.log").open("w") as log:
            self._processes[name] = subprocess.Popen(
                [*sandbox, tool(program), *arguments], env={}, stdout=log, stderr=log
            )
