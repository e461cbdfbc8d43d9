"""Runs Viola-Jones cascades on one scale of one part of a frame at a time."""

import threading
from contextlib import suppress
from math import cos, sin
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.kernels.patch import sample_patch
from tracker.locate.cascade import WINDOW_STRIDE, read_cascade

_CASCADES = Path(cv2.__file__).with_name("data")
FRONTAL = str(_CASCADES / "haarcascade_frontalface_alt2.xml")
PROFILE = str(_CASCADES / "haarcascade_profileface.xml")
# The frontal cascade's box, measured on 300-W training images: its side over the labels' extent, and
# its centre's height above theirs, in sides.
BOX_SIDE, BOX_RISE = 1.16, 0.16
# The same for the profile cascade's box: the frontal box's side and sideways shift, in its sides.
PROFILE_SIDE, PROFILE_SHIFT = 0.89, -0.1
# A window may fail this many of the last stages and still be tried, since the fit has the last word.
SPARED_STAGES = 4
# Grey levels of deviation under which a window is flat. OpenCV's 10 misses faces in dark rooms.
LEAST_CONTRAST = 4.0

_per_thread = threading.local()  # an OpenCV cascade holds the image that it is scanning


class View(NamedTuple):
    """One way of looking for the object."""

    cascade: str
    roll: float = 0.0  # radians, clockwise on screen
    mirrored: bool = False


class Tile(NamedTuple):
    """A rectangle of the frame, to be scanned at one scale."""

    view: View
    scale: float  # frame pixels for each cascade pixel
    x: float  # of its centre
    y: float
    columns: int  # cascade pixels
    rows: int


def window_size(cascade: str) -> tuple[int, int]:
    if cascade in (FRONTAL, PROFILE):
        return (read_cascade(cascade).window,) * 2
    return _opencv_cascade(cascade).getOriginalWindowSize()


def scan(frame: Image, tile: Tile) -> list[Array]:
    """For each hit, best first, the similarity from the unit box to the frame."""
    view = tile.view
    a, b = tile.scale * cos(view.roll), tile.scale * sin(view.roll)
    patch = sample_patch(frame, np.array([a, b, tile.x, tile.y], np.float32), tile.rows, tile.columns, 1.0)
    if view.mirrored:
        patch = np.ascontiguousarray(patch[:, ::-1])
    width, height = window_size(view.cascade)
    size, shift = (PROFILE_SIDE, PROFILE_SHIFT) if view.cascade == PROFILE else (1, 0)
    side, hits = size * max(width, height), []
    for left, top in _corners(patch, view.cascade):
        u, v = left + (width - tile.columns) / 2 + shift * width, top + (height - tile.rows) / 2
        u = -u if view.mirrored else u
        hits.append(np.array([a * side, b * side, tile.x + a * u - b * v, tile.y + b * u + a * v]))
    return hits


def _corners(patch: Array, path: str) -> list[list[int]]:
    if path not in (FRONTAL, PROFILE):  # a user's cascade may have features that only OpenCV knows
        window = window_size(path)
        boxes = _opencv_cascade(path).detectMultiScale(cv2.convertScaleAbs(patch), 2, 0, 0, window, window)
        return sorted(box[:2].tolist() for box in boxes)  # OpenCV's threads finish in any order
    cascade = read_cascade(path)
    depths = cascade.depths(patch, LEAST_CONTRAST)
    rows, columns = np.nonzero(depths >= len(cascade.stage_ends) - SPARED_STAGES)
    if not len(rows):
        return []
    order = np.argsort(-depths[rows, columns], kind="stable")
    return (np.column_stack([columns, rows])[order] * WINDOW_STRIDE).tolist()


def _opencv_cascade(path: str) -> Any:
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
