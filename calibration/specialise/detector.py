"""The detector as a part of a model."""

from dataclasses import replace

from calibration.learners.detector.learner import learn_detector
from calibration.specialise.context import Context
from tracker.model.model import Model


def add_detector(model: Model, context: Context) -> Model:
    """Faces get none without scenes: the shipped one is better than any that their crops could teach."""
    if model.markup.is_face and not context.scenes:
        return model
    sets, workshop = [each.samples for each in context.sets], context.workshop
    detector = learn_detector(sets, model.markup, context.scenes, workshop.seed, workshop.report)
    return replace(model, detector=detector)
