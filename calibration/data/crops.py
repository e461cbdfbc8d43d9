"""Each labelled object cut from its image, and kept in memory or in a scratch file."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from calibration.data.labels import Sample
from calibration.data.mesh import triangulate
from calibration.data.people import person_of
from calibration.data.shapes import complete_shapes
from calibration.progress import Report, no_report
from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.model.markup import Markup
from tracker.source.images import read_image

# No feature patch is finer than this, so larger objects are shrunk to save memory.
MAX_OBJECT_WIDTH = 160
# Object widths kept on each side of its centre: the widest patch, displaced, stays inside.
CROP_REACH = 1.25
# A picture of this many crops' area is mostly background, and is kept for that, this many pixels wide.
SCENE_AREAS, SCENE_SIDE = 4, 480
LEAST_INSIDE = 0.1  # of the points; with fewer in the picture, the labels belong to another


class Stored(NamedTuple):
    """Pixels in a scratch file. They take no memory, and cost nothing to send to a worker."""

    path: Path
    offset: int
    shape: tuple[int, ...]


def pixels_of(picture: Image | Stored) -> Image:
    if not isinstance(picture, Stored):
        return picture
    return np.fromfile(picture.path, np.uint8, prod(picture.shape), offset=picture.offset).reshape(
        picture.shape
    )


@dataclass(frozen=True, eq=False)
class Crop:
    picture: Image | Stored
    points: Points  # hidden points are filled in from the shape model
    labelled: Array  # (N,) bool: false for those
    visible: Array  # (N,) bool
    triangles: Array
    person: str
    checksum: int  # of its pixels
    scene: Image | Stored | None = None  # the whole picture, shrunk, where it holds much else
    weight: float = 1.0  # how often it is drawn
    scarcity: float = 1.0  # the chance that a view of it is warped into a slightly different object
    turn: float = 0.0  # radians, sideways

    @property
    def image(self) -> Image:
        return pixels_of(self.picture)


def load_crops(
    samples: Sequence[Sample],
    markup: Markup,
    colour: bool = False,
    scratch: Path | None = None,
    report: Report = no_report,
) -> list[Crop]:
    """With a `scratch` file, which is overwritten, the pixels stay there."""
    for sample in samples:
        if len(sample.points) != markup.point_count:
            raise HaartrackError(
                f"{sample.image_path}: {len(sample.points)} points, but the markup has {markup.point_count}"
            )
    shapes = complete_shapes(np.array([sample.points for sample in samples]), markup)
    keep = _appending_to(scratch) if scratch else np.asarray
    read = lru_cache(maxsize=1)(lambda path: read_image(path, grey=not colour))
    scene_of = lru_cache(maxsize=1)(
        lambda path: keep(_shrunk(read(path), SCENE_SIDE / max(read(path).shape)))
    )
    crops = []
    for sample, points in zip(samples, shapes, strict=True):
        image = read(sample.image_path)
        inside = ((points >= 0) & (points < image.shape[1::-1])).all(1).mean() >= LEAST_INSIDE
        if not inside or np.linalg.matrix_rank(points - points.mean(0), 4.0) < 2:
            raise HaartrackError(f"{sample.image_path}: its points lie outside the image, or on one line")
        roomy = prod(image.shape[:2]) > SCENE_AREAS * (2 * CROP_REACH * np.ptp(points, axis=0).max()) ** 2
        crop = crop_around(image, points, ~np.isnan(sample.points[:, 0]), person_of(sample))
        scene = scene_of(sample.image_path) if roomy else None
        crops.append(replace(crop, picture=keep(crop.image), scene=scene))
        report("reading images", len(crops) / len(samples))
    return crops


def crop_around(image: Image, points: Points, labelled: Array, person: str) -> Crop:
    width = np.ptp(points, axis=0).max()
    left, top = np.maximum(points.mean(0) - CROP_REACH * width, 0).astype(int)
    right, bottom = np.maximum(points.mean(0) + CROP_REACH * width, 0).astype(int)
    scale = min(float(MAX_OBJECT_WIDTH / width), 1.0)
    points = ((points - [left, top] + 0.5) * scale - 0.5).astype(np.float32)
    triangles = triangulate(points).astype(np.int16)
    picture = np.ascontiguousarray(_shrunk(image[top:bottom, left:right], scale))
    return Crop(picture, points, labelled, labelled, triangles, person, zlib.crc32(picture.data))


def _shrunk(image: Image, scale: float) -> Image:
    if scale >= 1:
        return image.copy()
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _appending_to(path: Path) -> Callable[[Image], Image | Stored]:
    path.write_bytes(b"")

    def keep(image: Image) -> Stored:
        with path.open("ab") as file:
            stored = Stored(path, file.tell(), image.shape)
            file.write(image.tobytes())
        return stored

    return keep
