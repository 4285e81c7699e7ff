"""The holder's gRPC server."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from veilseq_workers.holder.streams import Handler, Streams
from veilseq_workers.protocol.grpc_options import holder_options, prepare_process


def serve_trial(handler: Handler, socket_path: Path) -> grpc.Server:
    """A started plaintext server. Only the socket's folder keeps other users out."""
    prepare_process()
    server = grpc.server(ThreadPoolExecutor(1100), options=holder_options(30))
    Streams(handler, lambda _: "trial", 1024).add_to(server)
    server.add_insecure_port(f"unix:{socket_path}")
    server.start()
    return server
