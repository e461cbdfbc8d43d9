"""Kernels that look 10-bit video up in the tables of `colours`."""

import numpy as np

from tracker.kernels.compiled import kernel
from tracker.source.colours import TABLE_STEP


@kernel
def look_up_grey(luma: np.ndarray, table: np.ndarray, grey: np.ndarray) -> None:
    """Planes may be wider than the result."""
    for y in range(grey.shape[0]):
        codes, row = luma[y], grey[y]
        for x in range(len(row)):
            row[x] = table[np.uint16(codes[x] & 1023)]


@kernel
def look_up_colour(
    luma: np.ndarray, first: np.ndarray, second: np.ndarray, halved: int, table: np.ndarray, bgr: np.ndarray
) -> None:
    """Interpolates along all three axes. `halved` is 1 if the chromas have half the size, else 0."""
    flat, side = table.reshape(-1), table.shape[0]
    across, down = np.uint32(3 * side), np.uint32(3 * side * side)
    step, fraction = np.uint32(TABLE_STEP), np.float32(1 / TABLE_STEP)
    for y in range(bgr.shape[0]):
        for x in range(bgr.shape[1]):
            a = np.uint32(first[y >> halved, x >> halved] & 1023)
            b = np.uint32(second[y >> halved, x >> halved] & 1023)
            c = np.uint32(luma[y, x] & 1023)
            u, v, w = (
                np.float32(a % step) * fraction,
                np.float32(b % step) * fraction,
                np.float32(c % step) * fraction,
            )
            corner = a // step * down + b // step * across + c // step * np.uint32(3)
            for channel in range(3):
                at = corner + np.uint32(channel)
                near = _mix(_along(flat, at, w), _along(flat, at + across, w), v)
                far = _mix(_along(flat, at + down, w), _along(flat, at + down + across, w), v)
                bgr[y, x, channel] = np.uint8(_mix(near, far, u) + np.float32(0.5))


@kernel
def _along(flat: np.ndarray, at: np.uint32, share: np.float32) -> np.float32:
    return _mix(flat[at], flat[at + np.uint32(3)], share)


@kernel
def _mix(low: np.float32, high: np.float32, share: np.float32) -> np.float32:
    return low + share * (high - low)
