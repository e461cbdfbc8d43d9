"""Adapts the objective function to the face on screen, from its own confident frames."""

import numpy as np

from tracker.arrays import Array
from tracker.features.kinds import anchor_points
from tracker.fit.correction import Evidence
from tracker.fit.step import Step

CONFIDENT = 0.95
# A frame teaches only if no point's log odds of being visible are lower, so occluders aren't learned.
CLEARLY_VISIBLE = 0.5
LESSON_FRAMES = 8  # examples between updates of the readout
# Learning stops here, so the function can't drift, and the cost ends.
MAX_LESSONS = 16
SHRINKAGE = 100.0  # the ridge penalty that did best on the tuning videos
COVERS, HIDDEN_RADIUS = 3, 0.35  # for each frame; in object widths


class Adaptation:
    """Each confident frame is regressed again with a part of the face hidden. A correction learns to
    give the clean offsets even so, and to leave clean frames alone."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._examples: list[tuple[Array, Array]] = []
        self._evidence: Evidence | None = None
        self._lessons = 0

    def learn(self, step: Step, base: Array) -> Array | None:
        """Call after `step` fitted a frame; its arrays are overwritten. May return a new readout."""
        if (
            self._lessons == MAX_LESSONS
            or step.confidence < CONFIDENT
            or step.logits[1:].min() < CLEARLY_VISIBLE
        ):
            return None
        rng, features = self._rng, step.features.copy()
        points = step.model_points[anchor_points(step.stage.features, len(step.model_points))]
        # Targets come from the unadapted function, so that the correction can't feed on itself.
        clean = (step.embedding @ base).reshape(-1, 2)
        self._examples += [(step.embedding.copy(), np.zeros_like(clean))] * COVERS
        for centre in rng.choice(points, COVERS):
            hidden = np.linalg.norm(points - centre, axis=1) < HIDDEN_RADIUS
            step.features[:] = features
            step.features[hidden] = rng.permutation(rng.choice(features, hidden.sum()), axis=1)
            step.regress(base)
            self._examples.append((step.embedding.copy(), clean - step.offsets))
        if len(self._examples) < 2 * COVERS * LESSON_FRAMES:
            return None
        lesson = Evidence.of(*map(np.array, zip(*self._examples, strict=True)))
        self._evidence = self._evidence + lesson if self._evidence else lesson
        self._examples.clear()
        self._lessons += 1
        return base + self._evidence.correction(SHRINKAGE)
