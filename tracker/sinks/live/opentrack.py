"""Head pose for opentrack's "UDP over network" input."""

import math
import socket
import struct
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from tracker.errors import HaartrackError
from tracker.face.face import describes_faces
from tracker.footage.stream import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink

_OPENTRACK_PORT = 4242


class Opentrack(Sink):
    """Sends the pose of one face: the largest at first, then the same one for as long as it is held."""

    def __init__(self, address: str, model: Model) -> None:
        if not describes_faces(model.markup):
            raise HaartrackError("opentrack needs head pose, which this model doesn't give")
        try:
            parts = urlsplit(f"//{address}")
            if not parts.hostname:
                raise ValueError("no host")
            found = socket.getaddrinfo(parts.hostname, parts.port or _OPENTRACK_PORT, type=socket.SOCK_DGRAM)
        except (OSError, ValueError) as error:
            raise HaartrackError(f"{address}: not a HOST:PORT for opentrack ({error})") from error
        family, kind, _, _, destination = min(found, key=lambda entry: entry[0])  # IPv4 first
        self._address: tuple[Any, ...] = destination
        self._socket = socket.socket(family, kind)
        self._face_id: int | None = None

    def write(self, result: Result) -> None:
        face = min(result.faces, key=lambda face: face.id != self._face_id, default=None)
        if face is None or (pose := face.pose) is None:
            return
        self._face_id = face.id
        centimetres = pose.tx / 10, -pose.ty / 10, pose.tz / 10
        yaw_pitch_roll = map(math.degrees, (pose.ry, -pose.rx, pose.rz))
        with suppress(OSError):  # a datagram may be lost; the recording goes on
            self._socket.sendto(struct.pack("<6d", *centimetres, *yaw_pitch_roll), self._address)

    def close(self) -> None:
        self._socket.close()
