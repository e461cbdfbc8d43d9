"""What a 68-point shape says about the eyes, the mouth and the brows."""

from typing import NamedTuple

import numpy as np

from tracker.arrays import Points
from tracker.kernels.compiled import kernel

# The eye distance vanishes in profile, so it counts as at least this many times the way from between the eyes
# down to the upper lip. 97% of frontal faces have more.
LEAST_EYE_DISTANCE = 1.25


class Expression(NamedTuple):
    """In outer eye distances. Right is the person's right."""

    right_eye_opening: float
    left_eye_opening: float
    mouth_opening: float
    smile_width: float
    brow_raise: float


@kernel
def measure_expression(points: Points) -> tuple[float, ...]:
    across, down = (points[36] + points[45]) / 2 - points[51]
    unit = max(_gap(points, 36, 45), LEAST_EYE_DISTANCE * np.hypot(across, down)) + 1e-9
    return (
        (_gap(points, 37, 41) + _gap(points, 38, 40)) / 2 / unit,
        (_gap(points, 43, 47) + _gap(points, 44, 46)) / 2 / unit,
        (_gap(points, 61, 67) + _gap(points, 62, 66) + _gap(points, 63, 65)) / 3 / unit,
        _gap(points, 48, 54) / unit,
        # To the eye corners, which a blink doesn't move.
        (_gap(points, 18, 36) + _gap(points, 20, 39) + _gap(points, 23, 42) + _gap(points, 25, 45))
        / 4
        / unit,
    )


@kernel
def _gap(points: Points, first: int, second: int) -> float:
    return float(np.hypot(points[first, 0] - points[second, 0], points[first, 1] - points[second, 1]))
