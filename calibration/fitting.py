"""The thesis's fitting methods (2.5), for any objective. The tracker itself follows regressed offsets."""

import numpy as np
from scipy.optimize import minimize

from calibration.objectives import LearnedObjective, Objective, parameters_of, shape_of
from calibration.projection import projecting_readout
from tracker.arrays import Array, Points
from tracker.model.shape_model import ShapeModel, to_image

SEARCH_STEPS = 4  # places from a point to the rim of its search
SEARCH_ERROR = 1.0  # in search radii: how far the shape model lets a found place be wrong
# An optimiser's first moves, in object widths, radians and standard deviations. All shift points alike.
_SHIFT_STEP, _MODE_STEP = 0.05, 0.7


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
    # Features are bytes, so slopes have to be measured across a visible step.
    options = {
        "nelder-mead": {
            "initial_simplex": np.eye(free + 1, free, -1),
            "maxfev": evaluations,
            "adaptive": True,
        },
        "powell": {"maxfev": evaluations, "xtol": 0.05},
        **{
            name: {"eps": 0.1, "maxiter": evaluations // free} for name in ("bfgs", "l-bfgs-b", "cg", "slsqp")
        },
    }.get(method.lower(), {"maxiter": evaluations})
    best = minimize(
        lambda change: objective.at_parameters(shape_model, first + change @ basis),
        np.zeros(free),
        method=method,
        options=options,
    )
    return shape_of(shape_model, first + best.x @ basis)
