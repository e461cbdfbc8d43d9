"""A sink that sends datagrams."""

import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from tracker.errors import HaartrackError
from tracker.sinks.base import Sink


class UdpSink(Sink):
    def __init__(self, address: str, usual_port: int, receiver: str) -> None:
        try:
            parts = urlsplit(f"//{address}")
            if not parts.hostname:
                raise ValueError("no host")
            found = socket.getaddrinfo(parts.hostname, parts.port or usual_port, type=socket.SOCK_DGRAM)
        except (OSError, ValueError) as error:
            raise HaartrackError(f"{address}: not a HOST:PORT for {receiver} ({error})") from error
        family, kind, _, _, destination = min(found, key=lambda entry: entry[0])  # IPv4 first
        self._address: tuple[Any, ...] = destination
        self._socket = socket.socket(family, kind)

    def send(self, datagram: bytes | memoryview) -> None:
        with suppress(OSError):  # a datagram may be lost; the recording goes on
            self._socket.sendto(datagram, self._address)

    def close(self) -> None:
        self._socket.close()
