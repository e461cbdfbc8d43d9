"""Notices cuts between shots, and sudden changes of the face being followed."""

import numpy as np

from tracker.arrays import Array, Image
from tracker.kernels.compiled import kernel
from tracker.kernels.patch import sample_thumbnail

THUMBNAIL_SIDE = 12  # few enough reads to cost microseconds on a frame that is not in the cache
CONTRAST_FLOOR = 8.0  # grey levels; keeps the noise of a dark, flat picture from counting as change
# A cut changes the normalised thumbnail by at least this much (unrelated pictures: about 1)...
CUT_CHANGE = 0.45
# ...and by this many times the recent frames' change, which a fast pan does not.
CUT_RATIO = 3.5
MEMORY = 0.6  # weight of the past in that recent change


class CutDetector:
    def __init__(self) -> None:
        self._previous: Array | None = None
        self._recent_change = CUT_CHANGE / 2  # a clip may begin in the middle of a pan

    def is_cut(self, frame: Image) -> bool:
        """Frames must keep one size."""
        previous, self._previous = self._previous, sample_thumbnail(frame, THUMBNAIL_SIDE)
        if previous is None:
            previous = self._previous  # no cut, but the kernel loads now rather than a frame later
        change, recent = normalised_change(previous, self._previous, CONTRAST_FLOOR), self._recent_change
        self._recent_change = MEMORY * recent + (1 - MEMORY) * min(change, CUT_CHANGE + recent)
        return change > CUT_CHANGE and change > CUT_RATIO * recent


@kernel
def normalised_change(before: Array, after: Array, floor: float) -> float:
    """The mean absolute difference of two like arrays, each brought to zero mean and unit deviation."""
    f32 = np.float32
    first, second = before.reshape(-1), after.reshape(-1)
    count = len(first)
    sum_first = sum_second = squares_first = squares_second = f32(0)
    for i in range(count):
        a, b = f32(first[i]), f32(second[i])
        sum_first += a
        sum_second += b
        squares_first += a * a
        squares_second += b * b
    mean_first, mean_second = f32(sum_first / count), f32(sum_second / count)
    scale_first = f32(1 / np.sqrt(abs(squares_first / count - mean_first**2) + floor**2))
    scale_second = f32(1 / np.sqrt(abs(squares_second / count - mean_second**2) + floor**2))
    total = f32(0)
    for i in range(count):
        total += abs(
            (f32(first[i]) - mean_first) * scale_first - (f32(second[i]) - mean_second) * scale_second
        )
    return float(total / count)
