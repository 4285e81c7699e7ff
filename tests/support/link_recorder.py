"""Writes every packet of one network interface to a file: link_recorder.py INTERFACE FILE."""

import socket
import sys
from pathlib import Path

_ALL_PROTOCOLS = 3
_SO_RCVBUFFORCE = 33

if __name__ == "__main__":
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        # Room for a whole test's traffic, so that a busy machine drops none.
        tap.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 256 << 20)
        tap.bind((sys.argv[1], _ALL_PROTOCOLS))
        with Path(sys.argv[2]).open("wb", buffering=0) as recording:
            while True:
                recording.write(tap.recv(1 << 20))
