"""The blocking half of a gRPC stream that both parties share: a bounded outbox and a deadline."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from veilseq_workers.errors import PeerLostError, ProtocolError
from veilseq_workers.limits import MAX_FRAME_BYTES

# With the frame that gRPC is writing and the one being garbled, enough to keep both busy.
_QUEUED_FRAMES = 2


class Duplex:
    """One thread sends and receives, while a thread of gRPC's drains `outgoing()`.

    Each watches the other: whichever is not blocked inside gRPC calls `cancel` when the peer has
    kept the session waiting for `stall_seconds`.
    """

    def __init__(self, cancel: Callable[[], object], stall_seconds: float) -> None:
        self.stalled = False
        self._cancel = cancel
        self._stall_seconds = stall_seconds
        self._changed = threading.Condition()
        self._frames: deque[bytes] = deque()
        self._finished = False
        self._ended = False
        self._receiving_since: float | None = None

    def send(self, frame: bytes) -> None:
        """Raises PeerLostError if the stream has ended."""
        if len(frame) > MAX_FRAME_BYTES:
            raise ProtocolError(f"a frame of {len(frame)} bytes is over {MAX_FRAME_BYTES}")
        self._wait_for(lambda: len(self._frames) < _QUEUED_FRAMES)
        with self._changed:
            if self._ended:
                raise PeerLostError("the stream has ended")
            self._frames.append(frame)
            self._changed.notify_all()

    def receive(self, incoming: Iterator[bytes]) -> bytes | None:
        """None if the peer has sent its last frame. gRPC's errors pass through."""
        self._receiving_since = time.monotonic()
        try:
            return next(incoming, None)
        finally:
            self._receiving_since = None

    def finish(self) -> None:
        """Lets `outgoing` stop after the frames that are queued."""
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def wait_until_ended(self) -> None:
        self._wait_for(lambda: False)

    def end(self) -> None:
        """For gRPC to call when the stream is over, however that came about."""
        with self._changed:
            self._ended = True
            self._frames.clear()
            self._changed.notify_all()

    def outgoing(self) -> Iterator[bytes]:
        while True:
            with self._changed:
                ready = self._changed.wait_for(
                    lambda: self._frames or self._finished or self._ended, self._patience()
                )
                frame = self._frames.popleft() if self._frames else None
                self._changed.notify_all()
            if frame is not None:
                yield frame
            elif ready:
                return
            elif self._patience() <= 0:
                self._give_up()

    def _patience(self) -> float:
        since = self._receiving_since
        return self._stall_seconds - (0 if since is None else time.monotonic() - since)

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        with self._changed:
            met = self._changed.wait_for(lambda: self._ended or condition(), self._stall_seconds)
        if not met:
            self._give_up()

    def _give_up(self) -> None:
        self.stalled = True
        self.end()
        self._cancel()
