"""How nearly ideal an objective function is: the thesis's I1 and I2 (5.2) and the paper's I1 to I3 (5)."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter

from calibration.fitting import grid
from calibration.objectives import Objective
from tracker.arrays import Array, Points

STEPS = 10  # of the grid, from the true place to the rim of the search
_GRID = grid(STEPS + 1)  # a further ring gives the rim its neighbours
_DISTANCES = np.hypot(_GRID[..., 0], _GRID[..., 1])
_INSIDE, _SAMPLED = _DISTANCES <= STEPS, _DISTANCES <= STEPS + 1.5
_NEIGHBOURS = np.pad([[False]], 1, constant_values=True)


class Indicators(NamedTuple):
    i1: float  # unit distances from a point's global minimum to its true place
    i2: float  # its other local minima, for each grid cell
    paper_i1: float  # 1 if a wrong shape is no worse than the true one
    paper_i2a: float  # the global objective's false local minima
    paper_i2b: float  # the mean of its value at the truth over its value at those
    paper_i3: float  # the mean cosine between its gradient and the ideal one


def sample_values(objective: Objective, truth: Points, radius: float) -> Array:
    """(rows, columns, N): the local objectives on a grid within `radius` pixels of the truth; NaN beyond."""
    values = np.full((*_DISTANCES.shape, len(truth)), np.nan)
    values[_SAMPLED] = objective.around(truth, _GRID[_SAMPLED] * (radius / STEPS))
    return values


def indicators(values: Array, radius: float, rivals: Array) -> Indicators:
    """`radius` is in unit distances. `rivals` are the global objective's values for wrong shapes."""
    inside = values[_INSIDE]
    best = inside.argmin(0)
    minima = _local_minima(values)[_INSIDE]
    minima[best, np.arange(len(best))] = False
    total = values.sum(-1)
    at_truth, others = total[STEPS + 1, STEPS + 1], _INSIDE & (_DISTANCES > 0)
    false_minima = total[_local_minima(total[..., None])[..., 0] & others]
    slopes = np.stack(np.gradient(total)[::-1], axis=-1)[others]
    cosines = (slopes * _GRID[others]).sum(1) / (np.hypot(*slopes.T) * _DISTANCES[others] + 1e-12)
    return Indicators(
        float(_DISTANCES[_INSIDE][best].mean() * radius / STEPS),
        float(minima.mean()),
        float((rivals <= at_truth).any()),
        len(false_minima),
        float((at_truth / false_minima.clip(1e-9)).mean()) if len(false_minima) else 0.0,
        float(cosines.mean()),
    )


def relative_errors(values: Array, radius: float) -> Array:
    """(N,): the absolute error against the ideal objective, over that of always answering its mean."""
    ideal = _DISTANCES[_INSIDE, None] * (radius / STEPS)
    return np.abs(values[_INSIDE] - ideal).mean(0) / np.abs(ideal - ideal.mean()).mean()


def _local_minima(values: Array) -> Array:
    """Cells whose eight neighbours are all higher."""
    known = np.nan_to_num(values, nan=np.inf)
    return known < minimum_filter(known, footprint=_NEIGHBOURS[..., None])
