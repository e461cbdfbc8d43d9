"""Learns a stage as the thesis does: a model tree for each point, on displaced examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from calibration.examples.augment import View
from calibration.examples.source import STARTS_PER_VIEW, ExampleSource
from calibration.learners.export import export_stage
from calibration.learners.projection import contour_normals, projecting_readout
from calibration.learners.recipe import Recipe, StageRecipe
from calibration.model_tree.banks import make_bank
from calibration.model_tree.confidence import learn_confidence
from calibration.model_tree.graph import PointTrees
from calibration.model_tree.regressor import ModelTreeRegressor
from tracker.arrays import Array, Points
from tracker.errors import HaartrackError
from tracker.features.feature_bank import FeatureBank
from tracker.model.shape_model import to_model
from tracker.model.stage import Stage

TARGETS = ("signed", "distance")
RADII = (0.25, 0.11, 0.05)
CHANNELS = ("grey", "gradients")
# A stage's examples: so many for each image, within these bounds and this memory.
EXAMPLES_EACH, LEAST_EXAMPLES, MOST_EXAMPLES, MOST_BYTES = 40, 3000, 8000, 1_500_000_000
# In learning radii. Farther out, a start that is already off would search where the trees never were.
SEARCH_STEPS = np.linspace(-0.6, 0.6, 9)
# A leaf needs several examples for each of its weights, and views of one photo are much alike.
_TREE = {"max_depth": 3, "min_samples_leaf": 150, "root_terms": 24, "smoothing": 300.0}
_LEAST_ERROR = 0.02  # in learning radii, so that no point is trusted without bound
_SHARES = 0.3, 0.6  # of the time, for examples and for trees; the confidence takes the rest


def tree_recipe(
    image_count: int,
    effort: float = 1.0,
    target: str = "signed",
    channels: Sequence[str] = CHANNELS,
    layout: str = "grid",
    radii: Sequence[float] = RADII,
) -> Recipe:
    """A stage for each learning radius (in object widths). A wider one looks at a coarser patch."""
    if target not in TARGETS:
        raise HaartrackError(f"{target!r} is not one of {', '.join(TARGETS)}")
    if not (0 < len(radii) <= 10 and all(0.01 <= radius <= 0.5 for radius in radii)):
        raise HaartrackError("a chain has 1 to 10 learning radii, each from 0.01 to 0.5 object widths")
    examples = effort * min(max(EXAMPLES_EACH * image_count, LEAST_EXAMPLES), MOST_EXAMPLES)
    learner = TreeLearner(max(200, round(examples)), target == "signed")
    return Recipe(
        tuple(
            StageRecipe(make_bank(round(16 / radius**0.5), channels, layout), radius, learner)
            for radius in sorted(radii, reverse=True)
        )
    )


@dataclass(frozen=True)
class TreeLearner:
    examples: int
    signed: bool = True  # dx and dy (thesis 3.4), or the plain distance along the contour's normal (3.3)

    def learn(
        self,
        training: ExampleSource,
        validation: ExampleSource,
        rng: Generator,
        report: Callable[[float], None],
        checkpoint: Path | None = None,
    ) -> Stage:
        bank, radius = training.features, training.learning_radius
        assert isinstance(bank, FeatureBank)
        shape_model = training.augmenter.shape_model
        normals = contour_normals(shape_model.mean, training.augmenter.markup)
        trees, errors = _grow_trees(*self._examples(training, normals, rng, report), report)
        # Feature 0 stands in for a point whose trees use none.
        used = [
            np.unique(np.concatenate([t.used_features_ for t in own])) for own in zip(*trees, strict=True)
        ]
        bank = replace(bank, selected=tuple(tuple(features.tolist()) or (0,) for features in used))
        directions, steps = np.tile(np.eye(2), (len(normals), 1, 1)), np.zeros(1)
        if not self.signed:
            directions, steps = np.stack([normals, 0 * normals], axis=1), SEARCH_STEPS
            distances = tuple((steps * radius * bank.object_width).tolist())
            bank = replace(
                bank, search_directions=tuple(map(tuple, normals.tolist())), search_distances=distances
            )
        readout = projecting_readout(shape_model, directions, np.broadcast_to(errors, normals.shape), radius)

        def export(confidence: Array, visibility: Array) -> Stage:
            estimator = PointTrees(bank, trees, steps, confidence, visibility)
            features = np.zeros((len(normals), bank.count), np.uint8)
            return Stage(
                shape_model,
                bank,
                radius,
                export_stage(estimator, features, shape_model.deviations, readout),
                readout,
            )

        points, width = len(normals), bank.count // len(steps)
        unsure = export(np.zeros(points * (width + 2) + 1), np.zeros((points, width + 1)))
        training, validation = replace(training, features=bank), replace(validation, features=bank)
        return export(*learn_confidence(unsure, len(steps), training, validation, self.examples // 4, rng))

    def _examples(
        self, source: ExampleSource, normals: Array, rng: Generator, report: Callable[[float], None]
    ) -> tuple[Array, Array, Array]:
        """Features (N, B, F), targets (N, B, 1 or 2) in learning radii, and which count (N, B)."""
        crops, points, size = source.augmenter.crops, len(normals), source.features.count
        count = min(self.examples, MOST_BYTES // (points * size))
        features = np.empty((points, count, size), np.uint8)
        targets, counted = np.empty((points, count, 1 + self.signed)), np.empty((points, count), bool)
        weights = np.array([crop.weight for crop in crops])
        order = (
            rng.choice(len(crops), count, p=weights / weights.sum())
            if np.ptp(weights)
            else rng.permutation(len(crops))
        )
        for row in range(count):
            if row % STARTS_PER_VIEW == 0:
                views = source.views([crops[order[row // STARTS_PER_VIEW % len(order)]]], rng)
                report(_SHARES[0] * row / count)
            starts = source.starts(views, rng, stray_share=0)
            if self.signed:
                (readings, wanted), _ = source.read(views, starts)
                features[:, row], counted[:, row] = readings.features[0], wanted.weights[0] > 0
                targets[:, row] = wanted.offsets[0] / source.learning_radius
            else:
                steps = rng.uniform(-1, 1, (points, 1))
                features[:, row] = _read_displaced(source, views[0], starts[0], steps * normals)
                targets[:, row], counted[:, row] = np.abs(steps), views[0].labelled
        return features, targets, counted


def _read_displaced(source: ExampleSource, view: View, start: Points, moves: Array) -> Array:
    """The features with each true point moved on its own, on a patch turned and scaled as by `start`."""
    shape_model = source.augmenter.shape_model
    similarity = shape_model.place(start - start.mean(0) + view.points.mean(0)).similarity
    points = to_model(view.points, similarity) + (source.learning_radius * moves).astype(np.float32)
    features = np.empty((len(points), source.features.count), np.uint8)
    source.features.extract(view.frame, similarity, points, features)
    return features


def _grow_trees(
    features: Array, targets: Array, counted: Array, report: Callable[[float], None]
) -> tuple[list[list[ModelTreeRegressor]], Array]:
    """For each target a tree for each point, and their root mean square errors (N, 1 or 2)."""
    points, _, outputs = targets.shape
    trees: list[list[ModelTreeRegressor]] = [[] for _ in range(outputs)]
    errors = np.empty((points, outputs))
    for point, rows in enumerate(counted):
        # A point that is almost always hidden learns from where the shape model put it.
        rows = rows if rows.sum() >= _TREE["min_samples_leaf"] else slice(None)
        values = features[point, rows]
        for output, wanted in enumerate(targets[point, rows].T):
            tree = ModelTreeRegressor().set_params(**_TREE).fit(values, wanted)
            trees[output].append(tree)
            errors[point, output] = np.sqrt(np.mean((tree.predict(values) - wanted) ** 2))
        report(_SHARES[0] + _SHARES[1] * (point + 1) / points)
    return trees, errors.clip(_LEAST_ERROR)
