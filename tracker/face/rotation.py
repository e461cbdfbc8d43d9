"""Rotations as unit quaternions (x, y, z, w). They are tuples, which cost a kernel no allocation."""

import numpy as np

from tracker.kernels.compiled import kernel

type Vector = tuple[float, float, float]
type Rotation = tuple[float, float, float, float]

NO_ROTATION = (0.0, 0.0, 0.0, 1.0)


@kernel
def about(x: float, y: float, z: float) -> Rotation:
    """About this axis, by its length in radians."""
    angle = np.sqrt(x * x + y * y + z * z)
    scale = np.sin(angle / 2) / angle if angle > 1e-9 else 0.5
    return x * scale, y * scale, z * scale, np.cos(angle / 2)


@kernel
def product(a: Rotation, b: Rotation) -> Rotation:
    """`b`, then `a`."""
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@kernel
def inverse(a: Rotation) -> Rotation:
    return -a[0], -a[1], -a[2], a[3]


@kernel
def rotated(a: Rotation, vector: Vector) -> Vector:
    x, y, z, _ = product(product(a, (vector[0], vector[1], vector[2], 0.0)), inverse(a))
    return x, y, z


@kernel
def from_angles(rx: float, ry: float, rz: float) -> Rotation:
    """R = Rx·Ry·Rz."""
    return product(product(about(rx, 0.0, 0.0), about(0.0, ry, 0.0)), about(0.0, 0.0, rz))


@kernel
def to_angles(a: Rotation) -> Vector:
    """The inverse of `from_angles`."""
    x, y, z, w = a
    return (
        np.arctan2(2 * (x * w - y * z), 1 - 2 * (x * x + y * y)),
        np.arcsin(min(max(2 * (x * z + y * w), -1.0), 1.0)),
        np.arctan2(2 * (z * w - x * y), 1 - 2 * (y * y + z * z)),
    )


def yaw_pitch_roll(a: Rotation) -> Vector:
    """R = Ry·Rx·Rz, as a neck turns. Unlike `to_angles`, it is steady in profile."""
    yaw, pitch, roll = to_angles((a[1], a[0], -a[2], a[3]))  # with x and y swapped, which reverses z
    return yaw, pitch, -roll
