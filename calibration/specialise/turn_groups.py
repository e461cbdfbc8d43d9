"""Groups by head turn: their edges, their lessons and the classifier that tells them from a shape."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, pairwise
from math import exp

import numpy as np

from calibration.data.crops import Crop
from calibration.data.shapes import learn_shape_model, mirrored, turns_of
from calibration.learners.export import export_classifier
from calibration.learners.workshop import Lesson
from calibration.specialise.context import Context
from calibration.specialise.observations import Observations
from calibration.specialise.partition import group_classifier, group_error
from tracker.arrays import Array
from tracker.features.gradient_boxes import GradientBoxes
from tracker.model.graph import Graph
from tracker.model.model import Model
from tracker.model.stage import Stage

# For each number of groups, their names from the front outward. Left is toward the picture's left.
NAMES = {3: ("front", "{}"), 5: ("front", "half-{}", "{}")}
EDGES = (0.25, 0.35, 0.45, 0.55, 0.65, 0.75)  # to choose from, as `turns_of` measures
OVERLAP = 0.12  # a function also learns this far past its edges, so the classifier can take its time
# The outermost also learns faces nearer the front, e times less often with each such turn. Knowing only
# profiles, it would see one in any face, and not hand back a head that turns to the camera.
WAY_BACK = 0.12
LEAST_IMAGES = 500  # for a function learned from nothing to beat the generic one


@dataclass(frozen=True)
class TurnGroups:
    edges: tuple[float, ...]  # rising, on one side
    error: float  # held out

    @property
    def names(self) -> list[str]:
        """In the order of the turn."""
        front, *sides = NAMES[2 * len(self.edges) + 1]
        return [
            *(name.format("right") for name in sides[::-1]),
            front,
            *(name.format("left") for name in sides),
        ]

    def lessons(self, model: Model, context: Context) -> list[Lesson]:
        """For the front and the left side."""
        data, lessons = context.data, []
        for name, (low, high) in zip(
            self.names[len(self.edges) :], pairwise((0, *self.edges, np.inf)), strict=True
        ):
            training, validation = (_around(crops, low, high) for crops in (data.training, data.validation))
            shapes = np.array(
                [mirrored(c.points, data.markup) if low and c.turn < 0 else c.points for c in training]
            )
            weights = np.array([crop.weight for crop in training])
            shape_model = learn_shape_model(shapes, data.markup, weights, sided=low > 0)
            stage = recipe = context.recipe.turn_stages[low > 0]
            if low and isinstance(recipe.features, GradientBoxes):
                anchors = _anchors_in_sight(recipe.features.anchors, training, data.markup.mirror_order)
                stage = replace(recipe, features=replace(recipe.features, anchors=anchors))
            lessons.append(
                context.lesson(
                    f"group {name}", stage, (training, validation or training), shape_model, low > 0
                )
            )
        return lessons

    def stages(self, learned: list[Stage], context: Context) -> dict[str, Stage]:
        assert context.recipe.mirror
        right = [context.recipe.mirror(stage, context.markup) for stage in learned[:0:-1]]
        return dict(zip(self.names, [*right, *learned], strict=True))

    def classifier(self, model: Model, context: Context) -> Graph:
        """Its labels are blurred, so that it grows sure only some way past an edge."""
        crops, rng = context.data.training, context.rng("turn classifier")
        shapes = np.array([crops[index].points for index in rng.integers(len(crops), size=10_000)])
        shapes = np.concatenate([shapes, mirrored(shapes, model.markup)])
        turns = turns_of(shapes, model.shape_model) + rng.normal(0, OVERLAP / 2, len(shapes))
        parameters = np.array([model.shape_model.place(shape).parameters for shape in shapes])
        return export_classifier(
            group_classifier().fit(parameters, np.digitize(turns, _signed(self.edges))), "shape"
        )


def best_turn_groups(model: Model, context: Context, seen: Observations, count: int) -> TurnGroups | None:
    """None where the data or the learner can't give so many."""
    if count not in NAMES or not (context.recipe.turn_stages and model.markup.mirror_pairs):
        return None
    turns, sizes = (
        turns_of(seen.truth, model.shape_model),
        np.abs([crop.turn for crop in context.data.training]),
    )

    @cache
    def error(low: float, high: float) -> float:
        return group_error(seen, (low <= turns) & (turns < high))

    candidates = [
        TurnGroups(edges, sum(error(*span) for span in pairwise((-np.inf, *_signed(edges), np.inf))))
        for edges in combinations(EDGES, count // 2)
        if np.histogram(sizes, (0, *edges, np.inf))[0].min() >= LEAST_IMAGES
    ]
    return min(candidates, key=lambda candidate: candidate.error, default=None)


def _around(crops: list[Crop], low: float, high: float) -> list[Crop]:
    """Those that the group between these turns learns from, with its own weights."""
    if high < np.inf:
        return [crop for crop in crops if low - OVERLAP <= abs(crop.turn) < high + OVERLAP]
    shortfalls = [(crop, max(low - OVERLAP - abs(crop.turn), 0) / WAY_BACK) for crop in crops]
    return [replace(crop, weight=crop.weight * exp(-short)) for crop, short in shortfalls if short < 3]


def _signed(edges: tuple[float, ...]) -> list[float]:
    return [*(-edge for edge in edges[::-1]), *edges]


def _anchors_in_sight(anchors: tuple[int, ...], crops: list[Crop], mirror_order: Array) -> tuple[int, ...]:
    """As many as before: those that the turn mostly hides make way for the points most often seen."""
    visible = [crop.visible[mirror_order] if crop.turn < 0 else crop.visible for crop in crops]
    seen = np.average(visible, axis=0, weights=[crop.weight for crop in crops])
    merit = seen + (np.isin(np.arange(len(seen)), anchors) & (seen > 0.5))
    return tuple(sorted(np.argsort(-merit, kind="stable")[: len(anchors)].tolist()))
