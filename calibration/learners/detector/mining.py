"""Pictures in which everything but the known objects is background, seen anew on each visit."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from calibration.examples.backgrounds import clutter, library_photos
from tracker.arrays import Array, Image
from tracker.features.cells import window_offsets
from tracker.locate.boxes import NO_BOXES, apart_from
from tracker.locate.cascade import surviving_windows
from tracker.locate.pyramid import Pyramid, build_pyramid
from tracker.model.detector import WINDOW_CELLS, Cascade
from tracker.source.photo import read_image

MAX_SIDE = 1400  # pixels: larger photos are shrunk, to bound the time for one
SMALLEST_OBJECTS = (26.0, 42.0)  # pixels: the range of widths that a visit's first level suits
ON_OBJECT = (0.45, 2.0)  # reach and ratio within which a hit is not background
# Chances for a visit: that it is to a drawn picture, with few photos and with many; and how it is seen.
DRAWN, DRAWN_AMONG_MANY, MANY = 0.5, 0.04, 500
TURNED, DARK, ENLARGED = 0.15, 0.1, 0.15
DRAWN_SIDE = 320


class Visit(NamedTuple):
    frame: Image
    pyramid: Pyramid
    quarter_turns: int
    objects: Array

    @property
    def offsets(self) -> Array:
        return window_offsets(self.pyramid.planes, WINDOW_CELLS, self.quarter_turns)

    def survivors(self, cascade: Cascade) -> Array:
        """The origins of the background windows that pass it."""
        origins = surviving_windows(cascade, self.pyramid, self.offsets)
        return origins[self.is_background(self.pyramid.boxes(origins, self.quarter_turns))]

    def is_background(self, boxes: Array) -> Array:
        return apart_from(boxes, self.objects, *ON_OBJECT)


@dataclass(frozen=True)
class Backdrops:
    photos: dict[Path, Array]  # the boxes of all the objects in each
    mirrors: bool

    def visits(self, count: int, rng: Generator) -> Iterator[Visit]:
        paths = list(self.photos)
        for index in np.resize(rng.permutation(len(paths)), count):
            if rng.random() < (DRAWN if len(paths) < MANY else DRAWN_AMONG_MANY):
                image, boxes = _drawn(rng), NO_BOXES
            else:
                image, boxes = self._varied(
                    read_image(paths[index], grey=True), self.photos[paths[index]], rng
                )
            if rng.random() < DARK:
                grain = rng.standard_normal(image.shape, np.float32) * np.float32(rng.uniform(0, 2))
                image = cv2.convertScaleAbs(image * np.float32(rng.uniform(0.08, 0.4)) + grain)
            frame = image[:, :, None]
            turns = int(rng.integers(1, 4)) if rng.random() < TURNED else 0
            yield Visit(frame, build_pyramid(frame, rng.uniform(*SMALLEST_OBJECTS), 2), turns, boxes)

    def _varied(self, image: Image, boxes: Array, rng: Generator) -> tuple[Image, Array]:
        scale, boxes = min(MAX_SIDE / max(image.shape), 1.0), boxes.copy()
        if scale == 1 and rng.random() < ENLARGED:  # soft, as video is
            scale, size = rng.uniform(1.3, 2), np.array(image.shape)
            top, left = rng.integers(size - size // scale + 1).tolist()
            image = image[top : top + int(size[0] / scale) + 1, left : left + int(size[1] / scale) + 1]
            boxes[:, 2:] -= left, top
        if scale != 1:
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            image, boxes = (
                cv2.resize(image, None, fx=scale, fy=scale, interpolation=method),
                boxes * np.float32(scale),
            )
        if self.mirrors and rng.random() < 0.5:
            image = cv2.flip(image, 1)
            boxes[:, 1], boxes[:, 2] = -boxes[:, 1], image.shape[1] - 1 - boxes[:, 2]
        return image, boxes


def _drawn(rng: Generator) -> Image:
    if rng.random() < 0.5:
        return clutter(DRAWN_SIDE, (), rng)
    photos = library_photos(False)
    photo = photos[rng.integers(len(photos))]
    matrix: Any = cv2.getRotationMatrix2D((DRAWN_SIDE / 2,) * 2, rng.uniform(0, 360), rng.uniform(0.5, 2))
    matrix[:, 2] += rng.uniform(0, 1000, 2)
    return cv2.warpAffine(photo, matrix, (DRAWN_SIDE,) * 2, borderMode=cv2.BORDER_REFLECT)
