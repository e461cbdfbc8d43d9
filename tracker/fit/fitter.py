"""Chains the stages, spending only as many steps as the objective's value asks for."""

from tracker.arrays import Image, Points
from tracker.fit.fit import Fit
from tracker.fit.step import Step
from tracker.kernels.motion import carry_on
from tracker.model.model import Model
from tracker.model.stage import Stage

# A step longer than this share of its learning radius began too far out to land well, so it is repeated.
SETTLED = 0.5
MAX_REPEATS = 3
# A regressor hedges, and leaves some of a displacement undone. In a video that is lag, so a tracking step
# goes this share further, and is repeated if it moved the shape more than this many RMS radii.
OVERSHOOT, OVERSHOOT_NOISE, CAUGHT_UP = 0.25, 0.01, 0.033
HOPELESS_LOGIT = -5.9  # a wide stage that is this unsure twice running has no object within reach
REVIEWED_LOGITS = (0.0, 4.5)  # between these, a fit also gets a step of the review stage


class Fitter:
    """Each `narrow` stage takes the place of the model's last: it is that one, a group's or a person's."""

    def __init__(self, model: Model):
        self.steps = _Steps()
        self._wide, self._review = model.stages[:-1], model.review_stage

    def converge(self, frame: Image, start: Points, narrow: Stage, first_stage: int = 0) -> Fit:
        """From a rough start, through the chain. `first_stage` may count from the end."""
        for stage in (*self._wide, narrow)[first_stage:-1]:
            start = self._settle(stage, frame, start).points
        return self._reviewed(frame, self._settle(narrow, frame, start), narrow)

    def try_converge(self, frame: Image, start: Points, narrow: Stage) -> Fit | None:
        """As `converge`, but gives up early where there is no object."""
        for stage in self._wide:
            first = fit = self.steps[stage].run(frame, start)
            if first.logit < HOPELESS_LOGIT or first.length > SETTLED:
                fit = self.steps[stage].run(frame, first.points)
                if max(first.logit, fit.logit) < HOPELESS_LOGIT:
                    return None
            start = fit.points
        return self.converge(frame, start, narrow, first_stage=-1)

    def follow(self, frame: Image, start: Points, narrow: Stage) -> Fit:
        """From the previous frame's fit: usually a single step."""
        step = self.steps[narrow]
        for _ in range(MAX_REPEATS):
            fit = step.run(frame, start)
            moved = carry_on(start, fit.points, OVERSHOOT, OVERSHOOT_NOISE, fit.points)
            if moved < CAUGHT_UP and fit.length < SETTLED:
                break
            start = fit.points
        return self._reviewed(frame, fit, narrow)

    def polish(self, frame: Image, points: Points, narrow: Stage) -> Fit:
        """From a settled fit to a still's. A second round gains, and a third doesn't."""
        return self._run_both(frame, self._run_both(frame, points, narrow).points, narrow)

    def _reviewed(self, frame: Image, fit: Fit, narrow: Stage) -> Fit:
        """With a second opinion where the picture is hard."""
        hard = REVIEWED_LOGITS[0] < fit.logit < REVIEWED_LOGITS[1] and self._review
        return self._run_both(frame, fit.points, narrow) if hard else fit

    def _run_both(self, frame: Image, start: Points, narrow: Stage) -> Fit:
        """Two regressors err less together than either does, in the points and in the confidence."""
        if self._review is None:
            return self.steps[narrow].run(frame, start)
        own, second = (self.steps[stage].run(frame, start) for stage in (narrow.doubled, self._review))
        return own._replace(points=(own.points + second.points) / 2, logit=(own.logit + second.logit) / 2)

    def _settle(self, stage: Stage, frame: Image, start: Points) -> Fit:
        for _ in range(MAX_REPEATS):
            fit = self.steps[stage].run(frame, start)
            if fit.length < SETTLED:
                break
            start = fit.points
        return fit


class _Steps(dict[Stage, Step]):
    """Each is made when it is first needed, as a clip seldom needs every group's."""

    def __missing__(self, stage: Stage) -> Step:
        return self.setdefault(stage, Step(stage))
