"""Head pose for opentrack's "UDP over network" input."""

import struct
from math import degrees

from tracker.footage.result import Result
from tracker.sinks.live.performer import Performer
from tracker.sinks.live.udp import UdpSink

_OPENTRACK_PORT = 4242


class Opentrack(UdpSink):
    """Sends nothing while there is no face, and opentrack holds the last pose."""

    def __init__(self, address: str, performer: Performer) -> None:
        super().__init__(address, _OPENTRACK_PORT, "opentrack")
        self._performer = performer

    def write(self, result: Result) -> None:
        if self._performer.face:
            (x, y, z), (yaw, pitch, roll) = self._performer.position_mm, self._performer.yaw_pitch_roll
            self.send(struct.pack("<6d", x / 10, -y / 10, z / 10, *map(degrees, (yaw, -pitch, roll))))
