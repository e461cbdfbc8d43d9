"""Which of a face's points can be seen."""

import numpy as np

from tracker.arrays import Array, Points
from tracker.kernels.compiled import kernel


@kernel
def chances_in_sight(logits: Array, points: Points, height: int, width: int) -> Array:
    chances = np.zeros_like(logits)
    for n in range(len(logits)):
        if -1 < points[n, 0] < width and -1 < points[n, 1] < height:
            chances[n] = 1 / (1 + np.exp(-logits[n]))
    return chances
