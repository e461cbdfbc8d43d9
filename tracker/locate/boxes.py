"""Sums on boxes (B, 4), each a similarity from the unit square."""

import numpy as np

from tracker.arrays import Array
from tracker.kernels.compiled import kernel
from tracker.kernels.vectors import larger, smaller

NO_BOXES = np.zeros((0, 4), np.float32)
MAX_CORRECTION = 1.0  # a network that asks for more is lost


@kernel
def _limited(correction: float) -> float:
    return smaller(larger(np.float64(correction), -MAX_CORRECTION), MAX_CORRECTION)


@kernel
def corrected(boxes: Array, corrections: Array) -> Array:
    """`corrections` (B, 4): the shift across and down in the box, the log of its growth, and its turn."""
    out = np.empty((len(boxes), 4), np.float32)
    for n in range(len(boxes)):
        across, down = _limited(corrections[n, 0]), _limited(corrections[n, 1])
        growth, turn = _limited(corrections[n, 2]), _limited(corrections[n, 3])
        axis = complex(boxes[n, 0], boxes[n, 1])
        shift, axis = axis * complex(across, down), axis * np.exp(complex(growth, turn))
        out[n, 0], out[n, 1] = axis.real, axis.imag
        out[n, 2], out[n, 3] = boxes[n, 2] + shift.real, boxes[n, 3] + shift.imag
    return out


@kernel
def near_any(box: Array, others: Array, reach: float, ratio: float) -> bool:
    """Whether one of the `others` is within `reach` widths of the larger, and `ratio` of its size."""
    area = box[0] ** 2 + box[1] ** 2
    for other in others:
        other_area = other[0] ** 2 + other[1] ** 2
        most, least = max(area, other_area), min(area, other_area)
        gap = (box[2] - other[2]) ** 2 + (box[3] - other[3]) ** 2
        if gap < reach**2 * most and most < ratio**2 * least:
            return True
    return False


@kernel
def apart_from(boxes: Array, others: Array, reach: float, ratio: float) -> Array:
    """(B,) bool"""
    apart = np.empty(len(boxes), np.bool_)
    for n in range(len(boxes)):
        apart[n] = not near_any(boxes[n], others, reach, ratio)
    return apart


@kernel
def best_distinct(boxes: Array, order: Array, reach: float, ratio: float, most: int) -> Array:
    """The first `most` indices in `order` whose box is near none that was kept before it."""
    kept, indices, count = np.empty((len(order), 4), np.float32), np.empty_like(order), 0
    for index in order:
        if count < most and not near_any(boxes[index], kept[:count], reach, ratio):
            for axis in range(4):
                kept[count, axis] = boxes[index, axis]
            indices[count] = index
            count += 1
    return indices[:count]
