"""Fitting errors, in the markup's unit distance. Hidden (NaN) true points are left out."""

from itertools import pairwise
from typing import Any

import numpy as np

from tracker.arrays import Array, Points
from tracker.model.markup import Markup


def point_to_point_error(fitted: Array, truth: Array, markup: Markup) -> Any:
    """(..., N, 2) to (...): the mean distance between corresponding points."""
    return np.nanmean(np.linalg.norm(fitted - truth, axis=-1), axis=-1) / _unit(fitted, truth, markup)


def point_to_boundary_error(fitted: Points, truth: Points, markup: Markup) -> float:
    """The mean distance from each point to the true contour that it belongs to."""
    distances = np.linalg.norm(fitted - truth, axis=-1)
    for indices, closed in markup.contours:
        segments = list(pairwise(indices + indices[:1] if closed else indices))
        if not segments:
            continue
        starts, ends = truth[np.array(segments).T]
        along, away = ends - starts, fitted[list(indices), None] - starts
        share = np.clip((away * along).sum(-1) / ((along * along).sum(-1) + 1e-12), 0, 1)
        nearest = np.fmin.reduce(np.linalg.norm(away - share[..., None] * along, axis=-1), axis=1)
        distances[list(indices)] = np.fmin(distances[list(indices)], nearest)
    return float(distances[~np.isnan(truth[:, 0])].mean() / _unit(fitted, truth, markup))


def _unit(fitted: Array, truth: Array, markup: Markup) -> Any:
    return markup.unit_distance(np.where(np.isnan(truth), fitted, truth))
