"""Chains the stages, spending only as many steps as the objective's value asks for."""

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.fit.motion import carry_on
from tracker.fit.step import Step
from tracker.model.model import Model
from tracker.model.shape_model import to_image

# A step longer than this share of its learning radius began too far out to land well, so it is repeated.
SETTLED = 0.5
MAX_REPEATS = 3
# A regressor hedges, and leaves some of a displacement undone. In a video that is lag, so a tracking step
# goes this share further, and is repeated if it moved the shape more than this many RMS radii.
OVERSHOOT, OVERSHOOT_NOISE, CAUGHT_UP = 0.25, 0.01, 0.033
# A wide stage that is this unsure twice running has no object within reach.
HOPELESS = 0.02
# Starts (a, b, tx, ty in the model frame) whose results are averaged for a still.
_NUDGES = np.array([[1.03, 0.03, 0.01, 0], [0.97, -0.03, 0, 0.01], [1, 0, -0.01, -0.01]])


class Fitter:
    """After each call, `last` holds the confidence and the features of the result."""

    def __init__(self, model: Model):
        self.steps = [Step(stage, model.shape_model) for stage in model.stages]
        self.last = self.steps[-1]
        self._shape_model = model.shape_model

    def converge(
        self, frame: Image, start: Points, readout: Array | None = None, first_stage: int = 0
    ) -> Points:
        """From a rough start, through the chain."""
        for step in self.steps[first_stage:-1]:
            start = _settle(step, frame, start)
        return _settle(self.last, frame, start, readout)

    def try_converge(self, frame: Image, start: Points, readout: Array | None = None) -> Points | None:
        """As `converge`, but gives up early where there is no object."""
        for step in self.steps[:-1]:
            start = step.run(frame, start)
            confidence = step.confidence
            if confidence < HOPELESS or step.length > SETTLED * step.stage.learning_radius:
                start = step.run(frame, start)
                if max(confidence, step.confidence) < HOPELESS:
                    return None
        return _settle(self.last, frame, start, readout)

    def follow(self, frame: Image, start: Points, readout: Array | None = None) -> Points:
        """From the previous frame's fit: usually a single step."""
        points = start
        for _ in range(MAX_REPEATS):
            before, points = points, self.last.run(frame, points, readout)
            moved = carry_on(before, points, OVERSHOOT, OVERSHOOT_NOISE, points)
            if moved < CAUGHT_UP and self.last.length < SETTLED * self.last.stage.learning_radius:
                break
        return points

    def polish(self, frame: Image, points: Points, readout: Array | None = None) -> Points:
        """Average away the part of the error that depends on where the features happened to fall."""
        similarity, _, shape = self._shape_model.place(points)
        starts = [to_image(to_image(shape, nudge), similarity) for nudge in _NUDGES]
        return np.mean([self.last.run(frame, start, readout) for start in (*starts, points)], axis=0)


def _settle(step: Step, frame: Image, points: Points, readout: Array | None = None) -> Points:
    for _ in range(MAX_REPEATS):
        points = step.run(frame, points, readout)
        if step.length < SETTLED * step.stage.learning_radius:
            break
    return points
