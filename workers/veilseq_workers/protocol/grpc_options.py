"""How both parties set up gRPC."""

import ctypes
import os
import platform
from functools import cache

from veilseq_workers.limits import MAX_FRAME_BYTES

Options = list[tuple[str, int | str]]

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


@cache
def prepare_process() -> None:
    """Call before the first channel or server."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if platform.libc_ver()[0] == "glibc":
        # By default each freed frame goes back to the kernel, and the next one faults in afresh.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2 * MAX_FRAME_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def _common(keepalive_seconds: float) -> Options:
    keepalive_ms = round(keepalive_seconds * 1000)
    return [
        ("grpc.max_receive_message_length", MAX_FRAME_BYTES),
        ("grpc.keepalive_time_ms", keepalive_ms),
        ("grpc.keepalive_timeout_ms", keepalive_ms),
        ("grpc.http2.ping_timeout_ms", keepalive_ms),
        ("grpc.http2.max_pings_without_data", 0),
    ]


def querier_options(keepalive_seconds: float) -> Options:
    return [
        *_common(keepalive_seconds),
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),
        ("grpc.use_local_subchannel_pool", 1),
    ]


def holder_options(keepalive_seconds: float) -> Options:
    return [
        *_common(keepalive_seconds),
        ("grpc.so_reuseport", 0),
        ("grpc.http2.max_ping_strikes", 0),
    ]
