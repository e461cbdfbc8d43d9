"""The measurements that `--signals` adds to every table, after its other columns."""

from typing import Any

import numpy as np

from tracker.arrays import Array
from tracker.face.face import Face
from tracker.model.signals import BLENDSHAPES, PUPIL_COLUMNS

# OpenFace's eye 0 is the leftmost in the picture, which is the person's right.
_GAZE_COLUMNS = (*(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"), "gaze_angle_x", "gaze_angle_y")
COLUMNS = (*_GAZE_COLUMNS, *PUPIL_COLUMNS, *BLENDSHAPES, "blinks")
_GAZE, _PUPILS, _BLENDSHAPES = slice(0, 8), slice(8, 12), slice(12, None)
_SCALES = np.repeat([1e4, 1e2, 1e3], [len(_GAZE_COLUMNS), len(PUPIL_COLUMNS), len(BLENDSHAPES)])


def signal_values(face: Face) -> Array:
    """All but the blinks, rounded so that they print short."""
    values, signals, gaze = np.empty(len(_SCALES)), face.signals, face.gaze
    values[_GAZE] = *gaze.right, *gaze.left, gaze.angle_x, gaze.angle_y
    values[_PUPILS], values[_BLENDSHAPES] = signals.pupils.ravel(), signals.blendshapes
    return np.rint(values * _SCALES) / _SCALES


def signal_arrays(face: Face | None) -> dict[str, Array]:
    values = (signal_values(face) if face else np.full(len(_SCALES), np.nan)).astype(np.float32)
    return {
        "gaze": values[_GAZE],
        "pupils": values[_PUPILS].reshape(2, 2),
        "blendshapes": values[_BLENDSHAPES],
        "blinks": np.array(face.blinks if face else -1),
    }


def signal_objects(face: Face) -> dict[str, Any]:
    values = signal_values(face).tolist()
    gaze, pupils = values[_GAZE], values[_PUPILS]
    return {
        "gaze": {"right": gaze[:3], "left": gaze[3:6], "angle_x": gaze[6], "angle_y": gaze[7]},
        "pupils": [pupils[:2], pupils[2:]],
        "blendshapes": dict(zip(BLENDSHAPES, values[_BLENDSHAPES], strict=True)),
        "blinks": face.blinks,
    }
