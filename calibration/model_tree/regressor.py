"""M5′ model trees (Quinlan 1992; Wang and Witten 1997) as a scikit-learn regressor."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tracker.arrays import Array
from tracker.kernels.compiled import kernel

BINS = 256
# M5′ splits no node whose targets deviate less than this share of the whole set's.
SETTLED_SHARE = 0.05
# A term is nearly a sum of those already chosen if less than this share of its variance is new.
_LEAST_NEW_VARIANCE = 1e-4


class _Line(NamedTuple):
    terms: Array  # feature indices
    weights: Array  # (features + 1,), the intercept last
    error: float  # as expected on unseen examples


@dataclass
class _Node:
    rows: Array
    feature: int = -1
    threshold: float = 0.0
    children: tuple[_Node, ...] = ()  # at or below the threshold, then above it
    weights: Array | None = None

    def split_features(self) -> list[int]:
        return [self.feature] * bool(self.children) + [f for c in self.children for f in c.split_features()]


class ModelTreeRegressor(RegressorMixin, BaseEstimator):
    """A tree split by standard deviation reduction, with linear leaves, pruned and smoothed.

    M5′ grows a full tree and lets a node's line use the features tested below it. Here the tree
    stops at `max_depth`, and lines may also use the `root_terms` features that forward selection
    picks at the root. Splits try every value of a uint8 feature, and 256 quantiles of any other.

    Fitted, with I splits and L leaves: `split_features_` and `thresholds_` (I,); `paths_` (I, L),
    +1 where a leaf lies above a split, −1 below, otherwise 0; `coef_` (L, features); `intercept_` (L,).
    """

    def __init__(
        self,
        max_depth: int = 6,
        min_samples_leaf: int = 4,
        root_terms: int = 20,
        smoothing: float = 15.0,
        prune: bool = True,
    ):
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.root_terms = root_terms
        self.smoothing = smoothing
        self.prune = prune

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if min(self.max_depth, self.min_samples_leaf - 1, self.root_terms, self.smoothing) < 0:
            raise ValueError(f"min_samples_leaf must be at least 1, and no parameter negative: {self}")
        values, targets = validate_data(self, X, y, dtype=[np.float32, np.uint8], y_numeric=True)
        targets = targets.astype(np.float64)
        root = _Node(np.arange(len(targets)))
        self._grow(root, values, _binned(values), targets, SETTLED_SHARE * targets.std(), 0)
        # Bytes are well enough conditioned for single precision, which halves the largest cost.
        precise = values.astype(np.float32 if values.dtype == np.uint8 else np.float64)
        chosen = _stepwise(precise, targets, self.root_terms).terms
        self._fit_lines(root, values, targets, chosen)

        splits: list[_Node] = []
        paths, lines = zip(*self._leaves(root, splits), strict=True)
        self.split_features_ = np.array([node.feature for node in splits], int)
        self.thresholds_ = np.array([node.threshold for node in splits], np.float32)
        self.paths_ = np.array(
            [[path.get(index, 0) for path in paths] for index in range(len(splits))], float
        )
        self.paths_ = self.paths_.reshape(len(splits), len(lines))
        self.coef_, self.intercept_ = np.array(lines)[:, :-1], np.array(lines)[:, -1]
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=[np.float32, np.uint8], reset=False)
        above = values[:, self.split_features_] > self.thresholds_
        leaves = (above @ self.paths_ == (self.paths_ > 0).sum(0)).argmax(1)
        used = self.used_features_
        return (values[:, used] * self.coef_[:, used][leaves]).sum(1) + self.intercept_[leaves]

    @property
    def used_features_(self) -> Array:
        return np.union1d(self.split_features_, np.flatnonzero(self.coef_.any(0)))

    def _grow(self, node: _Node, values: Array, bins: Array, y: Array, settled: float, depth: int) -> None:
        targets = y[node.rows]
        if depth == self.max_depth or len(targets) < 2 * self.min_samples_leaf or targets.std() <= settled:
            return
        feature, last_bin = best_split(bins, node.rows, targets - targets.mean(), self.min_samples_leaf)
        if feature >= 0:
            above = bins[feature, node.rows] > last_bin
            node.children = _Node(node.rows[~above]), _Node(node.rows[above])
            node.feature, node.threshold = feature, values[node.children[0].rows, feature].max()
            for child in node.children:
                self._grow(child, values, bins, y, settled, depth + 1)

    def _fit_lines(self, node: _Node, values: Array, y: Array, offered: Array) -> float:
        """Give each node a line, and cut back subtrees that do no better. Returns the expected error."""
        offered = np.union1d(offered, np.array(node.split_features(), int))
        line = _stepwise(values[np.ix_(node.rows, offered)].astype(np.float64), y[node.rows], len(offered))
        node.weights = np.zeros(values.shape[1] + 1)
        node.weights[np.append(offered, -1)] = line.weights
        below = sum(len(child.rows) * self._fit_lines(child, values, y, offered) for child in node.children)
        if node.children and (not self.prune or below / len(node.rows) < line.error):
            return below / len(node.rows)
        node.children = ()
        return line.error

    def _leaves(self, node: _Node, splits: list[_Node]) -> Iterator[tuple[dict[int, int], Array]]:
        """Each leaf's path and line. On the way up, every node's line is blended in."""
        assert node.weights is not None
        if not node.children:
            yield {}, node.weights
            return
        index = len(splits)
        splits.append(node)
        for side, child in zip((-1, 1), node.children, strict=True):
            share = len(child.rows) / (len(child.rows) + self.smoothing)
            for path, weights in self._leaves(child, splits):
                yield {**path, index: side}, share * weights + (1 - share) * node.weights


def _binned(values: Array) -> Array:
    """(features, examples) uint8, in the order of the values."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values.T)
    edges = np.quantile(values, np.linspace(0, 1, BINS)[1:], axis=0, method="lower")
    return np.array(list(map(np.searchsorted, edges.T, values.T, strict=True)), np.uint8)


def _stepwise(values: Array, targets: Array, most_terms: int) -> _Line:
    """Least squares, adding terms while M5's estimate falls: error × (n + v) / (n − v), for v weights.

    `values` is overwritten.
    """
    count, size = values.shape
    means, centred = values.mean(0), targets - targets.mean()
    values -= means
    gram, cross = values.T @ values, (centred.astype(values.dtype) @ values).astype(float)

    def expected(squares: float, terms: int) -> float:
        return np.sqrt(max(squares, 0) / count) * (count + terms + 1) / max(count - terms - 1, 0.1)

    # A pivoted Cholesky factor keeps what is left of each feature, and of the target, up to date.
    factor, variance = (
        np.empty((min(most_terms, size, max(count - 2, 0)), size)),
        gram.diagonal().astype(float),
    )
    least, squares = _LEAST_NEW_VARIANCE * variance + 1e-30, float(centred @ centred)
    terms: list[int] = []
    loads: list[float] = []
    for step in range(len(factor)):
        gains = (variance > least) * cross**2 / np.maximum(variance, least)
        best = int(gains.argmax())
        if expected(squares - gains[best], step + 1) >= expected(squares, step):
            break
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / np.sqrt(variance[best])
        terms.append(best)
        loads.append(cross[best] / np.sqrt(variance[best]))
        cross -= loads[-1] * factor[step]
        variance -= factor[step] ** 2
        squares -= gains[best]
    weights = np.zeros(size)
    weights[terms] = np.linalg.solve(np.triu(factor[: len(terms), terms]), loads)
    intercept = targets.mean() - weights @ means
    return _Line(np.array(terms, int), np.append(weights, intercept), expected(squares, len(terms)))


@kernel
def best_split(bins: Array, rows: Array, targets: Array, least_rows: int) -> tuple[int, int]:
    """The feature and last lower bin with the most sd(T) − Σ |Tᵢ| / |T| · sd(Tᵢ); −1 if none gains."""
    count, total, total_squares = len(rows), targets.sum(), (targets * targets).sum()
    best, best_feature, best_bin = np.sqrt(max(count * total_squares - total * total, 0)) * (1 - 1e-9), -1, 0
    sums = np.empty((BINS, 3))
    for feature in range(len(bins)):
        column = bins[feature]
        sums[:] = 0
        for i in range(count):
            at, target = column[np.uint64(rows[i])], targets[i]
            sums[at, 0] += 1
            sums[at, 1] += target
            sums[at, 2] += target * target
        left = linear = squares = 0.0
        for at in range(BINS):
            if sums[at, 0] == 0:
                continue
            left, linear, squares = left + sums[at, 0], linear + sums[at, 1], squares + sums[at, 2]
            if least_rows <= left <= count - least_rows:
                upper = (count - left) * (total_squares - squares) - (total - linear) ** 2
                spread = np.sqrt(max(left * squares - linear * linear, 0)) + np.sqrt(max(upper, 0))
                if spread < best:
                    best, best_feature, best_bin = spread, feature, at
    return best_feature, best_bin
