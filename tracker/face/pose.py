"""Where a head is and how it is turned, from its 68 points."""

from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Points
from tracker.kernels.compiled import kernel

EYE_DISTANCE_MM = 90.0  # between an average adult's outer eye corners
# Points that speech and blinks leave in place: the top of the jaw line, the nose and the eye corners.
STABLE_POINTS = np.array([0, 1, 2, 14, 15, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45])


class Pose(NamedTuple):
    """Camera axes: x right, y down, z away. Millimetres, and radians with R = Rx·Ry·Rz."""

    tx: float
    ty: float
    tz: float
    rx: float
    ry: float
    rz: float


@kernel
def estimate_pose(points: Points, mean: Points, depths: Array, width: int, height: int) -> tuple[float, ...]:
    """Fit a scaled orthographic view of the 3-D mean shape, then turn it by the ray to the head."""
    count = len(STABLE_POINTS)
    table, centre = np.empty((count, 5)), np.zeros(5)  # model x, y, z, then image x, y
    for row, n in enumerate(STABLE_POINTS):
        for column, value in enumerate((mean[n, 0], mean[n, 1], depths[n], points[n, 0], points[n, 1])):
            table[row, column] = value
            centre[column] += value / count
    sums = np.zeros((3, 5))
    for row in range(count):
        for i in range(3):
            for j in range(5):
                sums[i, j] += (table[row, i] - centre[i]) * (table[row, j] - centre[j])
    for i in range(3):  # Gauss-Jordan leaves the least-squares camera in the last two columns
        for other in range(3):
            factor = sums[other, i] / (sums[i, i] + 1e-12) if other != i else 0.0
            for j in range(5):
                sums[other, j] -= factor * sums[i, j]
    across = (sums[0, 3] / (sums[0, 0] + 1e-12), sums[1, 3] / sums[1, 1], sums[2, 3] / (sums[2, 2] + 1e-12))
    down = (sums[0, 4] / (sums[0, 0] + 1e-12), sums[1, 4] / sums[1, 1], sums[2, 4] / (sums[2, 2] + 1e-12))
    scale = np.sqrt((_dot(across, across) + _dot(down, down)) / 2)
    origin_x = centre[3] - _dot(across, (centre[0], centre[1], centre[2]))
    origin_y = centre[4] - _dot(down, (centre[0], centre[1], centre[2]))
    # The nearest perpendicular pair lies at 45° to the sum and the difference of the two.
    across, down = _unit(across), _unit(down)
    both, apart = _unit(_mix(1, across, 1, down)), _unit(_mix(1, across, -1, down))
    across, down = _unit(_mix(1, both, 1, apart)), _unit(_mix(1, both, -1, apart))
    away = _cross(across, down)

    focal = (500 * width / 640 + 500 * height / 480) / 2  # OpenFace's guess
    ray = ((origin_x - (width - 1) / 2) / focal, (origin_y - (height - 1) / 2) / focal, 1.0)
    tz = focal * EYE_DISTANCE_MM / (scale * (mean[45, 0] - mean[36, 0]))
    z_axis = _unit(ray)
    x_axis = _unit(_cross((0.0, 1.0, 0.0), z_axis))
    y_axis = _cross(z_axis, x_axis)
    first = _mix(1, _mix(x_axis[0], across, y_axis[0], down), z_axis[0], away)  # R's first row
    last = (across[2], down[2], away[2])
    r12, r22 = _dot((x_axis[1], y_axis[1], z_axis[1]), last), _dot((x_axis[2], y_axis[2], z_axis[2]), last)
    ry = np.arcsin(min(max(first[2], -1.0), 1.0))
    return ray[0] * tz, ray[1] * tz, tz, np.arctan2(-r12, r22), ry, np.arctan2(-first[1], first[0])


_Triple = tuple[float, float, float]


@kernel
def _dot(a: _Triple, b: _Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: _Triple, b: _Triple) -> _Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _mix(of_a: float, a: _Triple, of_b: float, b: _Triple) -> _Triple:
    return of_a * a[0] + of_b * b[0], of_a * a[1] + of_b * b[1], of_a * a[2] + of_b * b[2]


@kernel
def _unit(a: _Triple) -> _Triple:
    length = np.sqrt(_dot(a, a)) + 1e-12
    return a[0] / length, a[1] / length, a[2] / length
