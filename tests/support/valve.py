"""Stops a job at a known point, so that a fault meets open streams however slow the machine is."""

import math
import threading

from support.relay import Relay


class Valve:
    """Holds each connection that has carried `mark` bytes to the querier, unless it has a pass.

    `held` has the link of each connection that is being held.
    """

    def __init__(self):
        self._lock = threading.Lock()
        self._released = threading.Event()
        self.open()

    def open(self):
        self.let_pass(math.inf, mark=0)

    def let_pass(self, count, mark):
        """Releases what is held, and lets `count` more connections by."""
        with self._lock:
            self._passes, self.mark, self.held = count, mark, []
            self._released.set()
            self._released = threading.Event()

    def arrive(self, link):
        with self._lock:
            self._passes -= 1
            if self._passes >= 0:
                return
            self.held.append(link)
            released = self._released
        released.wait()


class Link(Relay):
    """A relay through a valve. It keeps its address while its replica comes and goes."""

    def __init__(self, valve, replica=None):
        super().__init__("127.0.0.1:0")
        self.valve = valve
        self.turned_away = 0
        self.lead_to(replica)

    def lead_to(self, address):
        self._target = address and ("127.0.0.1", int(address.rpartition(":")[2]))

    def _connect(self, querier):
        if self._target is None or self._down:
            self.turned_away += 1
            querier.close()
        else:
            super()._connect(querier)

    def _carry(self, source, sink, downstream):
        super()._carry(source, _Valved(sink, self) if downstream else sink, downstream)


class _Valved:
    def __init__(self, sink, link):
        self.shutdown = sink.shutdown
        self._sink = sink
        self._link = link
        self._left = link.valve.mark

    def sendall(self, chunk):
        if 0 <= self._left < len(chunk):
            self._link.valve.arrive(self._link)
        self._left -= len(chunk)
        self._sink.sendall(chunk)
