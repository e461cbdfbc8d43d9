"""Learns a person's own objective function, from a few labelled images or from a clip without labels."""

from collections.abc import Iterable, Sequence

import numpy as np

from calibration.data.dataset import Crop, crop_around, evenly
from calibration.specialise.observations import observe
from tracker.arrays import Image
from tracker.errors import HaartrackError
from tracker.model.model import Model
from tracker.model.profile import Profile
from tracker.track.tracker import Tracker

VIEWS = 600  # in all; they take under a second
MAX_IMAGES = 200
# The ridge penalty, and the number of images that the generic function counts as: all views of an image
# share the slips in its labels, so more views can't outvote it. The best on MUCT's validation people.
PERSON_SHRINKAGE, GENERIC_IMAGES = 400.0, 1.3
FRAME_PERIOD = 4  # neighbouring frames add little
CONFIDENT = 0.95


def learn_profile(model: Model, crops: Sequence[Crop], name: str, seed: int = 0) -> Profile:
    if model.appearance is None:
        raise HaartrackError("this model can't tell people apart, so it takes no profiles")
    crops = evenly(crops, MAX_IMAGES)
    views = VIEWS // len(crops)
    displaced = observe(model, crops, views, np.random.default_rng(seed))[0]
    description = model.appearance.describe(displaced.features).mean(0)
    correction = displaced.evidence().correction(PERSON_SHRINKAGE) * (
        len(crops) / (len(crops) + GENERIC_IMAGES)
    )
    return Profile(name, model.digest, correction, description / np.linalg.norm(description))


def model_labelled_crops(model: Model, frames: Iterable[tuple[Image, float]]) -> list[Crop]:
    """The confident, uncovered fits of the face that is the largest for longest."""
    tracker = Tracker(model=model, group="generic")
    by_id: dict[int, list[Crop]] = {}
    for index, (frame, timestamp_s) in enumerate(frames):
        for face in tracker.update(frame, timestamp_s):
            if (
                index % FRAME_PERIOD == 0
                and face.confidence >= CONFIDENT
                and face.point_confidence.min() > 0.5
            ):
                labelled = np.ones(len(face.landmarks), bool)
                by_id.setdefault(face.id, []).append(
                    crop_around(frame, face.landmarks, labelled, str(face.id))
                )
    return max(by_id.values(), key=len, default=[])
