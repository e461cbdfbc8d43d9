"""Adapts the objective function to the face on screen, from its own confident frames."""

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.fit.correction import Evidence
from tracker.fit.displacement import displace
from tracker.fit.step import Step
from tracker.model.shape_model import ShapeModel, to_model

CONFIDENT = 0.95
# A frame teaches only if no point's log odds of being visible are lower, so occluders aren't learned.
CLEARLY_VISIBLE = 0.5
LESSON_FRAMES = 8  # examples between updates of the readout
# Learning stops here, so the function can't drift, and the cost ends.
MAX_LESSONS = 16
SHRINKAGE = 30.0
HIDDEN_RADIUS = 0.28  # object widths


class Adaptation:
    """Each confident frame is fitted again from a displaced start, with a part of the face hidden.
    A correction learns to reach the clean fit from there. Nothing is stored, and runs repeat exactly."""

    def __init__(self, shape_model: ShapeModel):
        self._shape_model = shape_model
        self._rng = np.random.default_rng(0)
        self._examples: list[tuple[Array, Array]] = []
        self._evidence: Evidence | None = None
        self._lessons = 0

    def learn(self, step: Step, frame: Image, points: Points, base: Array) -> Array | None:
        """Call after `step` fitted `points`; its arrays are overwritten. May return a new readout."""
        if (
            self._lessons == MAX_LESSONS
            or step.confidence < CONFIDENT
            or step.logits[1:].min() < CLEARLY_VISIBLE
        ):
            return None
        rng = self._rng
        start = displace(self._shape_model, [points], np.array([step.stage.learning_radius / 2]), rng)[0]
        step.run(frame, start, base)
        self._examples.append(self._example(step, points))
        centre = step.model_points[rng.integers(len(points))]
        hidden = np.linalg.norm(step.model_points - centre, axis=1) < HIDDEN_RADIUS
        step.features[hidden] = rng.permutation(
            step.features[rng.integers(len(points), size=hidden.sum())], axis=1
        )
        step.regress(base)
        self._examples.append(self._example(step, points))
        if len(self._examples) < 2 * LESSON_FRAMES:
            return None
        lesson = Evidence.of(*map(np.array, zip(*self._examples, strict=True)))
        self._evidence = self._evidence + lesson if self._evidence else lesson
        self._examples.clear()
        self._lessons += 1
        return base + self._evidence.correction(SHRINKAGE)

    @staticmethod
    def _example(step: Step, points: Points) -> tuple[Array, Array]:
        return step.embedding.copy(), to_model(points, step.similarity) - step.model_points - step.offsets
