"""Runs a blocking handler on each gRPC stream, and turns its errors into statuses."""

import logging
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc

from veilseq_workers import limits
from veilseq_workers.errors import PeerLostError, ProtocolError, StorageError
from veilseq_workers.protocol.channel import METHOD, SERVICE, Channel
from veilseq_workers.protocol.duplex import Duplex
from veilseq_workers.protocol.statuses import BUSY_TRAILER, FINAL_ERRORS

Handler = Callable[[str, Channel], None]

log = logging.getLogger(__name__)


class _HolderChannel:
    def __init__(self, duplex: Duplex, requests: Iterator[bytes]) -> None:
        self._duplex = duplex
        self._requests = requests

    def send(self, frame: bytes) -> None:
        self._duplex.send(frame)

    def receive(self) -> bytes:
        try:
            frame = self._duplex.receive(self._requests)
        except grpc.RpcError:
            raise PeerLostError("the stream has ended") from None
        if frame is None:
            raise ProtocolError("the querier ended the stream early")
        return frame


class Streams:
    def __init__(
        self, handler: Handler, identify: Callable[[grpc.ServicerContext], str], max_streams: int
    ) -> None:
        self._handler = handler
        self._identify = identify
        self._slots = threading.Semaphore(max_streams)

    def add_to(self, server: grpc.Server) -> None:
        methods = {METHOD: grpc.stream_stream_rpc_method_handler(self._stream)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, methods)])

    def _stream(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        duplex = Duplex(context.cancel, limits.QUERIER_STALL_SECONDS)
        if not context.add_callback(duplex.end):
            return
        if not self._slots.acquire(blocking=False):
            context.set_trailing_metadata((BUSY_TRAILER,))
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "the holder is busy")
        threading.Thread(target=self._run, args=(duplex, requests, context), daemon=True).start()
        yield from duplex.outgoing()

    def _run(
        self, duplex: Duplex, requests: Iterator[bytes], context: grpc.ServicerContext
    ) -> None:
        try:
            self._handler(self._identify(context), _HolderChannel(duplex, requests))
        except Exception as error:
            code, details = _status(error)
            context.set_code(code)
            context.set_details(details)
        finally:
            self._slots.release()
            duplex.finish()
        duplex.wait_until_ended()


def _status(error: Exception) -> tuple[grpc.StatusCode, str]:
    for code, kind in FINAL_ERRORS.items():
        if isinstance(error, kind):
            return code, str(error)
    if isinstance(error, PeerLostError):
        return grpc.StatusCode.UNAVAILABLE, "the stream has ended"
    place = traceback.extract_tb(error.__traceback__)[-1]
    log.error("%s at %s:%s", type(error).__name__, Path(place.filename).name, place.lineno)
    if isinstance(error, StorageError):
        return grpc.StatusCode.UNAVAILABLE, "the holder's storage failed"
    return grpc.StatusCode.INTERNAL, "the holder had an internal error"
