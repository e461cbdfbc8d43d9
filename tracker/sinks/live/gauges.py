"""What the window adds to the overlay: the head's axes, the gaze and the strongest blendshapes."""

from math import degrees

import cv2
import numpy as np

from tracker.arrays import Array, Image
from tracker.face.face import Face
from tracker.face.gaze import LOOKS
from tracker.face.rotation import rotated
from tracker.model.signals import BLENDSHAPES
from tracker.sinks.drawing import FRACTION_BITS, put_label
from tracker.sinks.live.performer import Performer

WHITE, _GAZE = (255, 255, 255), (255, 255, 0)
# To the person's left in red, up in green, and forward in blue.
_AXES = {(1.0, 0.0, 0.0): (60, 60, 255), (0.0, -1.0, 0.0): (60, 220, 60), (0.0, 0.0, -1.0): (255, 110, 40)}
_NOSE_TIP, _SHOWN, _FAINTEST = 30, 6, 0.1


def draw_directions(canvas: Image, face: Face) -> None:
    pose, gaze, pupils = face.pose, face.gaze, face.pupils
    assert pose
    extent = float(np.ptp(face.landmarks, axis=0).max())
    thickness = max(1, round(extent / 90))

    def line(start: Array, direction: tuple[float, ...], colour: tuple[int, ...], width: int) -> None:
        ends = np.array([start, start + 0.45 * extent * np.array(direction[:2])]) * 2**FRACTION_BITS
        cv2.polylines(
            canvas, [ends.round().astype(np.int32)], False, colour, width, cv2.LINE_AA, FRACTION_BITS
        )

    for axis, colour in _AXES.items():
        line(face.landmarks[_NOSE_TIP], rotated(pose.rotation, axis), colour, thickness)
    for pupil, direction in zip(pupils, (gaze.right, gaze.left), strict=True):
        line(pupil, direction, _GAZE, thickness)
        line(pupil, (0, 0), _GAZE, 2 * thickness + 1)


def draw_performance(canvas: Image, performer: Performer, height: int) -> None:
    """What a game or an avatar gets. The bars keep their names' order, so that they don't swap about."""
    yaw, pitch, roll = (round(degrees(angle)) for angle in performer.yaw_pitch_roll)
    step = height + 2 * (height // 4)
    put_label(canvas, f"yaw {yaw:+}   pitch {-pitch:+}   roll {roll:+}", (0, step), height, WHITE)
    values = performer.blendshapes
    values[LOOKS] = 0
    strongest = sorted(index for index in np.argsort(-values)[:_SHOWN] if values[index] >= _FAINTEST)
    for row, index in enumerate(strongest, 2):
        put_label(canvas, BLENDSHAPES[index], (0, row * step), height, WHITE)
        bottom = (row + 1) * step
        canvas[bottom - height // 4 : bottom, : round(10 * height * values[index])] = _GAZE
