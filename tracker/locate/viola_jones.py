"""A user's OpenCV cascade in place of the detector, and the upright boxes that such cascades give."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.fit.place import Place
from tracker.locate.changes import Region
from tracker.locate.pyramid import grey_of
from tracker.locate.scan import Care, Start

FRONTAL = str(Path(cv2.__file__).with_name("data") / "haarcascade_frontalface_alt2.xml")
# That cascade's box, measured on 300-W training images: its side over the labels' extent, and its
# centre's height above theirs, in sides.
BOX_SIDE, BOX_RISE = 1.16, 0.16
SCALE_STEP, LEAST_NEIGHBOURS = 1.15, 1  # loose, since the fit has the last word
SMALLEST_BOX = 0.8  # of a scan's width, as our own first level reaches

_per_thread = threading.local()  # an OpenCV cascade holds the image that it is scanning


class CascadeScan(NamedTuple):
    """As `Scan`, for upright objects."""

    path: str
    box_shape: Points
    region: Region
    width: float

    def starts(
        self, frame: Image, care: Care, taken: Sequence[Place], quarter_turns: int = 0, least_width: float = 0
    ) -> list[Start]:
        if quarter_turns:
            return []
        cascade, (left, top, right, bottom) = opencv_cascade(self.path), self.region
        window = np.array(cascade.getOriginalWindowSize())
        smallest = (window * SMALLEST_BOX * self.width / window.max()).astype(int).tolist()
        grey = grey_of(frame[top:bottom, left:right])
        boxes = np.array(
            cascade.detectMultiScale(grey, SCALE_STEP, LEAST_NEIGHBOURS, minSize=smallest)
        ).tolist()
        return [
            Start(box_similarity((left + x - 0.5, top + y - 0.5, width, height)), self.box_shape, None)
            for x, y, width, height in sorted(boxes)  # OpenCV's threads finish in any order
        ]


def opencv_cascade(path: str) -> Any:
    cascades = vars(_per_thread)
    if path not in cascades:
        if not Path(path).is_file():
            raise HaartrackError(f"{path}: no such cascade file")
        cascade = cv2.CascadeClassifier()
        with suppress(cv2.error):
            cascade.load(path)
        if cascade.empty():
            raise HaartrackError(f"{path}: not an OpenCV cascade")
        cascades[path] = cascade
    return cascades[path]


def box_around(points: Points, is_face: bool = True) -> tuple[float, float, float, float]:
    """(x, y, width, height) of the box that a detector, or for other objects a user, would give."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    if not is_face:
        return (*low.tolist(), *(high - low).tolist())
    side = float(BOX_SIDE * (high - low).mean())
    x, y = ((low + high) / 2).tolist()
    return x - side / 2, y - side * (0.5 + BOX_RISE), side, side


def box_similarity(box: tuple[float, float, float, float]) -> Array:
    """From the unit box to an upright (x, y, width, height)."""
    x, y, width, height = box
    if not np.isfinite(box).all() or min(width, height) <= 0:
        raise HaartrackError(f"a box is x, y, width, height, with a size above zero, not {box}")
    return np.array([max(width, height), 0, x + width / 2, y + height / 2])
