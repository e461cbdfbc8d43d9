"""Each rule of the chain, on steps whose behaviour is known."""

from dataclasses import replace

import numpy as np
import pytest

from tracker import load_model
from tracker.fit.fit import Fit
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place

FRAME, WIDTH = np.zeros((400, 400, 1), np.uint8), 100
TRUTH = WIDTH * load_model().shape_model.mean + np.float32(200)


class Hedging:
    """A step that goes a `share` of the way to the truth plus its `bias`."""

    def __init__(self, stage, share=0.8, logit=8.0, bias=0.0):
        self.radius, self.share, self.logit, self.bias, self.runs = (
            stage.learning_radius,
            share,
            logit,
            bias,
            0,
        )

    def run(self, frame, start):
        self.runs += 1
        move = self.share * (TRUTH + np.float32(self.bias) - start)
        length = np.linalg.norm(move, axis=1).mean() / WIDTH / self.radius
        return Fit(start + move, Place(200, 200, WIDTH), self.logit, np.ones(68), length, np.zeros(1))


def chain(**behaviour):
    """The fitter, its narrow stage, and its steps from the widest to the review."""
    model = load_model()
    fitter = Fitter(model)
    fitter.steps.update({stage: Hedging(stage, **behaviour) for stage in model.all_stages})
    return fitter, model.stages[-1], list(fitter.steps.values())


def miss(fit):
    return np.abs(fit.points - TRUTH).max()


@pytest.mark.parametrize(("shift", "runs"), [(1, 1), (20, 2), (2000, 3)])
def test_a_long_step_is_repeated_but_not_for_ever(shift, runs):
    fitter, narrow, steps = chain()
    fitter.converge(FRAME, TRUTH + np.float32([shift, 0]), narrow)
    assert steps[0].runs == runs


def test_a_tracking_step_goes_past_where_its_regressor_hedges():
    fitter, narrow, steps = chain()
    assert miss(fitter.follow(FRAME, TRUTH + np.float32([1, 0]), narrow)) < 0.1 and steps[2].runs == 1


def test_noise_is_not_carried_further():
    fitter, narrow, _ = chain(share=1.0, bias=0.05)
    assert miss(fitter.follow(FRAME, TRUTH, narrow)) < 0.051


def test_a_tracking_step_that_moved_the_whole_shape_is_repeated():
    fitter, narrow, steps = chain(share=0.5)
    fitter.follow(FRAME, TRUTH + np.float32([4, 0]), narrow)
    assert steps[2].runs > 1


def test_a_hopeless_start_is_given_up_in_the_widest_stage():
    fitter, narrow, steps = chain(logit=-12.0)
    assert fitter.try_converge(FRAME, TRUTH, narrow) is None
    assert [step.runs for step in steps] == [2, 0, 0, 0]


@pytest.mark.parametrize(("logit", "reviews"), [(-9.0, 0), (1.5, 1), (9.0, 0)])
def test_only_a_fit_in_doubt_is_reviewed(logit, reviews):
    fitter, narrow, steps = chain(logit=logit)
    fitter.follow(FRAME, TRUTH, narrow)
    assert steps[3].runs == reviews


def test_polishing_averages_two_opinions_and_goes_on_converging():
    fitter, narrow, steps = chain()
    steps[2].bias, steps[3].bias, steps[3].logit = 1.0, -1.0, 4.0
    fit = fitter.polish(FRAME, TRUTH + np.float32(1), narrow)
    assert miss(fit) < 0.05 and fit.logit == 6.0


def test_polishing_keeps_all_of_a_persons_correction():
    fitter, narrow, _ = chain(share=1.0)
    own = replace(narrow, correction=np.ones_like(narrow.readout))
    fitter.steps[own.doubled] = Hedging(own, 1.0, bias=own.doubled.correction.mean())
    assert miss(fitter.polish(FRAME, TRUTH, own)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("place", "holds"), [((200, 200, 100), True), ((200, 200, 10), False), ((2, 200, 100), False)]
)
def test_a_speck_or_a_shape_mostly_outside_holds_nothing(place, holds):
    assert Fit(TRUTH, Place(*place), 9.0, None, 0.0, None).holds_object(FRAME, 0.0) == holds
