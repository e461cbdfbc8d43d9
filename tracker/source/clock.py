"""A video's times: across the joins of a recording, and from its packets to its pictures."""

import math

from tracker.source.base import DEFAULT_RATE
from tracker.source.pyav import av

# As in FFmpeg: in a broadcast format, a clock that moves further forward or back than these has jumped.
_JUMP_FORWARD_S, _JUMP_BACK_S = 10.0, 0.1


class Splicer:
    """Rewrites the times of a video's packets, so that they go on where the file's clock jumps."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._tick_s = float(stream.time_base or 1)
        broadcast = stream.container.format.flags & av.format.Flags.ts_discont.value
        limits_s = (_JUMP_FORWARD_S, _JUMP_BACK_S) if broadcast else (math.inf, math.inf)
        self._forward, self._back = (limit_s / self._tick_s for limit_s in limits_s)
        self._frame_ticks = round(1 / float(stream.guessed_rate or DEFAULT_RATE) / self._tick_s)
        self._shift = self._sound_at = 0
        self._last_dts: int | None = None
        self._next_dts = self._next_pts = 0
        self._joins: list[tuple[int, float]] = []  # each one's place in the file, and the shift from there on

    def mend(self, packet: av.Packet) -> None:
        if self._shift:
            _move(packet, self._shift)
        dts = packet.dts
        if dts is None:
            return
        pts = dts if packet.pts is None else packet.pts
        if self._last_dts is None:
            self._next_pts = pts
        elif dts > self._next_dts + self._forward or (
            dts < self._last_dts and (packet.is_keyframe or dts < self._last_dts - self._back)
        ):
            step = max(self._next_dts - dts, self._next_pts - pts)
            _move(packet, step)
            self._shift, dts, pts = self._shift + step, dts + step, pts + step
            self._joins.append((packet.pos or 0, self._shift * self._tick_s))
        duration = packet.duration or self._frame_ticks
        self._last_dts, self._next_dts = dts, dts + duration
        self._next_pts = max(self._next_pts, pts + duration)

    def mend_sound(self, packet: av.Packet) -> bool:
        """Moves it like the pictures beside it in the file. False if it jumps before they have."""
        self._sound_at = packet.pos or self._sound_at  # packets cut from one block have no place of their own
        if packet.pts is None or not packet.time_base or self._last_dts is None:
            return True
        shift_s = next((shift_s for start, shift_s in reversed(self._joins) if start <= self._sound_at), 0.0)
        _move(packet, round(shift_s / packet.time_base))
        return float(packet.pts * packet.time_base) / self._tick_s < self._next_dts + self._forward


def _move(packet: av.Packet, ticks: int) -> None:
    packet.pts, packet.dts = (None if time is None else time + ticks for time in (packet.pts, packet.dts))


class Clock:
    """Seconds from the first picture, by FFmpeg's best-effort timestamp, or else by the rate."""

    def __init__(self, stream: av.VideoStream, rate: float) -> None:
        self._tick, self._rate = stream.time_base or av.AVRational(1), rate
        self.origin: int | None = None
        self._known_s, self._frames_since = 0.0, -1

    def seconds(self, ticks: int) -> float:
        return ticks * self._tick.num / self._tick.den

    def timestamp_s(self, picture: av.VideoFrame) -> float:
        ticks = picture.best_effort_timestamp
        self._frames_since += 1
        if ticks is not None:
            if self.origin is None:
                self.origin = ticks - round(self._frames_since / self._rate / self.seconds(1))
            self._known_s, self._frames_since = self.seconds(ticks - self.origin), 0
        return self._known_s + self._frames_since / self._rate
