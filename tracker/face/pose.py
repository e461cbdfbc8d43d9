"""Where a head is and how it is turned, from its 68 points."""

from functools import lru_cache
from math import hypot, radians, tan
from threading import get_ident
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Points
from tracker.face.rotation import (
    NO_ROTATION,
    Rotation,
    about,
    from_angles,
    inverse,
    product,
    rotated,
    to_angles,
)
from tracker.kernels.compiled import kernel
from tracker.kernels.similarity import align_shape
from tracker.model.graph import Binding
from tracker.model.signals import HEAD_OUTPUTS, STABLE_POINTS, HeadModel

EYE_DISTANCE_MM = 90.0  # between an average adult's outer eye corners

type Lens = tuple[float, float, float, bool]  # the focal length and the picture's centre; whether it is known


class Pose(NamedTuple):
    """Camera axes: x right, y down, z away. Millimetres, and radians with R = Rx·Ry·Rz."""

    tx: float
    ty: float
    tz: float
    rx: float
    ry: float
    rz: float

    @property
    def rotation(self) -> Rotation:
        return from_angles(self.rx, self.ry, self.rz)


@lru_cache(maxsize=16)
def lens_of(height: int, width: int, fov: float | None) -> Lens:
    """`fov` is the diagonal's, in degrees."""
    if fov is None:
        focal = (500 * width / 640 + 500 * height / 480) / 2  # OpenFace's guess
    else:
        focal = hypot(width, height) / 2 / tan(radians(fov) / 2)
    return focal, (width - 1) / 2, (height - 1) / 2, fov is not None


def estimate_pose(head: HeadModel, points: Points, lens: Lens) -> Pose:
    """The rotation is from the camera's axis if the lens is known, and otherwise from the line of sight."""
    view, shape, signals, graph = _workplace(head, get_ident())
    _look_at(points, head.mean, lens, view, shape)
    graph.run()
    return tuple.__new__(Pose, _place(signals, view, lens[0]))


@lru_cache(maxsize=64)
def _workplace(head: HeadModel, _thread: int) -> tuple[Array, Array, Array, Binding]:
    view, shape, signals = np.empty(8), np.empty_like(head.mean), np.empty(HEAD_OUTPUTS, np.float32)
    return (
        view,
        shape,
        signals,
        Binding(head.graph, {"shape": shape.reshape(1, -1)}, {"signals": signals[None]}),
    )


@kernel
def _look_at(points: Points, mean: Points, lens: Lens, view: Array, shape: Points) -> None:
    """Fill `shape` with the aligned stable points, as a camera would see them if it turned to face them.

    `view` gets their similarity in that camera's picture, then its turn.
    """
    focal, centre_x, centre_y, known = lens
    x = y = 0.0
    for row, n in enumerate(STABLE_POINTS):
        shape[row, 0], shape[row, 1] = points[n, 0] - centre_x, points[n, 1] - centre_y
        x, y = x + shape[row, 0] / len(shape), y + shape[row, 1] / len(shape)
    turn = NO_ROTATION
    if known:
        off_centre = np.hypot(x, y) + 1e-9
        angle = np.arctan2(off_centre, focal)
        turn = about(-y / off_centre * angle, x / off_centre * angle, 0.0)
        for row in range(len(shape)):
            x, y, z = rotated(inverse(turn), (np.float64(shape[row, 0]), np.float64(shape[row, 1]), focal))
            shape[row, 0], shape[row, 1] = focal * x / z, focal * y / z
    align_shape(shape, mean, view, shape)
    view[4], view[5], view[6], view[7] = turn


@kernel
def _place(signals: Array, view: Array, focal: float) -> tuple[float, ...]:
    a, b, turn = view[0], view[1], (view[4], view[5], view[6], view[7])
    x, y = a * signals[3] - b * signals[4] + view[2], b * signals[3] + a * signals[4] + view[3]
    pixel_mm = EYE_DISTANCE_MM / (np.hypot(a, b) * np.exp(signals[5]))
    upright = about(np.float64(signals[0]), np.float64(signals[1]), np.float64(signals[2]))
    rotation = product(turn, product(about(0.0, 0.0, np.arctan2(b, a)), upright))
    return rotated(turn, (x * pixel_mm, y * pixel_mm, focal * pixel_mm)) + to_angles(rotation)
