"""What a few glances at a track's pixels tell: whether it is a photo, and which picture shows it best."""

import math
from collections.abc import Collection
from statistics import median

import cv2
import numpy as np

from tracker.arrays import Array
from tracker.face.crop import aligned_crop, jpeg
from tracker.face.face import Face
from tracker.source import Frame

_FIRST_GAP_S, _GAP_GROWTH = 0.4, 1.5  # an hour's track gets some twenty glances
_PATCH, _MARGIN = 64, 12  # within the margin there is only face, so a moving backdrop doesn't count
_WARP_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
_STILL_CHANGE = 0.006  # of 1 − correlation: between the tuning clips' calmest faces and their noisiest photos
_BETTER_THUMBNAIL = 1.05  # a new one costs a colour conversion, so it has to be clearly better
_FADE_S = 1.0  # a track's first pictures may be dark, or mixed with the shot before


class Glances:
    def __init__(self, timestamp_s: float, sizes: Collection[int]) -> None:
        self.due_s = self._first_s = timestamp_s
        self.thumbnails = dict.fromkeys(sizes, b"")
        self._gap_s, self._merit = _FIRST_GAP_S, -1.0
        self._patch: Array | None = None
        self.changes: list[float] = []

    def take(self, frame: Frame, face: Face) -> None:
        self.due_s, self._gap_s = frame.timestamp_s + self._gap_s, self._gap_s * _GAP_GROWTH
        patch = aligned_crop(frame.pixels, face, _PATCH)
        patch = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY) if patch.ndim == 3 else patch
        if self._patch is not None:
            self.changes.append(_change(self._patch, patch))
        self._patch = patch
        if self.thumbnails:
            self._portray(frame, face)

    @property
    def still(self) -> bool:
        return bool(self.changes) and median(self.changes) < _STILL_CHANGE

    def _portray(self, frame: Frame, face: Face) -> None:
        pose, settled = face.pose, min(1, (frame.timestamp_s - self._first_s) / _FADE_S)
        merit = face.confidence * (math.cos(pose.rx) * math.cos(pose.ry) if pose else 1) * (2 + settled)
        if merit > self._merit * _BETTER_THUMBNAIL or not all(self.thumbnails.values()):
            self._merit = merit
            for size in self.thumbnails:
                self.thumbnails[size] = jpeg(aligned_crop(frame.image, face, size), 80)


def _change(before: Array, after: Array) -> float:
    """What is left after the best flat warp, which is all that a camera or a hand can do to a photo."""
    before, after = (cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 1) for patch in (before, after))
    inside, warp = before[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN], np.float32([[1, 0, _MARGIN], [0, 1, _MARGIN]])
    try:
        return 1 - cv2.findTransformECC(inside, after, warp, cv2.MOTION_AFFINE, _WARP_STEPS, None, 1)[0]
    except cv2.error:  # they have nothing in common
        return 1.0
