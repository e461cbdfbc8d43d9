"""Labelled images in memory, and their split by person."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from calibration.data.labels import Sample
from calibration.data.mesh import triangulate
from calibration.data.shapes import complete_shapes
from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.model.markup import Markup
from tracker.source.images import read_image

VALIDATION_SHARE = 0.08
# No feature patch is finer than this, so larger objects are shrunk to save memory.
MAX_OBJECT_WIDTH = 160
# Object widths kept on each side of its centre: the widest patch, displaced, stays inside.
CROP_REACH = 1.25
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Crop:
    image: Image
    half_image: Image  # half the size, for sampling small views without aliasing
    points: Points  # hidden points are filled in from the shape model
    labelled: Array  # (N,) bool: false for those
    triangles: Array
    person: str


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, spread from the first to the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


def person_of(sample: Sample) -> str:
    """Without a person id, the photo stands in. Faces cut from one photo (`name_1`, `name_2`) share it."""
    return sample.person or re.sub(r"((?<=\d{4})_\d)?(_mirror)?$", "", sample.image_path.stem)


def split_validation(
    samples: Sequence[Sample], share: float = VALIDATION_SHARE
) -> tuple[list[Sample], list[Sample]]:
    """(training, validation), with each person on one side. A single person's images are split by order."""
    people = sorted(
        {person_of(sample) for sample in samples}, key=lambda name: (zlib.crc32(name.encode()), name)
    )
    if len(people) == 1:
        count = max(1, round(share * len(samples)))
        return list(samples[:-count]), list(samples[-count:])
    held_out = set(people[: max(1, round(share * len(people)))])
    return (
        [sample for sample in samples if person_of(sample) not in held_out],
        [sample for sample in samples if person_of(sample) in held_out],
    )


def load_crops(samples: Sequence[Sample], markup: Markup, colour: bool = False) -> list[Crop]:
    for sample in samples:
        if len(sample.points) != markup.point_count:
            raise HaartrackError(
                f"{sample.image_path}: {len(sample.points)} points, but the markup has {markup.point_count}"
            )
    shapes = complete_shapes(np.array([sample.points for sample in samples]), markup)
    return [_crop(sample, shape, colour) for sample, shape in zip(samples, shapes, strict=True)]


def _crop(sample: Sample, points: Points, colour: bool) -> Crop:
    image = read_image(sample.image_path, grey=not colour)
    inside = ((points.mean(0) >= 0) & (points.mean(0) < image.shape[1::-1])).all()
    if not inside or np.linalg.matrix_rank(points - points.mean(0), 4.0) < 2:
        raise HaartrackError(f"{sample.image_path}: its points lie outside the image, or on one line")
    return crop_around(image, points, ~np.isnan(sample.points[:, 0]), person_of(sample))


def crop_around(image: Image, points: Points, labelled: Array, person: str) -> Crop:
    width = np.ptp(points, axis=0).max()
    left, top = np.maximum(points.mean(0) - CROP_REACH * width, 0).astype(int)
    right, bottom = np.maximum(points.mean(0) + CROP_REACH * width, 0).astype(int)
    image, points = image[top:bottom, left:right].copy(), points - [left, top]
    if width > MAX_OBJECT_WIDTH:
        scale = float(MAX_OBJECT_WIDTH / width)
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        points = (points + 0.5) * scale - 0.5
    points = points.astype(np.float32)
    return Crop(image, cv2.pyrDown(image), points, labelled, triangulate(points), person)


def split_crops(samples: Sequence[Sample], markup: Markup, colour: bool) -> tuple[list[Crop], list[Crop]]:
    training, validation = split_validation(samples)
    crops = load_crops(training + validation, markup, colour)
    return crops[: len(training)], crops[len(training) :]
