"""Where the eyes look, from the head's rotation and the `eyeLook` blendshapes."""

from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.face.rotation import Rotation, Vector, rotated
from tracker.kernels.compiled import kernel
from tracker.model.signals import BLENDSHAPES

# Radians for a whole blendshape, and `eyeLookDown` less `eyeLookUp` of a level look. They are the slopes and
# the offset of the labels against head rotation, among the FairFace people who look into the camera.
ACROSS, DOWN, LEVEL = 0.55, 0.87, 0.08
# For the right and the left eye: toward the person's left, their right, down and up.
LOOKS = np.array(
    [
        [BLENDSHAPES.index(f"eyeLook{way}{side}") for way in (*ways, "Down", "Up")]
        for side, ways in (("Right", ("In", "Out")), ("Left", ("Out", "In")))
    ]
)


class Gaze(NamedTuple):
    """As OpenFace has it, in the axes of `Pose`. A look into the camera is (0, 0, -1)."""

    right: Vector  # a unit vector for the person's right eye
    left: Vector
    angle_x: float  # radians toward the picture's right, for both eyes
    angle_y: float  # downward


@kernel
def turn_of_eye(blendshapes: Array, side: int) -> tuple[float, float]:
    """Within the head: radians toward the person's left, and down."""
    across = blendshapes[LOOKS[side, 0]] - blendshapes[LOOKS[side, 1]]
    return ACROSS * across, DOWN * (blendshapes[LOOKS[side, 2]] - blendshapes[LOOKS[side, 3]] - LEVEL)


@kernel
def measure_gaze(blendshapes: Array, head: Rotation) -> tuple[Vector, Vector, float, float]:
    right, left = rotated(head, _direction(blendshapes, 0)), rotated(head, _direction(blendshapes, 1))
    toward = -(right[2] + left[2])
    return right, left, np.arctan2(right[0] + left[0], toward), np.arctan2(right[1] + left[1], toward)


@kernel
def _direction(blendshapes: Array, side: int) -> Vector:
    across, down = turn_of_eye(blendshapes, side)
    return np.sin(across) * np.cos(down), np.sin(down), -np.cos(across) * np.cos(down)
