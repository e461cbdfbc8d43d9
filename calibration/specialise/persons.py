"""Learns a person's own objective function, from a few labelled images or from a clip without labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import mode

import numpy as np

from calibration.data.crops import Crop, crop_around
from calibration.data.evenly import evenly
from calibration.data.shapes import mirrored
from calibration.examples.augment import Augmenter
from calibration.specialise.observations import SAME_PERSON, observe
from tracker.arrays import Image
from tracker.classify.selection import Selector, knows_view
from tracker.errors import HaartrackError
from tracker.fit.fitter import Fitter
from tracker.kernels.frames import checked_frame
from tracker.model.appearance import unit_vectors
from tracker.model.model import AUTO, GENERIC, Model
from tracker.model.profile import Profile
from tracker.model.stage import Stage
from tracker.track.tracker import Tracker

VIEWS = 600  # in all; they take under a second
MAX_IMAGES = 200
# The ridge penalty, and the number of images that the generic function counts as: all views of an image
# share the slips in its labels, so more views can't outvote it. The best on MUCT's validation people.
PERSON_SHRINKAGE, GENERIC_IMAGES = 400.0, 1.3
FRAME_PERIOD = 4  # neighbouring frames add little
CONFIDENT = 0.95
CLEAR_SHARE = 0.9  # of the points, that a frame must show; a tight framing cuts off a few


def learn_profile(model: Model, crops: Sequence[Crop], name: str, seed: int = 0) -> Profile:
    appearance = model.appearance
    if appearance is None:
        raise HaartrackError("this model can't tell people apart, so it takes no profiles")
    crops = evenly(crops, MAX_IMAGES)
    stage = _usual_function(model, crops)
    crops = [crop for crop in crops if knows_view(stage, crop.points)] or crops
    augmenter = Augmenter(crops, model.shape_model, model.markup, SAME_PERSON)
    seen = observe(stage, augmenter, crops, VIEWS // len(crops), np.random.default_rng(seed), appearance)[0]
    correction = seen.evidence().correction(PERSON_SHRINKAGE) * (len(crops) / (len(crops) + GENERIC_IMAGES))
    own = replace(stage, correction=correction if stage.correction is None else stage.correction + correction)
    return Profile(name, model.markup.name, own, appearance, unit_vectors(seen.features.mean(0)))


def _usual_function(model: Model, crops: Sequence[Crop]) -> Stage:
    """That of the group which most of the images fall in, unless it knows only one side."""
    selector, chosen = Selector(model, AUTO, ()), []
    for crop in crops:
        looks = {each: each.describe(np.atleast_3d(crop.image), crop.points) for each in selector.appearances}
        chosen.append(selector.choose(crop.points, looks, selector.default).stage)
    mean = mode(chosen).shape_model.mean
    one_sided = model.markup.mirror_pairs and not np.allclose(mean, mirrored(mean, model.markup), atol=0.01)
    return model.stages[-1] if one_sided else mode(chosen)


def model_labelled_crops(model: Model, frames: Iterable[tuple[Image, float]]) -> list[Crop]:
    """The confident, uncovered frames of the face that is the largest for longest, fitted as stills are."""
    tracker, fitter, stages = Tracker(model=model), Fitter(model), {GENERIC: model.stages[-1], **model.groups}
    by_id: dict[int, list[Crop]] = {}
    for index, (frame, timestamp_s) in enumerate(frames):
        for face in tracker.update(frame, timestamp_s):
            clear = face.confidence >= CONFIDENT and (face.point_confidence > 0.5).mean() >= CLEAR_SHARE
            if index % FRAME_PERIOD == 0 and clear:
                points = fitter.polish(checked_frame(frame), face.landmarks, stages[face.group]).points
                crop = crop_around(frame, points, np.ones(len(points), bool), str(face.id))
                by_id.setdefault(face.id, []).append(crop)
    return max(by_id.values(), key=len, default=[])
