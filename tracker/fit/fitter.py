"""Chains the stages, spending only as many steps as the objective's value asks for."""

from tracker.arrays import Array, Image, Points
from tracker.fit.step import Step
from tracker.kernels.motion import carry_on
from tracker.model.model import Model

# A step longer than this share of its learning radius began too far out to land well, so it is repeated.
SETTLED = 0.5
MAX_REPEATS = 3
# A regressor hedges, and leaves some of a displacement undone. In a video that is lag, so a tracking step
# goes this share further, and is repeated if it moved the shape more than this many RMS radii.
OVERSHOOT, OVERSHOOT_NOISE, CAUGHT_UP = 0.25, 0.01, 0.033
# A wide stage that is this unsure twice running has no object within reach.
HOPELESS = 0.02
# Between these log odds, counted from a found object's, a fit also gets a step of the review stage.
REVIEWED_LOGITS = (-3.0, 1.5)
POLISHING_ROUNDS = 2  # more gain nothing on the validation people


class Fitter:
    """After each call, `last` holds the confidence and the features of the result."""

    def __init__(self, model: Model):
        self.steps = [Step(stage, model.shape_model) for stage in model.stages]
        self.last = self.steps[-1]
        self._review = Step(model.review_stage, model.shape_model) if model.review_stage else None
        self.all_steps = [*self.steps, self._review] if self._review else self.steps
        self._least_reviewed, self._most_reviewed = (model.found_logit + odds for odds in REVIEWED_LOGITS)

    def converge(self, frame: Image, start: Points, readout: Array, first_stage: int = 0) -> Points:
        """From a rough start, through the chain."""
        for step in self.steps[first_stage:-1]:
            start = _settle(step, frame, start)
        return self._reviewed(frame, _settle(self.last, frame, start, readout), readout)

    def try_converge(self, frame: Image, start: Points, readout: Array) -> Points | None:
        """As `converge`, but gives up early where there is no object."""
        for step in self.steps[:-1]:
            start = step.run(frame, start)
            confidence = step.confidence
            if confidence < HOPELESS or step.length > SETTLED * step.stage.learning_radius:
                start = step.run(frame, start)
                if max(confidence, step.confidence) < HOPELESS:
                    return None
        return self._reviewed(frame, _settle(self.last, frame, start, readout), readout)

    def follow(self, frame: Image, start: Points, readout: Array) -> Points:
        """From the previous frame's fit: usually a single step."""
        points, step = start, self.last
        for _ in range(MAX_REPEATS):
            before, points = points, step.run(frame, points, readout)
            moved = carry_on(before, points, OVERSHOOT, OVERSHOOT_NOISE, points)
            if moved < CAUGHT_UP and step.length < SETTLED * step.stage.learning_radius:
                break
        return self._reviewed(frame, points, readout)

    def polish(self, frame: Image, points: Points, readout: Array) -> Points:
        """From a settled fit to a still's."""
        for _ in range(POLISHING_ROUNDS):
            points = self._run_both(frame, points, readout)
        return points

    def _reviewed(self, frame: Image, points: Points, readout: Array) -> Points:
        """The last stage's fit, with a second opinion where the picture is hard."""
        hard = self._least_reviewed < self.last.logit < self._most_reviewed and self._review
        return self._run_both(frame, points, readout) if hard else points

    def _run_both(self, frame: Image, start: Points, readout: Array) -> Points:
        """Two regressors err less together than either does, in the points and in the confidence."""
        last, review = self.last, self._review
        if review is None:
            return last.run(frame, start, readout)
        # Doubled, so that the mean holds all of a specialist's correction.
        points = (review.run(frame, start) + last.run(frame, start, 2 * readout - last.stage.readout)) / 2
        last.logit = (last.logit + review.logit) / 2
        return points


def _settle(step: Step, frame: Image, points: Points, readout: Array | None = None) -> Points:
    for _ in range(MAX_REPEATS):
        points = step.run(frame, points, readout)
        if step.length < SETTLED * step.stage.learning_radius:
            break
    return points
