"""Where a video's picture has changed over its last few scans."""

from collections import deque

import cv2
import numpy as np

from tracker.arrays import Array, Image
from tracker.kernels.patch import sample_thumbnail

type Region = tuple[int, int, int, int]  # left, top, right and bottom, in pixels

# A cell has changed when it differs by this many grey levels, plus this share of its own: above most noise.
LEAST_CHANGE, RELATIVE_CHANGE = 4.0, 0.08
MAX_CELLS = 256  # along the longer side
MARGIN_CELLS = 2  # the rim of a face may be as grey as what it hid
GRID = 8  # regions end on this many parts of each side, so that the same few pyramids are planned


def whole_of(frame: Image) -> Region:
    return 0, 0, frame.shape[1], len(frame)


class Changes:
    def __init__(self, scans: int, cell_pixels: float):
        self._thumbnails = deque[Array](maxlen=scans)
        self._cell_pixels = cell_pixels

    def forget(self) -> None:
        """Count everything as changed, for as long as a change counts."""
        self._thumbnails.clear()

    def region(self, frame: Image) -> Region | None:
        """Around all that differs from any of the frames remembered. They keep one size between `forget`s."""
        height, width, _ = frame.shape
        cells = min(max(round(max(width, height) / self._cell_pixels), 1), MAX_CELLS)
        now, before = sample_thumbnail(frame, cells), list(self._thumbnails)
        self._thumbnails.append(now)
        if len(before) != self._thumbnails.maxlen:
            return whole_of(frame)
        changed = (np.abs(before - now) > LEAST_CHANGE + RELATIVE_CHANGE * now).any(0)
        x, y, across, down = cv2.boundingRect(changed.view(np.uint8))
        if not across:
            return None
        (left, right), (top, bottom) = _span(x, across, now.shape[1], width), _span(y, down, len(now), height)
        return left, top, right, bottom


def _span(first: int, count: int, cells: int, pixels: int) -> tuple[int, int]:
    start, end = (first - MARGIN_CELLS) * GRID // cells, -(-(first + count + MARGIN_CELLS) * GRID // cells)
    return max(start, 0) * pixels // GRID, min(end, GRID) * pixels // GRID
