"""Picks one person's faces from labels or photos, so that a profile never blends two people."""

from pathlib import Path

import numpy as np

from calibration.data.crops import Crop, load_crops
from calibration.data.evenly import evenly
from calibration.data.labels import Sample, read_labels
from calibration.data.people import named_person, usual_person
from calibration.specialise.persons import CONFIDENT, MAX_IMAGES
from tracker.errors import HaartrackError
from tracker.model.model import Model
from tracker.source.images import find_images, read_image
from tracker.track.tracker import Tracker

_FACES_IN_A_PHOTO = 8  # the largest; a face in a crowd teaches little


def labelled_crops(model: Model, path: Path, name: str | None) -> tuple[list[Crop], int]:
    """With the number of faces that were left out for their looks. The labels' ids are believed."""
    samples = evenly(named_person(read_labels(path), name, path), MAX_IMAGES)
    if samples[0].person and len({sample.image_path for sample in samples}) == len(samples):
        return load_crops(samples, model.markup, model.needs_colour), 0
    return _usual_crops(model, samples, path)


def photo_crops(model: Model, folder: Path, name: str | None) -> tuple[list[Crop], int]:
    """The same for the model's confident fits. A folder `name`, at any depth, holds the person's photos."""
    photos = [Sample(path, np.empty((0, 2), np.float32)) for path in find_images(folder)]
    tracker, samples = Tracker(model=model, max_faces=_FACES_IN_A_PHOTO), []
    for photo in evenly(named_person(photos, name, folder), MAX_IMAGES) if photos else ():
        faces = tracker.fit(read_image(photo.image_path, grey=not model.needs_colour))
        samples += [
            Sample(photo.image_path, face.landmarks) for face in faces if face.confidence >= CONFIDENT
        ]
    if not samples:
        raise HaartrackError(f"{folder}: no labels, and no photo with a face clearly in view")
    return _usual_crops(model, samples, folder)


def _usual_crops(model: Model, samples: list[Sample], origin: Path) -> tuple[list[Crop], int]:
    crops = load_crops(samples, model.markup, model.needs_colour)
    if model.appearance is None:  # it takes no profiles, as `learn_profile` says
        return crops, 0
    descriptions = np.array([model.appearance.describe(np.atleast_3d(c.image), c.points) for c in crops])
    rows = usual_person(samples, descriptions, model.appearance.same.in_place, origin)
    return [crops[row] for row in rows], len(crops) - len(rows)
