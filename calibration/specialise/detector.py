"""The detector as a part of a model."""

from dataclasses import replace
from functools import partial

import joblib

from calibration.learners.detector.learner import learn_detector
from calibration.specialise.context import Context
from tracker.model.detector import Detector
from tracker.model.model import Model


def add_detector(model: Model, context: Context) -> Model:
    """Faces get none without scenes: the shipped one is better than any that their crops could teach."""
    if model.markup.is_face and not context.scenes:
        return model
    sets, workshop = [each.samples for each in context.sets], context.workshop
    learn = partial(learn_detector, sets, model.markup, context.scenes, workshop.seed, workshop.report)
    paths = [sample.image_path for samples in sets for sample in samples]
    files = [path.stat() for path in paths + [scene.image_path for scene in context.scenes]]
    causes = joblib.hash((sets, context.scenes, [(file.st_size, file.st_mtime_ns) for file in files]))
    return replace(model, detector=workshop.kept(Detector, learn, model.markup, causes))
