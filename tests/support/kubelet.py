"""Stands in for a kubelet: runs its Pods, reports their state and serves their logs."""

import ssl
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.containers import Container, lay_out

# The only image that this node has.
IMAGE = "registry.example.org/veilseq:0.1.0"
_NODE = "node"


class Kubelet:
    def __init__(self, plane):
        self._plane = plane
        self._pods = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._server = self._log_server()
        self._failure = None

    def __enter__(self):
        room = {"cpu": "64", "memory": "256Gi", "pods": "100"}
        status = {
            "capacity": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._server.server_port}},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        self._plane.request(
            "POST", "/api/v1/nodes", {"metadata": {"name": _NODE}, "status": status}
        )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self._server.shutdown()
        self._server.server_close()

    def report(self):
        """The end of each container's log, for a test that has failed."""
        logs = [
            f"--- {pod.name}\n{''.join(container.log[-40:])}"
            for pod in list(self._pods.values())
            for container in pod.containers
        ]
        return "\n".join([*logs, self._failure or ""])

    def _run(self):
        while not self._stopping.wait(0.5):
            try:
                self._sync()
            except Exception:
                # A Pod can change or go between two requests. The next round sees that.
                self._failure = traceback.format_exc()
        for pod in self._pods.values():
            pod.kill()

    def _sync(self):
        found = self._plane.items(f"/api/v1/pods?fieldSelector=spec.nodeName={_NODE}")
        for uid in self._pods.keys() - {each["metadata"]["uid"] for each in found}:
            self._pods[uid].kill()
        self._publish_services()
        for each in found:
            metadata = each["metadata"]
            path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
            pod = self._pods.setdefault(metadata["uid"], _Pod(self._plane, each))
            if "deletionTimestamp" in metadata:
                pod.kill()
                self._plane.request("DELETE", f"{path}?gracePeriodSeconds=0")
            elif (status := pod.advance()) != pod.reported:
                self._plane.request("PATCH", f"{path}/status", {"status": status})
                pod.reported = status

    def _publish_services(self):
        """In place of DNS and kube-proxy. The file is mounted, so it can only grow."""
        known = self._plane.hosts.read_text()
        for service in self._plane.items("/api/v1/services"):
            name = "{name}.{namespace}.svc".format(**service["metadata"])
            if (line := f"127.0.0.1 {name} {name}.cluster.local\n") not in known:
                with self._plane.hosts.open("a") as hosts:
                    hosts.write(line)

    def _log_server(self):
        pods = self._pods

        class Logs(BaseHTTPRequestHandler):
            def do_GET(self):
                name = urlsplit(self.path).path.split("/")[3]
                pod = next(pod for pod in list(pods.values()) if pod.name == name)
                self.send_response(200)
                self.end_headers()
                self.wfile.write("".join(pod.containers[-1].log).encode())

            def log_message(self, *_):
                pass

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._plane.authority, self._plane.authority.with_suffix(".key"))
        server = ThreadingHTTPServer(("127.0.0.1", 0), Logs)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        return server


class _Pod:
    """Runs the init containers in turn, and then the first container. Restarts nothing."""

    def __init__(self, plane, pod):
        self._plane, self._pod = plane, pod
        self._specs = [*pod["spec"].get("initContainers", []), pod["spec"]["containers"][0]]
        self._volumes = {}
        self._was_ready = False
        self.name = pod["metadata"]["name"]
        self.containers = []
        self.reported = None

    def kill(self):
        for container in self.containers:
            container.kill()

    def advance(self):
        """Starts what is due, and returns the Pod's status."""
        if self._specs[0]["image"] != IMAGE:
            return self._status("Pending", {"waiting": {"reason": "ErrImagePull"}})
        due = self._specs[len(self.containers) :]
        if due and all(each.exit_code == 0 for each in self.containers) and self._mount():
            self.containers.append(Container(self._plane, self._pod, due[0], self._volumes))
        if due:
            return self._status("Pending", {"waiting": {"reason": "ContainerCreating"}})
        main = self.containers[-1]
        if (code := main.exit_code) is not None:
            return self._status(
                "Failed" if code else "Succeeded", {"terminated": {"exitCode": code}}
            )
        self._was_ready = self._was_ready or main.is_ready()
        return self._status("Running", {"running": {}}, self._was_ready)

    def _mount(self):
        folder = self._plane.folder / "pods" / self._pod["metadata"]["uid"]
        for volume in self._pod["spec"]["volumes"]:
            name = volume["name"]
            self._volumes[name] = lay_out(self._plane, self._pod, volume, folder / name)
        return all(self._volumes.values())

    def _status(self, phase, state, ready=False):
        spec = self._specs[-1]
        container = {"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0}
        return {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [container | {"state": state, "ready": ready}],
        }
