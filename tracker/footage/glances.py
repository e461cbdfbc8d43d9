"""What a few glances at a track's pixels tell: whether it is a photo, and which picture shows it best."""

import math
from collections.abc import Collection

import cv2
import numpy as np

from tracker.arrays import Array
from tracker.face.crop import aligned_crop, jpeg
from tracker.face.face import Face
from tracker.source import Frame

_FIRST_GAP_S, _GAP_GROWTH = 0.4, 1.2  # a minute's track gets twenty glances, and an hour's forty
_PATCH, _MARGIN = 64, 12  # within the margin there is only face, so a moving backdrop doesn't count
_WARP_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
_SPOT = 7  # about an eye: life changes a face here and there, and noise a little everywhere
# On the tuning clips, these take about 4% of short tracks for photos, and miss 7% of noisy photos.
_STILL_CHANGE, _STILL_SHARE = 0.06, 0.75  # the other glances may meet a fade or a caption
_ENOUGH_GLANCES = 5  # anybody can hold still for a second, so fewer must agree more closely
_BETTER_THUMBNAIL = 1.05  # a new one costs a colour conversion, so it has to be clearly better
_FADE_S = 1.0  # a track's first pictures may be dark, or mixed with the shot before


class Glances:
    def __init__(self, timestamp_s: float, sizes: Collection[int]) -> None:
        self.due_s = self._first_s = timestamp_s
        self.thumbnails = dict.fromkeys(sizes, b"")
        self._gap_s, self._merit = _FIRST_GAP_S, -1.0
        self._patch: Array | None = None
        self._changes: list[float] = []

    def take(self, frame: Frame, face: Face) -> None:
        self.due_s, self._gap_s = frame.timestamp_s + self._gap_s, self._gap_s * _GAP_GROWTH
        patch = aligned_crop(frame.pixels, face, _PATCH)
        patch = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY) if patch.ndim == 3 else patch
        if self._patch is not None:
            self._changes.append(_change(self._patch, patch))
        self._patch = patch
        if self.thumbnails:
            self._portray(frame, face)

    @property
    def still(self) -> bool:
        limit = _STILL_CHANGE * min(1, len(self._changes) / _ENOUGH_GLANCES)
        return bool(self._changes and np.quantile(self._changes, _STILL_SHARE) < limit)

    def _portray(self, frame: Frame, face: Face) -> None:
        pose, settled = face.pose, min(1, (frame.timestamp_s - self._first_s) / _FADE_S)
        merit = face.confidence * (math.cos(pose.rx) * math.cos(pose.ry) if pose else 1) * (2 + settled)
        if merit > self._merit * _BETTER_THUMBNAIL or not all(self.thumbnails.values()):
            self._merit = merit
            for size in self.thumbnails:
                self.thumbnails[size] = jpeg(aligned_crop(frame.image, face, size), 80)


def _change(before: Array, after: Array) -> float:
    """The most that any spot differs after the best flat warp, which is all that a camera does to a photo.

    It is half the mean squared difference, in units of the patch's variance.
    """
    before, after = (cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 1) for patch in (before, after))
    inside, warp = before[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN], np.eye(2, 3, dtype=np.float32)
    warp[:, 2] = _MARGIN
    try:
        cv2.findTransformECC(inside, after, warp, cv2.MOTION_AFFINE, _WARP_STEPS, None, 1)  # type: ignore[call-overload]
    except cv2.error:  # they have nothing in common
        return 1.0
    moved = cv2.warpAffine(after, warp, inside.shape, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    first, second = ((patch - patch.mean()) / (patch.std() + 1e-6) for patch in (inside, moved))
    return float(cv2.blur((first - second) ** 2, (_SPOT, _SPOT)).max() / 2)
