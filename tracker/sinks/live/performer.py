"""One person's head and face as games and avatars want them: unmirrored, steady, and from a neutral pose."""

from math import exp, radians

import numpy as np

from tracker.arrays import Array
from tracker.face.face import Face
from tracker.face.gaze import LOOKS, turn_of_eye
from tracker.face.rotation import NO_ROTATION, Rotation, about, inverse, product, rotated, yaw_pitch_roll
from tracker.footage.result import Result
from tracker.model.signals import BLENDSHAPES, MIRRORED_BLENDSHAPES
from tracker.sinks.base import Sink

_POSITION, _ANGLES, _EYES, _SHAPES = slice(0, 3), slice(3, 6), slice(6, 8), slice(8, None)
_FACE = slice(_EYES.start, None)
_BLINKS = [BLENDSHAPES.index("eyeBlinkRight"), BLENDSHAPES.index("eyeBlinkLeft")]
_LOOKING = np.r_[_EYES, _SHAPES.start + LOOKS.ravel()]
# Changes that pass at half strength, a few times what a still face shows, and the share of even the smallest.
_NOISE = np.r_[2.0, 2.0, 8.0, [radians(1.2)] * 3, [radians(3)] * 2, [0.08] * len(BLENDSHAPES)]
_LEAST_GAIN = 0.08
# `eyeBlink` of open eyes, until a neutral face is set, and of shut ones. An avatar's lids must meet.
_OPEN, _SHUT = 0.15, 0.55
_LEAST_RANGE = 0.2  # between a blendshape's neutral and its full value, however the key was pressed
_EASE_S = 0.4  # from where a face was lost to where it is found
_RELAX_S = 0.3  # a lost face's expression fades, so that no eye stays shut


class Performer(Sink):
    """Follows the largest face, then the same one for as long as it is held. Its readers come after it."""

    def __init__(self, mirrored: bool, signals: bool) -> None:
        self.face: Face | None = None
        self.ever_seen = False
        self._mirrored, self._signals = mirrored, signals
        self._sent, self._steady, self._gap = np.zeros((3, len(_NOISE)))
        self._rest, self._full = np.zeros(len(_NOISE)), np.ones(len(BLENDSHAPES))
        self._rest[_SHAPES][_BLINKS], self._full[_BLINKS] = _OPEN, _SHUT
        self._undo, self._wants_neutral = NO_ROTATION, False
        self._timestamp_s = self._eased = 0.0

    @property
    def position_mm(self) -> list[float]:
        """Along the camera's axes, or those of the neutral head."""
        return self._sent[_POSITION].tolist()

    @property
    def yaw_pitch_roll(self) -> list[float]:
        """Radians to the person's right, down, and toward their left shoulder."""
        return self._sent[_ANGLES].tolist()

    @property
    def eyes(self) -> list[float]:
        """Within the head: radians toward the person's left, and down."""
        return self._sent[_EYES].tolist()

    @property
    def blendshapes(self) -> Array:
        return self._sent[_SHAPES].clip(0, 1)

    def set_neutral(self) -> None:
        """From the next frame with a face."""
        self._wants_neutral = True

    def write(self, result: Result) -> None:
        interval_s, self._timestamp_s = max(result.timestamp_s - self._timestamp_s, 1e-3), result.timestamp_s
        before = self.face.id if self.face else None
        self.face = face = min(result.faces, key=lambda face: face.id != before, default=None)
        if face is None:
            self._sent[_FACE] *= exp(-interval_s / _RELAX_S)
            return
        jumps = face.id != before or self._wants_neutral
        measured = self._measure(face)
        if jumps:
            self._steady[:] = measured
        else:
            self._follow(measured)
        wanted = self._from_neutral(self._steady)
        if jumps and self.ever_seen:
            self._gap, self._eased = self._sent - wanted, 0.0
        self._eased = share = min(self._eased + min(interval_s / _EASE_S, 0.2), 1)
        self._sent, self.ever_seen = wanted + self._gap * (1 - share * share * (3 - 2 * share)), True

    def _measure(self, face: Face) -> Array:
        pose, values = face.pose, np.zeros(len(_NOISE))
        assert pose
        if self._mirrored:
            pose = pose._replace(tx=-pose.tx, ry=-pose.ry, rz=-pose.rz)
        if self._signals:
            shapes = face.signals.blendshapes
            values[_SHAPES] = shapes = shapes[MIRRORED_BLENDSHAPES] if self._mirrored else shapes
            values[_EYES] = np.add(turn_of_eye(shapes, 0), turn_of_eye(shapes, 1)) / 2
        values[_POSITION] = pose[:3]
        if self._wants_neutral:
            self._rest, self._undo, self._wants_neutral = values.copy(), inverse(pose.rotation), False
        values[_ANGLES] = yaw_pitch_roll(product(self._undo, pose.rotation))
        return values

    def _follow(self, measured: Array) -> None:
        """A change passes by its own size: noise hardly, a movement at once."""
        change = measured - self._steady
        gain = 1 - (1 - _LEAST_GAIN) / (1 + (change / _NOISE) ** 2)
        if self._signals:  # shut lids hide the pupils, and read as a look down
            gain[_LOOKING] *= 1 - self._from_neutral(measured)[_SHAPES][_BLINKS].min()
        self._steady += gain * change

    def _from_neutral(self, values: Array) -> Array:
        moved = values - self._rest
        moved[_POSITION] = rotated(self._undo, tuple(moved[_POSITION].tolist()))
        moved[_SHAPES] = (moved[_SHAPES] / (self._full - self._rest[_SHAPES]).clip(_LEAST_RANGE)).clip(0, 1)
        return moved


def turned(yaw: float, pitch: float, roll: float = 0.0) -> Rotation:
    """The inverse of `yaw_pitch_roll`."""
    return product(product(about(0.0, yaw, 0.0), about(pitch, 0.0, 0.0)), about(0.0, 0.0, roll))
