"""Learns a projection under which a person's views lie nearer to their own centre than to any other."""

from functools import reduce
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.extmath import randomized_svd

from calibration.learners.joint.network import adam_step
from tracker.arrays import Array
from tracker.model.appearance import unit_vectors

# These are the best on validation people. First, the directions that Fisher's discriminant hands on, and what
# is added to the variance within a person, as a share of its mean.
DIRECTIONS, REGULARISATION = 1400, 0.4
# The softmax sees cosines times this, less the margin for the right person.
SHARPNESS, MARGIN = 24.0, 0.4
# Each view gets noise, and some of another view's departure from its person, as if from a different day.
NOISE, BORROWED = 0.9, 0.5
BATCH_SIZE, PROJECTION_RATE, CENTRE_RATE = 256, 1.5e-3, 3e-3
# How often a view is drawn: by this power of its person's photos, or so much if there is only one.
PHOTOS_POWER, SEEN_ONCE_WEIGHT = -0.3, 0.08
_CHUNK = 4096  # rows that are floats at once


class MarginProjection(TransformerMixin, BaseEstimator):
    """Fisher's discriminant, refined by a softmax over people with a margin on the cosine."""

    def __init__(self, size: int = 128, steps: int = 2500, random_state: int = 0):
        self.size, self.steps, self.random_state = size, steps, random_state

    def fit(self, features: Array, people: Array, photos: Array) -> Self:
        """`features` (B, I) are of views. `people` (B,) count from 0, and each has `photos` (P,)."""
        rng = np.random.default_rng(self.random_state)
        self.mean_ = features.mean(0, dtype=np.float64).astype(np.float32)
        shares = (1 / np.bincount(people)[people]).astype(np.float32)
        averaging = sparse.csc_array((shares, (people, np.arange(len(people)))))
        chunks = [slice(start, start + _CHUNK) for start in range(0, len(people), _CHUNK)]
        means = reduce(np.add, (averaging[:, rows] @ (features[rows] - self.mean_) for rows in chunks))
        directions = self._discriminant(features, people, photos, means)
        views = np.vstack(
            [((features[rows] - self.mean_) @ directions).astype(np.float16) for rows in chunks]
        )
        weights = np.where(photos > 1, photos**PHOTOS_POWER, SEEN_ONCE_WEIGHT)[people]
        self.projection_ = directions @ self._refined(views, people, means @ directions, weights, rng)
        return self

    def transform(self, features: Array) -> Array:
        return unit_vectors((features - self.mean_) @ self.projection_)

    def _discriminant(self, features: Array, people: Array, photos: Array, means: Array) -> Array:
        """(I, K): along each direction, one person's views vary by about 1."""
        repeated = np.flatnonzero(photos[people] > 1)
        within = np.zeros((features.shape[1],) * 2, np.float32)
        for rows in np.array_split(repeated, len(repeated) // _CHUNK + 1):
            departures = features[rows] - self.mean_ - means[people[rows]]
            within += departures.T @ departures
        within /= len(repeated)
        within[np.diag_indices_from(within)] += REGULARISATION * within.diagonal().mean()
        lower = cholesky(within, lower=True)
        surer = np.sqrt(photos.clip(max=4), dtype=np.float32)  # the mean of more photos
        whitened = solve_triangular(lower, means.T * surer, lower=True)
        count = min(DIRECTIONS, *whitened.shape)
        leading = randomized_svd(whitened, count, n_iter=2, random_state=self.random_state)[0]
        return solve_triangular(lower, leading, lower=True, trans="T")

    def _refined(
        self, views: Array, people: Array, means: Array, weights: Array, rng: np.random.Generator
    ) -> Array:
        """(K, D). The rate falls to nothing."""
        width, chances = views.shape[1], np.cumsum(weights)
        projection = np.eye(width, min(self.size, width), dtype=np.float32)
        centres, noise = means @ projection, NOISE * rng.standard_normal((32 * BATCH_SIZE, width), np.float32)
        moments = [np.zeros((2, each.size), np.float32) for each in (projection, centres)]
        for step in range(1, self.steps + 1):
            rows, lenders = np.searchsorted(chances, rng.random((2, BATCH_SIZE)) * chances[-1])
            inputs = views[rows] + noise[rng.integers(len(noise), size=BATCH_SIZE)]
            inputs += BORROWED * (views[lenders] - means[people[lenders]])
            centres[:] = unit_vectors(centres)
            gradients = margin_gradients(inputs, people[rows], projection, centres)
            left = 1 - step / self.steps
            for values, gradient, moment, rate in zip(
                (projection, centres), gradients, moments, (PROJECTION_RATE, CENTRE_RATE), strict=True
            ):
                adam_step(values.reshape(-1), gradient.reshape(-1), moment, rate * left, 0.0, step)
        return projection


def margin_gradients(inputs: Array, people: Array, projection: Array, centres: Array) -> tuple[Array, Array]:
    """Of the batch's summed cross-entropy ÷ SHARPNESS, for the projection and for the centres."""
    projected, own = inputs @ projection, (np.arange(len(people)), people)
    lengths = np.linalg.norm(projected, axis=1, keepdims=True)
    units = projected / lengths
    errors = (SHARPNESS * units) @ centres.T
    errors[own] -= SHARPNESS * MARGIN
    np.exp(errors, out=errors)
    errors *= 1 / errors.sum(1, keepdims=True)
    errors[own] -= 1
    pull = errors @ centres
    pull -= units * (pull * units).sum(1, keepdims=True)
    return inputs.T @ (pull / lengths), errors.T @ units
