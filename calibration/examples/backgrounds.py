"""Pictures without the object, from which the confidence learns to say no."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.datasets import load_sample_images

from calibration.data.crops import Crop, pixels_of
from tracker.arrays import Image


def background(crop: Crop, side: int, rng: Generator) -> Image:
    """A (side, side) picture: a library photo, drawn clutter, or a part of `crop` that is not its object."""
    image = clutter(side, crop.image.shape[2:], rng) if rng.random() < 0.2 else _photo_part(crop, side, rng)
    if rng.random() < 0.25:  # symmetric things, such as bottles and animals, are the most like faces
        image[:, -(side // 2) :] = image[:, : side // 2][:, ::-1]
    return image


def _photo_part(crop: Crop, side: int, rng: Generator) -> Image:
    if crop.scene is not None and rng.random() < 0.8:
        image = pixels_of(crop.scene)  # turned over, as it may show objects that nobody labelled
        centre, reach, angle = (
            rng.uniform((0, 0), image.shape[1::-1]),
            rng.uniform(30, 250),
            rng.uniform(100, 260),
        )
    elif rng.random() < 0.2:
        photos = library_photos(crop.image.ndim == 3)
        image = photos[rng.integers(len(photos))]
        centre, reach = rng.uniform((0, 0), image.shape[1::-1]), rng.uniform(30, 250)
        angle = rng.uniform(0, 360)
    else:
        image, width = crop.image, np.ptp(crop.points, axis=0).max()
        centre, reach = rng.uniform((0, 0), image.shape[1::-1]), width * rng.uniform(0.3, 2.0)
        # Upright views may show a part of the object. Others are turned over, as they may show an
        # unlabelled one whole.
        upright = reach < 0.9 * width and np.linalg.norm(centre - crop.points.mean(0)) < 0.8 * width
        angle = rng.normal(0, 15) if upright else rng.uniform(100, 260)
    matrix: Any = cv2.getRotationMatrix2D(tuple(centre.tolist()), float(angle), float(side / reach))
    matrix[:, 2] += side / 2 - centre
    return cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)


@cache
def library_photos(colour: bool) -> list[Image]:
    conversion = cv2.COLOR_RGB2BGR if colour else cv2.COLOR_RGB2GRAY
    return [cv2.cvtColor(photo, conversion) for photo in load_sample_images().images]


def clutter(side: int, channels: tuple[int, ...], rng: Generator) -> Image:
    """Blobs, bars and lettering, as in captions, logos and man-made things."""
    cells = int(rng.integers(1, 24))
    image = cv2.resize(rng.integers(0, 256, (cells, cells, *channels), np.uint8), (side, side))
    for _ in range(rng.integers(0, 14)):
        x, y, first, second = rng.integers(0, side, 4).tolist()
        colour, kind = rng.integers(0, 256, 3).tolist(), rng.integers(3)
        if kind == 0:
            cv2.ellipse(image, ((x, y), (first / 2, second / 2), float(rng.uniform(0, 180))), colour, -1)
        elif kind == 1:
            cv2.rectangle(image, (x, y), (first, second), colour, int(rng.choice([-1, 1, 3])))
        else:
            text = "".join(map(chr, rng.integers(48, 123, 8)))
            cv2.putText(
                image, text, (x - side // 2, y), cv2.FONT_HERSHEY_SIMPLEX, 0.3 + first / 120, colour, 2
            )
    return cv2.flip(image, 1) if rng.random() < 0.3 else image
