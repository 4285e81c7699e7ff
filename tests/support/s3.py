"""A real S3-compatible server on loopback: SeaweedFS, which conda-forge packages as `seaweedfs`.

tests/conftest.py makes the fixtures available to every test.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow.fs as pafs
import pytest

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test/secret+key"
REGION = "us-east-1"
# Without these, the AWS library would look for credentials at the cloud metadata address.
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": ACCESS_KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_EC2_METADATA_DISABLED": "true",
}
_START_SECONDS = 90


@dataclass(frozen=True)
class Bucket:
    name: str
    endpoint: str

    def uri(self, path="", credentials=""):
        """`credentials` is `KEY:SECRET@`; without it they come from ENVIRONMENT."""
        options = f"region={REGION}&scheme=http&endpoint_override={self.endpoint}"
        return f"s3://{credentials}{self.name}/{path}?{options}"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The server's HOST:PORT."""
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    weed = shutil.which("weed", path=search)
    if weed is None:
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    with _seaweedfs(weed, tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def s3_environment(monkeypatch):
    """Sets ENVIRONMENT, for this process and its children."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def s3_bucket(s3_server, s3_environment):
    """An empty bucket."""
    bucket = Bucket(f"test-{secrets.token_hex(6)}", s3_server)
    _client(s3_server).create_dir(bucket.name)
    return bucket


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    """A folder that does not exist yet, once on a disk and once on S3."""
    if request.param == "disk":
        return str(tmp_path / "folder")
    return request.getfixturevalue("s3_bucket").uri("folder")


def _client(endpoint):
    return pafs.S3FileSystem(
        access_key=ACCESS_KEY,
        secret_key=SECRET_KEY,
        region=REGION,
        scheme="http",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )


@contextmanager
def _seaweedfs(weed, folder):
    identity = {
        "name": "test",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = ("master", "volume", "filer", "s3")
    names = [f"{service}.{port}" for service in services for port in ("port", "port.grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {
        **ports,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 1000,
        "volume.minFreeSpace": 0,
        "dir": ".",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [weed, "-logtostderr", "server", *(f"-{k}={v}" for k, v in options.items())]
    log = folder / "log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, cwd=folder, env={"HOME": str(folder)}, stdout=output, stderr=output
        )
    try:
        _wait_until_writable(server, ports["s3.port"], log)
        yield f"127.0.0.1:{ports['s3.port']}"
    finally:
        server.kill()
        server.wait()
        for service in services:
            # These have no option, and a killed server leaves them.
            port = ports[f"{service}.port.grpc"]
            Path(f"/tmp/seaweedfs-{service}-grpc-{port}.sock").unlink(missing_ok=True)


def _wait_until_writable(server, port, log):
    deadline = time.monotonic() + _START_SECONDS
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        client = _client(f"127.0.0.1:{port}")
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
            # A young server takes one write, then stalls the next for some seconds.
            for bucket in ("first", "second"):
                client.create_dir(bucket)
                with client.open_output_stream(f"{bucket}/probe") as file:
                    file.write(b"probe")
        except OSError:
            time.sleep(0.1)
        else:
            return
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")
