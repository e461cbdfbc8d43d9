"""Removes the bias that a narrow stage leaves where fits settle. It adds up over a video."""

from dataclasses import replace

import numpy as np

from calibration.learners.workshop import Lesson
from calibration.specialise.observations import observe_some
from tracker.model.stage import Stage

SHRINKAGE = 1000.0  # the ridge penalty: it takes a few hundred views to move a readout far


def without_bias(stage: Stage, lesson: Lesson, seed: int) -> Stage:
    """The stage with a corrected readout, if the validation people gain."""
    settled = observe_some(stage, lesson.training.augmenter, np.random.default_rng(seed))[1]
    corrected = replace(stage, readout=stage.readout + settled.evidence().correction(SHRINKAGE))
    return min((stage, corrected), key=lambda candidate: validation_error(candidate, lesson, seed))


def validation_error(stage: Stage, lesson: Lesson, seed: int) -> float:
    return float(
        observe_some(stage, lesson.validation.augmenter, np.random.default_rng(seed))[1].errors().mean()
    )
