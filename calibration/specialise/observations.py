"""What the generic function sees, and gets wrong, on labelled images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from calibration.data.dataset import Crop
from calibration.examples.augment import Augmenter, Variation, View
from calibration.examples.source import ExampleSource
from tracker.arrays import Array, Points
from tracker.fit.correction import Evidence
from tracker.fit.step import Step
from tracker.model.model import Model
from tracker.model.shape_model import to_model

# The person must stay the same person, so views keep their proportions.
SAME_PERSON = Variation(stretch=0.02, reshape=0.08, gape=0.05, occlusion=0.1, degradation=0.2, mirror=0.25)
SETTLING_STEPS = 6  # by then little is left of the start, which came from the labels
# A least-squares fit weighted by 1 / (error + this) minimises nearly the mean error, and ignores failures.
ERROR_FLOOR = 0.02


class Observations(NamedTuple):
    """One row for each view."""

    people: Array  # (B,) str
    features: Array  # (B, A, F) where the fit settled, or the descriptions (B, D) made from them
    embeddings: Array  # (B, E)
    misses: Array  # (B, N, 2): from the generic fit to the truth, in the model frame; 0 for hidden points
    logits: Array  # (B,): of a good fit

    def take(self, rows: Array) -> "Observations":
        return Observations(*(column[rows] for column in self))

    def corrected(self, correction: Array) -> "Observations":
        """As if the last step had been taken with this correction."""
        return self._replace(misses=self.misses - (self.embeddings @ correction).reshape(self.misses.shape))

    def errors(self, correction: Array | None = None) -> Array:
        """(B,): the mean point error."""
        misses = self.misses if correction is None else self.corrected(correction).misses
        return np.hypot(misses[..., 0], misses[..., 1]).mean(1)

    def evidence(self) -> Evidence:
        return Evidence.of(self.embeddings, self.misses, 2 * ERROR_FLOOR / (self.errors() + ERROR_FLOOR))


def observe(
    model: Model, crops: Sequence[Crop], views_each: int, rng: Generator
) -> tuple[Observations, Observations]:
    """Each image, and `views_each` − 1 varied views of it: (one step from a displaced start, settled).

    A specialist must learn from the first. A correction learned only where fits settle is applied again
    in every frame of a video, and adds up along the directions in which the picture holds a shape weakly.
    """
    stage = model.stages[-1]
    augmenter = Augmenter(crops, model.shape_model, model.markup, SAME_PERSON)
    source = ExampleSource(augmenter, stage.features, stage.learning_radius)
    step, first, settled, features = Step(stage, model.shape_model), [], [], []

    def row(crop: Crop, view: View, points: Points) -> tuple[Any, ...]:
        misses = to_model(view.points, step.similarity) - to_model(points, step.similarity)
        return crop.person, step.embedding.copy(), misses * view.labelled[:, None], step.logit

    for crop in crops:
        plain = View(np.atleast_3d(crop.image), crop.points, crop.labelled, crop.labelled)
        views = [plain, *source.views([crop] * (views_each - 1), rng)]
        for view, start in zip(views, source.starts(views, rng, stray_share=0), strict=True):
            points = step.run(view.frame, start)
            first.append(row(crop, view, points))
            for _ in range(SETTLING_STEPS - 1):
                points = step.run(view.frame, points)
            settled.append(row(crop, view, points))
            features.append(step.features.copy())
    stacked = np.array(features)
    return _stacked(first, stacked), _stacked(settled, stacked)


def _stacked(rows: list[tuple[Any, ...]], features: Array) -> Observations:
    people, embeddings, misses, logits = map(np.array, zip(*rows, strict=True))
    return Observations(people, features, embeddings, misses, logits)
