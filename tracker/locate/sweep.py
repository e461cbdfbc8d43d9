"""Spreads the search for new faces over frames, looking most often where the picture changed."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from tracker.arrays import Array, Image
from tracker.kernels.patch import sample_thumbnail
from tracker.locate.tiles import PHASES, box_side, plan_tiles, shifted, window_count
from tracker.locate.viola_jones import Tile, View

# Frames between scans of a tile that changed: for the first view, for the others, and at rest.
FIRST_VIEW_PERIOD, OTHER_VIEW_PERIOD, RESTING_PERIOD = 5, 15, 90
CHANGE_MAP_SIDE = 96  # cells along the longer side; the smallest face spans two or three
CHANGE_LEVEL = 14  # grey levels; above a webcam's noise


class Sweep:
    def __init__(self, width: int, height: int, views: tuple[View, ...]):
        self._tiles = plan_tiles(width, height, views)
        self._sides = np.array([box_side(tile) for tile in self._tiles])
        self._periods = np.array(
            [FIRST_VIEW_PERIOD if t.view == views[0] else OTHER_VIEW_PERIOD for t in self._tiles]
        )
        self._scanned_at = np.zeros(len(self._tiles), int)
        self._scans = np.zeros(len(self._tiles), int)
        self._scans_owed = np.full(len(self._tiles), len(PHASES))

        self._cell = max(width, height) / CHANGE_MAP_SIDE
        self._reference: Array | None = None
        bounds = np.array(
            [(t.x, t.y, t.columns * t.scale / 2, t.rows * t.scale / 2) for t in self._tiles]
        ).reshape(-1, 4)
        self._cells = np.hstack([bounds[:, :2] - bounds[:, 2:], bounds[:, :2] + bounds[:, 2:]]) / self._cell

    def restart(self) -> None:
        """Make every tile due, largest first."""
        self._scanned_at[:] = -RESTING_PERIOD * self._periods
        self._scans_owed[:] = len(PHASES)

    def due(
        self, frame: Image, index: int, least_side: float, held: Sequence[Array]
    ) -> Iterator[tuple[Tile, int]]:
        """The tiles to scan at frame `index`, most overdue first, with their costs.

        Stop whenever the budget is spent. Changes inside the `held` shapes don't count.
        """
        wanted = self._sides >= least_side
        if not wanted.any():
            return
        self._note_changes(frame, held)
        overdue = (
            (index - self._scanned_at)
            / np.where(self._scans_owed > 0, self._periods, RESTING_PERIOD)
            * wanted
        )
        for at in np.argsort(-overdue.round(1), kind="stable")[: np.count_nonzero(overdue >= 1)]:
            tile = shifted(self._tiles[at], self._scans[at])
            self._scanned_at[at] = index
            self._scans[at] += 1
            self._scans_owed[at] -= 1
            yield tile, window_count(tile)

    def _note_changes(self, frame: Image, held: Sequence[Array]) -> None:
        thumbnail = sample_thumbnail(frame, CHANGE_MAP_SIDE)
        if self._reference is None:
            self._reference = thumbnail
        changed = np.abs(thumbnail - self._reference) > CHANGE_LEVEL
        np.copyto(self._reference, thumbnail, where=changed)  # the rest keep adding up, as in a slow fade
        for points in held:
            left, top, width, height = cv2.boundingRect(points / np.float32(self._cell))
            changed[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = False
        counts = cv2.integral(changed.view(np.uint8))
        left, top, right, bottom = self._cells.clip(0, changed.shape[::-1] * 2).round().astype(int).T
        inside = counts[bottom, right] - counts[bottom, left] - counts[top, right] + counts[top, left]
        self._scans_owed[inside > 1] = len(PHASES)
