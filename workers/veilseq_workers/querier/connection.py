"""Runs a session against the holder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import grpc

from veilseq_workers import limits
from veilseq_workers.errors import PeerLostError, ProtocolError
from veilseq_workers.protocol.channel import METHOD, SERVICE, Channel
from veilseq_workers.protocol.duplex import Duplex
from veilseq_workers.protocol.grpc_options import prepare_process, querier_options
from veilseq_workers.protocol.statuses import FINAL_ERRORS

T = TypeVar("T")


@dataclass(frozen=True)
class Endpoint:
    target: str

    @classmethod
    def of_socket(cls, path: Path | str) -> Self:
        return cls(f"unix:{path}")


class _Stream:
    def __init__(self, channel: grpc.Channel) -> None:
        self._duplex = Duplex(lambda: self._call.cancel(), limits.HOLDER_STALL_SECONDS)
        self._call = channel.stream_stream(f"/{SERVICE}/{METHOD}")(self._duplex.outgoing())
        self._call.add_done_callback(lambda _: self._duplex.end())

    def send(self, frame: bytes) -> None:
        try:
            self._duplex.send(frame)
        except PeerLostError:
            self.receive()
            raise

    def receive(self) -> bytes:
        try:
            frame = self._duplex.receive(self._call)
        except grpc.RpcError as error:
            raise FINAL_ERRORS.get(error.code(), PeerLostError)(error.details()) from None
        if frame is None:
            raise ProtocolError("the holder ended the stream early")
        return frame


def run_session(endpoint: Endpoint, session: Callable[[Channel], T], spread: int = 0) -> T:
    prepare_process()
    with grpc.insecure_channel(endpoint.target, querier_options(30)) as channel:
        return session(_Stream(channel))
