"""The thesis's fitting methods (2.5), for any objective. The tracker itself follows regressed offsets."""

import numpy as np
from scipy.optimize import minimize

from calibration.learners.projection import projecting_readout
from calibration.objectives import LearnedObjective, Objective, parameters_of, shape_of
from tracker.arrays import Array, Points
from tracker.model.shape_model import ShapeModel, to_image

SEARCH_STEPS = 4  # places from a point to the rim of its search
SEARCH_ERROR = 1.0  # in search radii: how far the shape model lets a found place be wrong
# An optimiser's first moves, in object widths, radians and standard deviations. All shift points alike.
_SHIFT_STEP, _MODE_STEP = 0.05, 0.7
# In those moves. Features are bytes and trees jump, so a slope is measured across a visible step.
_SLOPE_STEP = 0.5


def grid(steps: int) -> Array:
    """(2·steps + 1, 2·steps + 1, 2): whole x and y around 0."""
    return np.mgrid[-steps : steps + 1, -steps : steps + 1].T


def fit_by_search(
    objective: Objective, shape_model: ShapeModel, start: Points, radius: float, rounds: int = 1
) -> Points:
    """Projection-based (2.5.2): each point takes the best place within `radius` object widths, then the
    shape model takes the most probable shape near those places."""
    places = grid(SEARCH_STEPS).reshape(-1, 2) / SEARCH_STEPS
    places = places[np.argsort(np.hypot(*places.T), kind="stable")]  # of equal places, the nearest wins
    places, count = places[np.hypot(*places.T) <= 1], len(start)
    axes, errors = np.tile(np.eye(2), (count, 1, 1)), np.full((count, 2), SEARCH_ERROR)
    readout = projecting_readout(shape_model, axes, errors, radius)
    for _ in range(rounds):
        similarity, parameters, shape = shape_model.place(start)
        values = objective.around(
            to_image(shape, similarity), to_image(radius * places, similarity * (1, 1, 0, 0))
        )
        found = places[np.nan_to_num(values, nan=np.inf).argmin(0)]
        start = to_image(
            shape + (np.hstack([found.ravel(), parameters, 1]) @ readout).reshape(-1, 2), similarity
        )
    return start


def fit_by_offsets(objective: LearnedObjective, start: Points, rounds: int = 3) -> Points:
    """Projection-based, with no search: the regressor tells where each point belongs."""
    for _ in range(rounds):
        start = objective.moved(start)
    return start


def fit_by_parameters(
    objective: Objective,
    shape_model: ShapeModel,
    start: Points,
    method: str = "Nelder-Mead",
    modes: int = 8,
    evaluations: int = 400,
) -> Points:
    """Parameter-based (2.5.1): `scipy.optimize.minimize` over the pose and the first `modes` modes."""
    first, free = parameters_of(shape_model, start), 4 + min(modes, shape_model.mode_count)
    steps = np.array([_SHIFT_STEP * first[2]] * 2 + [2 * _SHIFT_STEP * first[2], 2 * _SHIFT_STEP])
    basis = np.eye(free, len(first)) * np.append(steps, np.full(len(first) - 4, _MODE_STEP))

    def value(change: Array) -> float:
        return objective.at_parameters(shape_model, first + change @ basis)

    def slope(change: Array) -> Array:
        ahead, behind = (
            [value(change + side * step) for step in _SLOPE_STEP * np.eye(free)] for side in (1, -1)
        )
        return np.subtract(ahead, behind) / (2 * _SLOPE_STEP)

    takes_slope = method.lower() in ("bfgs", "l-bfgs-b", "cg", "slsqp")
    options = {
        "nelder-mead": {
            "initial_simplex": np.eye(free + 1, free, -1),
            "maxfev": evaluations,
            "adaptive": True,
        },
        "powell": {"maxfev": evaluations, "xtol": 0.05},
    }.get(method.lower(), {"maxiter": evaluations // (2 * free) if takes_slope else evaluations})
    best = minimize(value, np.zeros(free), method=method, jac=slope if takes_slope else None, options=options)
    return shape_of(shape_model, first + best.x @ basis)
