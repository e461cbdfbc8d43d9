"""What a function sees, and gets wrong, on labelled images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from calibration.data.crops import Crop
from calibration.examples.augment import Augmenter, Variation, View
from calibration.examples.source import ExampleSource
from calibration.specialise.correction import Evidence
from tracker.arrays import Array
from tracker.fit.fit import Fit
from tracker.fit.step import Step
from tracker.model.appearance import Appearance
from tracker.model.shape_model import to_model
from tracker.model.stage import Stage

# The person must stay the same person, so views keep their proportions.
SAME_PERSON = Variation(stretch=0.02, reshape=0.08, gape=0.05, occlusion=0.1, degradation=0.2, mirror=0.25)
SETTLING_STEPS = 6  # by then little is left of the start, which came from the labels
# A least-squares fit weighted by 1 / (error + this) minimises nearly the mean error, and ignores failures.
ERROR_FLOOR = 0.02
# Views to observe: so many of each image, but more where images are few; and of at most so many images.
VIEWS_EACH, LEAST_VIEWS, MOST_IMAGES = 5, 600, 3000


class Observations(NamedTuple):
    """One row for each view."""

    people: Array  # (B,) str
    features: Array  # (B, A, F) where the fit settled, or with an appearance the descriptions (B, D)
    embeddings: Array  # (B, E)
    misses: Array  # (B, N, 2): from the fit to the truth, in the model frame; 0 for hidden points
    truth: Array  # (B, N, 2), in the view

    def take(self, rows: Array) -> Observations:
        return Observations(*(column[rows] for column in self))

    def corrected(self, correction: Array) -> Observations:
        """As if the last step had been taken with this correction."""
        return self._replace(misses=self.misses - (self.embeddings @ correction).reshape(self.misses.shape))

    def errors(self, correction: Array | None = None) -> Array:
        """(B,): the mean point error."""
        misses = self.misses if correction is None else self.corrected(correction).misses
        return np.hypot(misses[..., 0], misses[..., 1]).mean(1)

    def evidence(self) -> Evidence:
        return Evidence.of(self.embeddings, self.misses, 2 * ERROR_FLOOR / (self.errors() + ERROR_FLOOR))


def observe_some(
    stage: Stage, augmenter: Augmenter, rng: Generator, appearance: Appearance | None = None
) -> tuple[Observations, Observations]:
    """As `observe`, on all of a small set, or on a weighted pick from a large one."""
    crops: Sequence[Crop] = augmenter.crops
    if len(crops) > MOST_IMAGES:
        crops = list(dict.fromkeys(augmenter.pick(MOST_IMAGES, rng)))
    return observe(stage, augmenter, crops, max(VIEWS_EACH, LEAST_VIEWS // len(crops)), rng, appearance)


def observe(
    stage: Stage,
    augmenter: Augmenter,
    crops: Sequence[Crop],
    views_each: int,
    rng: Generator,
    appearance: Appearance | None = None,
) -> tuple[Observations, Observations]:
    """Each image, and `views_each` − 1 varied views of it: (one step from a displaced start, settled).

    A specialist must learn from the first. A correction learned only where fits settle is applied again
    in every frame of a video, and adds up along the directions in which the picture holds a shape weakly.
    """
    source = ExampleSource(
        augmenter.varying(SAME_PERSON), stage.features, stage.learning_radius, stage.shape_model
    )
    step, first, settled, features = Step(stage), [], [], []

    def row(crop: Crop, view: View, fit: Fit) -> tuple[Any, ...]:
        misses = to_model(view.points, step.similarity) - to_model(fit.points, step.similarity)
        return crop.person, step.embedding.copy(), misses * view.labelled[:, None], view.points

    for crop in crops:
        views = [augmenter.plain_view(crop), *source.views([crop] * (views_each - 1), rng)]
        for view, start in zip(views, source.starts(views, rng, stray_share=0), strict=True):
            fit = step.run(view.frame, start)
            first.append(row(crop, view, fit))
            for _ in range(SETTLING_STEPS - 1):
                fit = step.run(view.frame, fit.points)
            settled.append(row(crop, view, fit))
            features.append(appearance.describe(view.frame, fit.points) if appearance else fit.features)
    stacked = np.array(features)
    return _stacked(first, stacked), _stacked(settled, stacked)


def _stacked(rows: list[tuple[Any, ...]], features: Array) -> Observations:
    people, embeddings, misses, truth = map(np.array, zip(*rows, strict=True))
    return Observations(people, features, embeddings, misses, truth)
