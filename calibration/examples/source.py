"""Displaced examples: features read at a wrong shape, and the signed offsets to the right one."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from calibration.data.crops import Crop
from calibration.data.shapes import closing_parts, mirrored
from calibration.examples.augment import CANVAS_WIDTHS, Augmenter, View, photograph
from calibration.examples.backgrounds import background
from calibration.examples.displacement import displace
from tracker.arrays import Array, Points
from tracker.features.kinds import Features, blank_features
from tracker.model.model import GOOD_FIT_ERROR
from tracker.model.shape_model import ShapeModel, to_image, to_model

BACKGROUND_SHARE = 0.04
# Starts well outside the learning radius teach the confidence what a misplaced shape looks like.
STRAY_SHARE, STRAY_FACTOR = 0.06, 4.0
# Object widths in views, as multiples of the feature patch's: from tiny faces to sharp large ones.
RESOLUTIONS = (0.4, 0.7, 0.9, 1.1, 1.3, 1.5, 1.7, 1.9)
SMALLEST_OBJECT = 24
# Up to this share of the backgrounds come from whole scenes, less where these are too few to vary.
MOST_SCENIC, FULL_SCENES = 0.7, 100
LID_EMPHASIS = 3.0  # a blink moves few points, and not far, yet it is what viewers notice
SHUT_START_SHARE = 0.15  # for each eye, whatever the truth; or a learner would keep a shut eye shut
# For a turned group, starts with another face's shape, or a half turn that was taken for a profile stays one.
MISTAKEN_START_SHARE = 0.2
STARTS_PER_VIEW = 2  # rendering a view costs more than reading it


class Readings(NamedTuple):
    features: Array  # (B, A, F)
    shape: Array  # (B, K): the shape parameters at which they were read


class Targets(NamedTuple):
    offsets: Array  # (B, N, 2): signed dx, dy in the model frame
    weights: Array  # (B, N): 0 for hidden points, backgrounds and starts out of reach
    visible: Array  # (B, N)
    tolerance: Array  # (B,): the largest mean error of a good fit, in the model frame; 0 on backgrounds

    def good(self, distances: Array) -> Array:
        """(B,): whether fits that miss each point by `distances` (B, N) are good."""
        return (distances.mean(1) < self.tolerance).astype(np.float32)


class Batch(NamedTuple):
    readings: Readings
    targets: Targets

    def take(self, rows: Array) -> Batch:
        return Batch(Readings(*(a[rows] for a in self.readings)), Targets(*(a[rows] for a in self.targets)))

    def put(self, rows: Array, other: Batch) -> None:
        for mine, theirs in zip(
            (*self.readings, *self.targets), (*other.readings, *other.targets), strict=True
        ):
            mine[rows] = theirs


@dataclass(frozen=True)
class ExampleSource:
    augmenter: Augmenter
    features: Features
    learning_radius: float  # in object widths
    own_shape_model: ShapeModel | None = None  # for a group, in place of everybody's

    @property
    def shape_model(self) -> ShapeModel:
        return self.own_shape_model or self.augmenter.shape_model

    def fingerprint(self) -> str:
        """Changes with anything that decides the examples."""
        augmenter = self.augmenter
        settings = augmenter.markup, augmenter.variation, self.features, self.learning_radius
        digest = hashlib.sha256(repr(settings).encode())
        for crop in augmenter.crops:
            digest.update(
                crop.points.tobytes() + crop.visible.tobytes() + repr((crop.weight, crop.checksum)).encode()
            )
        return digest.hexdigest()

    def views(self, crops: Sequence[Crop], rng: Generator) -> list[View]:
        widths = (
            self.features.object_width
            * rng.choice(RESOLUTIONS, len(crops))
            * rng.uniform(0.9, 1.1, len(crops))
        )
        widths = widths.clip(SMALLEST_OBJECT)
        return [self.augmenter.view(crop, width, rng) for crop, width in zip(crops, widths, strict=True)]

    def random_views(
        self, count: int, rng: Generator, background_share: float = BACKGROUND_SHARE
    ) -> list[View]:
        """Views of random training images, and backgrounds, which have no labelled point."""
        crops = self.augmenter.pick(count, rng)
        backgrounds = rng.binomial(count, background_share)
        return self.views(crops[backgrounds:], rng) + [
            self.background_view(crop, rng) for crop in crops[:backgrounds]
        ]

    def starts(self, views: Sequence[View], rng: Generator, stray_share: float = STRAY_SHARE) -> list[Points]:
        radii = self.learning_radius * np.where(rng.random(len(views)) < stray_share, STRAY_FACTOR, 1)
        shapes = [view.points for view in views]
        if self.augmenter.one_sided:
            for row in np.flatnonzero(rng.random(len(views)) < MISTAKEN_START_SHARE).tolist():
                other, own = (self.shape_model.place(views[each].points) for each in (row - 1, row))
                shapes[row] = to_image(self.shape_model.deform(other.parameters), own.similarity)
        starts = np.array(displace(self.shape_model, shapes, radii, rng))
        for moving, resting in closing_parts(self.augmenter.markup):
            shut = rng.random(len(views)) < SHUT_START_SHARE
            starts[np.ix_(shut, moving)] = starts[np.ix_(shut, resting)]
        return list(starts)

    def read(
        self, views: Sequence[View], starts: Sequence[Points]
    ) -> tuple[Batch, Callable[[Array], list[Points]]]:
        """The examples at these starts, and a function from offsets to the shapes that they lead to."""
        shape_model, markup = self.shape_model, self.augmenter.markup
        placements = [shape_model.place(start) for start in starts]
        features = np.repeat(blank_features(self.features, markup.point_count)[None], len(views), axis=0)
        for view, (similarity, _, model_points), out in zip(views, placements, features, strict=True):
            self.features.extract(view.frame, similarity, model_points, out)
        similarities, parameters, model_points = map(np.array, zip(*placements, strict=True))
        truth = to_model(np.array([view.points for view in views]), similarities)
        offsets, labelled = truth - model_points, np.array([view.labelled for view in views])
        in_reach = np.linalg.norm(offsets, axis=-1).mean(1) < 2.5 * self.learning_radius
        emphasis = np.ones(markup.point_count, np.float32)
        emphasis[np.ravel(markup.closing_pairs).astype(int)] = LID_EMPHASIS
        targets = Targets(
            offsets,
            (labelled & in_reach[:, None]) * emphasis,
            np.array([view.visible for view in views], np.float32),
            GOOD_FIT_ERROR * markup.unit_distance(truth) * labelled.any(1),
        )

        def moved(predicted: Array) -> list[Points]:
            return list(to_image(model_points + predicted, similarities))

        return Batch(Readings(features, parameters), targets), moved

    def stream(
        self, predict: Callable[[Readings], Array] | None, rng: Generator, count: int
    ) -> Iterator[Batch]:
        """Endless batches of `count` examples. With `predict`, half of them start where the learner's own
        step ended, as the next frame's fit will, and as a search that homes in on a background does."""
        while True:
            views = self.random_views(count, rng)
            for _ in range(STARTS_PER_VIEW):
                batch, moved = self.read(views, self.starts(views, rng))
                yield batch
                if predict:
                    yield self.read(views, moved(predict(batch.readings)))[0]

    def background_view(self, crop: Crop, rng: Generator) -> View:
        """A picture without the object, and the crop's shape in the middle of it."""
        width = max(self.features.object_width * rng.choice(RESOLUTIONS), SMALLEST_OBJECT)
        side, shape_model = int(CANVAS_WIDTHS * width), self.shape_model
        scenic = self.augmenter.scenic
        shown = (
            scenic[rng.integers(len(scenic))]
            if rng.random() < min(len(scenic) / FULL_SCENES, MOST_SCENIC)
            else crop
        )
        frame = photograph(background(shown, side, rng), self.augmenter.variation.degradation, rng)
        turned = (
            mirrored(crop.points, self.augmenter.markup) if self.augmenter.mirrors(crop, rng) else crop.points
        )
        shape = shape_model.deform(shape_model.place(turned).parameters)
        nothing = np.zeros(len(shape), bool)
        return View(frame, to_image(shape, np.array([width, 0, side / 2, side / 2])), nothing, nothing)
