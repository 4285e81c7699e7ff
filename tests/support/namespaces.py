"""Private mounts and networks. They end with the process that keeps them, and leave nothing."""

import errno
import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path


@cache
def can_isolate():
    if os.geteuid() != 0 or not all(map(shutil.which, ("unshare", "nsenter", "mount"))):
        return False
    trial = ["unshare", "--net", "--mount", "mount", "-t", "tmpfs", "none", "/dev/shm"]
    return subprocess.run(trial, capture_output=True).returncode == 0


class Namespace:
    """Has mounts of its own, and a network with no way out."""

    def __init__(self, pid):
        self.pid = pid

    def command(self, *words):
        return ["nsenter", f"--target={self.pid}", "--net", "--mount", *map(str, words)]

    def run(self, *words):
        subprocess.run(self.command(*words), check=True)


@contextmanager
def namespace():
    command = ["unshare", "--net", "--mount", "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        try:
            assert keeper.stdout.readline() == b"ready\n"
            yield Namespace(keeper.pid)
        finally:
            keeper.kill()


@contextmanager
def small_disk(folder):
    """The path of a 32 MB file system. Where none can be mounted, that of `folder`."""
    if not can_isolate():
        yield folder
        return
    with namespace() as space:
        space.run("mount", "-t", "tmpfs", "-o", "size=32m", "none", folder)
        yield Path(f"/proc/{space.pid}/root{folder}")


@contextmanager
def filled(disk):
    """Leaves no room on a small disk, until the block ends."""
    assert disk.is_mount(), "only a small disk may be filled"
    ballast = disk / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
    finally:
        ballast.unlink()
