"""Adapts to the face on screen, by learning from the review stage what the tracking step gets wrong in it."""

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.fit.fit import Fit
from tracker.fit.fitter import Fitter
from tracker.kernels.compiled import kernel
from tracker.model.stage import Stage

CONFIDENT_LOGIT = 3.0  # a less sure frame teaches nothing
# The first frames all teach, and then one in so many. The newest lesson has at least this weight.
FIRST_LESSONS, LESSON_PERIOD, LEAST_WEIGHT = 4, 48, 0.15


class Adaptation:
    """It moves only the reported points. The next fit doesn't start from them, so nothing can drift."""

    def __init__(self) -> None:
        # For each function: the lessons, and their mean miss (N,) as complex numbers in the model frame.
        self._learned: dict[Stage, tuple[int, Array]] = {}
        self._frames = 0

    def improve(self, fitter: Fitter, frame: Image, fit: Fit, stage: Stage) -> Points:
        self._frames += 1
        mean = stage.shape_model.mean
        lessons, misses = self._learned.get(stage) or (0, np.zeros(len(mean), np.complex64))
        if (lessons < FIRST_LESSONS or self._frames % LESSON_PERIOD == 0) and fit.logit >= CONFIDENT_LOGIT:
            taught = (fitter.polish(frame, fit.points, stage).points - fit.points).view(np.complex64)[:, 0]
            weight = max(1 / (lessons + 1), LEAST_WEIGHT)
            misses += weight * (taught / _turn_and_scale(fit.points, mean) - misses)
            self._learned[stage] = lessons + 1, misses
        return _moved(fit.points, mean, misses)


@kernel
def _turn_and_scale(points: Points, mean: Points) -> complex:
    product, squares = 0j, 0.0
    for n in range(len(mean)):  # the mean is centred, so the points' centre cancels
        product += complex(mean[n, 0], -mean[n, 1]) * complex(points[n, 0], points[n, 1])
        squares += mean[n, 0] ** 2 + mean[n, 1] ** 2
    return product / squares


@kernel
def _moved(points: Points, mean: Points, misses: Array) -> Points:
    moved, linear = points.copy(), _turn_and_scale(points, mean)
    for n in range(len(moved)):
        move = linear * misses[n]
        moved[n, 0] += move.real
        moved[n, 1] += move.imag
    return moved
