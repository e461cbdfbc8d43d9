"""Teaches a stage of trees whether its fit is good and which points are visible."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from calibration.examples.displacement import displace
from calibration.examples.source import ExampleSource
from tracker.arrays import Array
from tracker.model.stage import Stage

# Trees never see these while they learn offsets, and give noise on them.
BACKGROUND_SHARE, STRAY_SHARE = 0.3, 0.4
STRAY_RADIUS = 0.4  # in object widths: as far off as a detector's poor hits
# Each step starts where the last ended, as in tracking. A wrong fit is most convincing once it has settled.
STEPS, SETTLING_STEPS = 2, 3
# There are more features than examples, so the weights need a strong prior.
CONFIDENCE_C, VISIBILITY_C = 0.002, 0.1
_SURE = 6.0  # the log odds where every example agrees


class _Outcomes(NamedTuple):
    features: Array  # (B, N, F)
    sizes: Array  # (B, 2N): of the trees' outputs
    good: Array  # (B,)
    visible: Array  # (B, N)

    @property
    def evidence(self) -> Array:
        return np.hstack([self.features.reshape(len(self.good), -1), self.sizes], dtype=np.float32)


def learn_confidence(
    stage: Stage, places: int, training: ExampleSource, validation: ExampleSource, views: int, rng: Generator
) -> tuple[Array, Array]:
    """The `confidence` and `visibility` of `PointTrees`. The sources must read the stage's features."""
    seen, unseen = (
        _try_stage(stage, places, training, views, rng),
        _try_stage(stage, places, validation, views // 3, rng),
    )
    confidence = _logistic(seen.evidence, seen.good, CONFIDENCE_C)
    slope, shift = _logistic((unseen.evidence @ confidence[:-1] + confidence[-1])[:, None], unseen.good, 10.0)
    if slope > 0:  # Platt scaling, on people whom the trees have not seen
        confidence *= slope
        confidence[-1] += shift
    rows = seen.good if seen.good.any() else ~seen.good
    visibility = [
        _logistic(seen.features[rows, point].astype(np.float32), seen.visible[rows, point], VISIBILITY_C)
        for point in range(seen.visible.shape[1])
    ]
    return confidence, np.array(visibility)


def _try_stage(stage: Stage, places: int, source: ExampleSource, count: int, rng: Generator) -> _Outcomes:
    crops, shape_model, rows = source.augmenter.crops, source.augmenter.shape_model, []
    for index in rng.integers(len(crops), size=count):
        kind = rng.random()
        empty, wrong = kind < BACKGROUND_SHARE, kind < BACKGROUND_SHARE + STRAY_SHARE
        views = [source.background_view(crops[index], rng)] if empty else source.views([crops[index]], rng)
        starts = displace(
            shape_model, [views[0].points], np.array([STRAY_RADIUS if wrong else source.learning_radius]), rng
        )
        for step in range(-SETTLING_STEPS * wrong, STEPS):
            ((features, shape), targets), moved = source.read(views, starts)
            outputs = stage.graph.run(features=features[0], shape=shape, readout=stage.readout)
            offsets = outputs["offsets"].reshape(1, -1, 2)
            good = targets.good(np.linalg.norm(offsets - targets.offsets, axis=-1))[0] > 0
            at_point = features[0].reshape(offsets.shape[1], places, -1)[:, places // 2]
            if step >= 0:
                rows.append(
                    (at_point, np.abs(outputs["embedding"][0, : offsets.size]), good, targets.visible[0] > 0)
                )
            starts = moved(offsets)
    return _Outcomes(*map(np.array, zip(*rows, strict=True)))


def _logistic(inputs: Array, outcomes: Array, strength: float) -> Array:
    """Weights for the inputs as they are, then the bias."""
    if outcomes.all() or not outcomes.any():
        return np.append(np.zeros(inputs.shape[1]), _SURE if outcomes.any() else -_SURE)
    means, spreads = inputs.mean(0), inputs.std(0) + 1e-3
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early only shrinks the weights more
        fitted = LogisticRegression(C=strength, max_iter=60, tol=1e-3).fit(
            (inputs - means) / spreads, outcomes
        )
    weights = (fitted.coef_[0] / spreads).astype(float)
    return np.append(weights, fitted.intercept_[0] - weights @ means)
