"""Photos of people who are told apart by name: a folder for each person, or labels with their ids."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.data.crops import Crop, crop_around, load_crops
from calibration.data.evenly import evenly
from calibration.data.labels import Sample, holds_labels, read_labels
from calibration.data.people import person_of
from tracker.arrays import Image, Points
from tracker.errors import HaartrackError
from tracker.fit.fitter import Fitter
from tracker.locate.viola_jones import box_similarity
from tracker.model.model import Model
from tracker.model.shape_model import to_image
from tracker.source.images import find_images, read_image
from tracker.track.tracker import Tracker

# A few famous people have hundreds of photos, and those with one teach only how strangers differ.
MOST_PHOTOS, MOST_SEEN_ONCE = 60, 3500
# The face's box in a portrait, as a share of the shorter side: with head and shoulders, and cropped.
FRAMINGS = (0.46, 0.95)
_UNLABELLED = np.empty((0, 2), np.float32)


def read_people(collections: Sequence[Sequence[Path]]) -> list[Sample]:
    """A name means one person in all the folders of a collection, and somebody else in another."""
    samples = []
    for number, paths in enumerate(collections):
        photos = defaultdict(list)
        for sample in (sample for path in paths for sample in _samples(path)):
            photos[f"{number}/{person_of(sample)}"].append(sample)
        once = [name for name in photos if len(photos[name]) == 1]
        for name in [name for name in photos if len(photos[name]) > 1] + (
            once and evenly(once, MOST_SEEN_ONCE)
        ):
            samples += [replace(sample, person=name) for sample in evenly(photos[name], MOST_PHOTOS)]
    return samples


def _samples(path: Path) -> list[Sample]:
    if not path.is_dir() or holds_labels(path):
        return read_labels(path)
    photos = [(photo, photo.relative_to(path).parts) for photo in find_images(path)]
    samples = [Sample(photo, _UNLABELLED, parts[0]) for photo, parts in photos if len(parts) > 1]
    if not samples:
        raise HaartrackError(f"{path}: expected a folder of photos for each person in it")
    return samples


def portrait_crops(model: Model, samples: Sequence[Sample]) -> Iterator[Crop]:
    """The model finds the points of unlabelled photos. Those in which it sees no face are left out."""
    if labelled := [sample for sample in samples if len(sample.points)]:
        yield from load_crops(labelled, model.markup, model.needs_colour)
    find = PortraitFinder(model)
    for sample in samples:
        if not len(sample.points):
            image = read_image(sample.image_path, grey=not model.needs_colour)
            if (points := find(np.atleast_3d(image))) is not None:
                yield crop_around(image, points, np.ones(len(points), bool), person_of(sample))


class PortraitFinder:
    """The points of the face in the middle of a photo, or else of its largest."""

    def __init__(self, model: Model):
        self._model, self._fitter, self._tracker = model, Fitter(model), Tracker(model=model)

    def __call__(self, frame: Image) -> Points | None:
        (height, width, _), model = frame.shape, self._model
        for share in FRAMINGS:
            side = share * min(height, width)
            box = box_similarity(((width - side) / 2, (height - side) / 2, side, side))
            fit = self._fitter.converge(frame, to_image(model.box_shape, box), model.stages[-1])
            if fit.holds_object(frame, model.found_logit):
                return fit.points
        return next((face.landmarks for face in self._tracker.fit(frame)), None)
