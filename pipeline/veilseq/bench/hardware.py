"""The machine that the figures belong to."""

import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import veilseq
from veilseq_workers import _native


def describe_hardware() -> dict[str, Any]:
    return {
        "cpu": _cpu_name(),
        "cores": psutil.cpu_count(),
        "instruction_sets": " ".join(_native.instruction_sets()),
        "memory_gb": psutil.virtual_memory().total / 1e9,
        "load_before": psutil.getloadavg()[0],
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "veilseq": veilseq.__version__,
    }


def _cpu_name() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
