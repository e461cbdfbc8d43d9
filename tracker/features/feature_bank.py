"""The thesis's wealth of features: Haar styles and Sobel edges, in several sizes, around each point."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tracker.arrays import MAX_POINTS, Array, Image, Points
from tracker.errors import HaartrackError
from tracker.features.channels import CHANNELS, COLOURS, GRADIENTS, channel_layout, integrate_channels
from tracker.features.gradient_integral import MAX_PATCH_SIZE, MIN_PATCH_SIZE
from tracker.kernels.compiled import kernel
from tracker.kernels.vectors import larger, smaller

_STEP, _BAND, _FLAT = np.array([-1, -1, 1, 1]), np.array([-1, 1, 1, -1]), np.ones(4)
_MIDDLE = np.outer(_BAND > 0, _BAND > 0)
# Weights on a 4×4 grid of cells. Each gives the mean under its white cells less that under its black ones.
STYLES = {
    "box": np.outer(_FLAT, _FLAT) / 16,
    "edge-x": np.outer(_FLAT, _STEP) / 8,
    "edge-y": np.outer(_STEP, _FLAT) / 8,
    "line-x": np.outer(_FLAT, _BAND) / 8,
    "line-y": np.outer(_BAND, _FLAT) / 8,
    "centre-surround": _MIDDLE / 4 - ~_MIDDLE / 12,
    "diagonal": np.outer(_STEP, _STEP) / 8,
}
_MOST_CORNERS = 9
MAX_BANK_SIZE, MAX_SEARCH_PLACES = 20_000, 65
# Features are divided by the mean edge strength around their point plus this, against noise in flat regions.
CONTRAST_FLOOR = 2.0
# Bring each kind of channel's usual values to about 1, where the squashing to bytes resolves best.
GREY_GAIN, GRADIENT_GAIN, COLOUR_GAIN = 1.0, 6.0, 2.5


class Family(NamedTuple):
    channel: str
    style: str
    size: int  # patch pixels; a multiple of 4, or of 2 for a box


class _Tables(NamedTuple):
    """One row for each feature of the bank."""

    counts: Array  # of its corners
    corners: Array  # places in the flat integrals, from the point's
    weights: Array
    steps: Array  # between neighbouring pixels of its channel
    relative: Array  # whether it is divided by the contrast


@dataclass(frozen=True)
class FeatureBank:
    """Each family at each place; feature `f · len(places) + p` is family f at place p.

    Lengths are patch pixels. A feature of value v is the byte 128 + 127 v / (1 + |v|).
    """

    patch_size: int
    object_width: float
    families: tuple[tuple[str, str, int], ...]
    places: tuple[tuple[int, ...], ...]  # x and y, from the point
    # For each point, the only features that are computed. With none, every point gets the whole bank.
    selected: tuple[tuple[int, ...], ...] = ()
    # For a local search: each point's direction, and the distances along it at which all is read again.
    search_directions: tuple[tuple[float, ...], ...] = ()
    search_distances: tuple[float, ...] = (0.0,)

    kind: ClassVar[str] = "feature-bank"
    dtype: ClassVar[type] = np.uint8
    anchors: ClassVar[tuple[int, ...]] = ()

    def __post_init__(self) -> None:
        whole = [self.patch_size, *(size for _, _, size in self.families), *sum(self.places, ())]
        whole += [index for row in self.selected for index in row]
        sound = (
            0 < self.bank_size <= MAX_BANK_SIZE
            and all(type(number) is int for number in whole)
            and all(len(place) == 2 for place in (*self.places, *self.search_directions))
            and all(
                channel in CHANNELS
                and style in STYLES
                and size > 0
                and size % (2 if style == "box" else 4) == 0
                for channel, style, size in self.families
            )
            and max(2 * self.reach + 4, MIN_PATCH_SIZE) <= self.patch_size <= MAX_PATCH_SIZE
            and 1 <= self.object_width <= MAX_PATCH_SIZE
            and len(self.selected) <= MAX_POINTS
            and all(0 < len(row) <= self.bank_size for row in self.selected)
            and all(0 <= index < self.bank_size for row in self.selected for index in row)
            and 1 <= len(self.search_distances) <= MAX_SEARCH_PLACES
        )
        if not sound:
            raise HaartrackError("impossible feature bank")

    @property
    def bank_size(self) -> int:
        return len(self.families) * len(self.places)

    @cached_property
    def reach(self) -> int:
        """From a point to its farthest corner, along either axis."""
        return max(map(abs, sum(self.places, ()))) + max(size for _, _, size in self.families) // 2

    @property
    def count(self) -> int:
        """A point with fewer features than the others has zeros at the end of each search place's."""
        return len(self.search_distances) * self._selection.shape[1]

    @property
    def needs_colour(self) -> bool:
        return any(channel in self._layout for channel in COLOURS)

    def family_of(self, feature: int) -> Family:
        return Family(*self.families[feature // len(self.places)])

    def extract(self, frame: Image, similarity: Array, model_points: Points, out: Array) -> None:
        count = len(model_points)
        if {len(self.selected), len(self.search_directions)} - {0, count} or out.shape != (count, self.count):
            raise HaartrackError("the feature bank is for another number of points")
        width = float(self.object_width)
        integrals = integrate_channels(frame, similarity, self.patch_size, width, self._layout)
        positions = (model_points * np.float32(width))[:, None] + self._search_offsets
        read_bank(integrals, self.patch_size - 1, self.reach, positions, self._selection, *self._tables, out)

    @cached_property
    def _selection(self) -> Array:
        rows = self.selected or (tuple(range(self.bank_size)),)
        longest = max(map(len, rows))
        return np.array([row + (-1,) * (longest - len(row)) for row in rows], np.int32)

    @cached_property
    def _search_offsets(self) -> Array:
        directions = np.array(self.search_directions or [(0, 0)], np.float32)
        return directions[:, None] * np.array(self.search_distances, np.float32)[:, None]

    @cached_property
    def _layout(self) -> dict[str, tuple[int, int]]:
        used = np.unique(self._selection[self._selection >= 0])
        return channel_layout(frozenset(self.family_of(index).channel for index in used), self.patch_size)

    @cached_property
    def _tables(self) -> _Tables:
        shape, side = (len(self.families), len(self.places)), self.patch_size - 1
        counts, steps, relative = (np.zeros(shape, np.int32) for _ in range(3))
        corners, weights = (np.zeros((*shape, _MOST_CORNERS), dtype) for dtype in (np.int32, np.float32))
        places = np.array(self.places) @ (1, side)
        for row, (channel, style, size) in enumerate(self.families):
            if channel not in self._layout:
                continue
            start, step = self._layout[channel]
            grid = np.diff(np.diff(np.pad(STYLES[style], 1), axis=0), axis=1).round(12)
            ys, xs = np.nonzero(grid)
            gain = COLOUR_GAIN if channel in COLOURS else GRADIENT_GAIN if channel in GRADIENTS else GREY_GAIN
            counts[row], steps[row], relative[row] = len(xs), step, channel not in COLOURS
            corners[row, :, : len(xs)] = start + step * (
                places[:, None] + ((ys - 2) * side + xs - 2) * size // 4
            )
            weights[row, :, : len(xs)] = gain * grid[ys, xs] / (size / 4) ** 2
        return _Tables(*(a.reshape(-1, *a.shape[2:]) for a in (counts, corners, weights, steps, relative)))


@kernel
def read_bank(
    integrals: Array,
    side: int,
    reach: int,
    positions: Array,
    selection: Array,
    counts: Array,
    corners: Array,
    weights: Array,
    steps: Array,
    relative: Array,
    out: Array,
) -> None:
    """Fill `out` (N, S × F) at `positions` (N, S, 2), which count patch pixels from its centre.

    All corners lie whole pixels from their point, so one set of bilinear weights serves them all.
    """
    f32, u64 = np.float32, np.uint64
    centre, lowest, highest = f32((side - 1) / 2), f32(reach), f32(side - 1.01 - reach)
    width = selection.shape[1]
    for n in range(len(positions)):
        chosen = selection[n % len(selection)]
        for s in range(positions.shape[1]):
            x = smaller(larger(positions[n, s, 0] + centre, lowest), highest)
            y = smaller(larger(positions[n, s, 1] + centre, lowest), highest)
            pixel, across, down = int(y) * side + int(x), x - f32(int(x)), y - f32(int(y))
            w00, w01 = (f32(1) - across) * (f32(1) - down), across * (f32(1) - down)
            w10, w11 = (f32(1) - across) * down, across * down
            contrast = f32(0)
            for dy in (-1, 1):
                for dx in (-1, 1):
                    at = pixel + reach * (dy * side + dx)
                    upper = integrals[at] * w00 + integrals[at + 1] * w01
                    contrast += f32(dx * dy) * (
                        upper + integrals[at + side] * w10 + integrals[at + side + 1] * w11
                    )
            per_contrast = f32(1 / (larger(contrast, f32(0)) / (4 * reach * reach) + CONTRAST_FLOOR))
            for i in range(width):
                feature = chosen[i]
                if feature < 0:
                    out[n, s * width + i] = 0
                    continue
                # Unsigned indices spare the test for negative ones.
                right, below, value = u64(steps[feature]), u64(steps[feature] * side), f32(0)
                for corner in range(counts[feature]):
                    first = u64(pixel * steps[feature] + corners[feature, corner])
                    value += weights[feature, corner] * (
                        integrals[first] * w00
                        + integrals[first + right] * w01
                        + integrals[first + below] * w10
                        + integrals[first + below + right] * w11
                    )
                if relative[feature]:
                    value *= per_contrast
                out[n, s * width + i] = np.int32(f32(128.5) + f32(127) * value / (f32(1) + abs(value)))
