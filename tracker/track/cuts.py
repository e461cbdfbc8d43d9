"""Notices when the picture becomes another: by a cut, a dissolve or a fade."""

from math import inf
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Image
from tracker.kernels.patch import sample_thumbnail
from tracker.track.change import PAST_COUNT, Window, compare, distance_in

THUMBNAIL_SIDE = 20  # few enough reads to cost microseconds on a frame that is not in the cache
FIRST_CHANGE = 16.0  # grey levels that stand in for recent change: a clip may begin in the middle of a pan
PAST_PERIOD_S = 0.11  # between the thumbnails in which a dissolve is looked for
BLANK = 2.0  # the deviation, in grey levels, of a picture that has faded out
SETTLING_S = 0.4  # for this long, what goes on changing is the rest of the dissolve or fade that began a shot
# A jump changes a window this many times as much as recent frames did. A hand or a jerk of the camera can.
JUMP_RATIO = 3.0
# It is surely a cut if it is so many times as much, in this share of the picture, or if calm follows it.
CUT_RATIO, WHOLE_PICTURE = 8.0, 0.75
CALM_S = 0.1  # longer than footage repeats a frame
UNRELATED = 0.55  # what a sure dissolve has changed. A slow pan over a smooth backdrop gives less


class Change(NamedTuple):
    frames_ago: int  # since the last frame that is known to have shown the earlier picture
    sure: bool
    gradual: bool = False


class _Jump(NamedTuple):
    before: int  # the frame
    window: Window
    distance: float
    after: Array  # the thumbnail
    judged_s: float  # when it is known whether calm followed


class CutDetector:
    """For frames of one size. Times must not go back."""

    def __init__(self, first: Image):
        self._previous, self._previous_index = sample_thumbnail(first, THUMBNAIL_SIDE), -1
        self._recent = np.full_like(self._previous, FIRST_CHANGE)
        self._past = np.empty((PAST_COUNT, *self._previous.shape), np.float32)
        self._past_indices: list[int] = []  # newest first, as those are
        self._blank, self.settled_s, self._kept_s = True, 0.0, -inf
        self._jump: _Jump | None = None

    def begin_shot(self, time_s: float) -> None:
        self.settled_s, self._past_indices, self._jump = time_s + SETTLING_S, [], None

    def look(self, frame: Image, index: int, time_s: float) -> Change | None:
        """Frames may be left out."""
        previous, before, indices = self._previous, self._previous_index, self._past_indices
        now, settled = sample_thumbnail(frame, THUMBNAIL_SIDE), time_s >= self.settled_s
        keep = settled and time_s - self._kept_s >= PAST_PERIOD_S
        contrast, window, ratio, start, dissolved = compare(
            now, previous, index - before, self._recent, self._past, len(indices), keep
        )
        if keep:
            self._past_indices, self._kept_s = [index, *indices[: PAST_COUNT - 1]], time_s
        was_blank, jump = self._blank, self._jump
        self._blank, self._previous, self._previous_index = contrast < BLANK, now, index
        if was_blank:  # the shot has yet to show anything
            self.begin_shot(time_s)
            return None
        if self._blank and settled:
            return Change(index - before, sure=True, gradual=True)
        if jump and time_s >= jump.judged_s:
            self._jump = None
            if JUMP_RATIO * distance_in(jump.window, jump.after, now) < jump.distance:
                return Change(index - jump.before, sure=True)
        if dissolved:
            return Change(index - indices[start], dissolved > UNRELATED, gradual=True)
        if ratio < JUMP_RATIO:
            return None
        self._jump = _Jump(before, window, distance_in(window, previous, now), now, time_s + CALM_S)
        top, bottom, left, right = window
        return Change(
            index - before, ratio > CUT_RATIO and (bottom - top) * (right - left) >= WHOLE_PICTURE * now.size
        )
