"""Small grey crops around boxes, and random views of them as the detector's stages would read them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tracker.arrays import Array, Image
from tracker.features.cells import blank_tiles, read_tiles, sample_tile
from tracker.kernels.compiled import kernel
from tracker.kernels.patch import sample_patch
from tracker.locate.boxes import corrected

SIDE, OBJECT = 104, 46.0  # pixels across a crop, and across the box in it
_CENTRE = (SIDE - 1) / 2
# Chances for a view. Backgrounds get the same, so that no treatment says "object".
COVERED, BLURRED, DARK, NOISY, SIDE_LIT, CUT_OFF = 0.14, 0.15, 0.08, 0.2, 0.2, 0.06
REFILLED = 0.55  # that another picture, and not the repeated border, lies beyond the photo's edge
MOVED = 0.12  # that it begins nearer, soon after the box
_NOISE = np.random.default_rng(0).standard_normal(1 << 16, np.float32)


class Sight(NamedTuple):
    """What a stage sees."""

    cells: int
    object_width: float


class Crops:
    """Upright in their photos; a box may be turned in its crop."""

    def __init__(self, capacity: int):
        self.pictures = np.empty((capacity, SIDE, SIDE, 1), np.uint8)
        self.boxes = np.empty((capacity, 4), np.float32)
        self.edges = np.empty((capacity, 4), np.float32)  # the photo's left, top, right and bottom
        self.count = 0

    def put(self, slot: int, frame: Image, box: Array) -> None:
        a, b, x, y = box.tolist()
        width = np.hypot(a, b)
        upright, scale = np.array([width, 0, x, y], np.float32), OBJECT / width
        self.pictures[slot, :, :, 0] = sample_patch(frame, upright, SIDE, SIDE, OBJECT) + 0.5
        self.boxes[slot] = a * scale, b * scale, _CENTRE, _CENTRE
        self.edges[slot] = np.array([-x, -y, frame.shape[1] - x, frame.shape[0] - y]) * scale
        self.count = max(self.count, slot + 1)

    def add(self, frame: Image, boxes: Array) -> None:
        for box in boxes:
            self.put(self.count, frame, box)

    def view(
        self, indices: Array, corrections: Array, mirrored: Array, sight: Sight, fill: Crops, rng: Generator
    ) -> Array:
        """Features of views that the `corrections` would bring onto the boxes. `fill` has backgrounds."""
        count, wanted = len(indices), corrections.astype(np.float32)
        wanted[mirrored] *= np.array([-1, 1, 1, -1], np.float32)
        views = corrected(self.boxes[indices], wanted * np.array([0, 0, -1, -1], np.float32))
        views = corrected(views, wanted * np.array([-1, -1, 0, 0], np.float32))

        near = OBJECT * rng.uniform(0.5, 0.9, (count, 4))
        reach = np.where(rng.random((count, 1)) < REFILLED, np.abs(self.edges[indices]), SIDE)
        reach = np.where(rng.random((count, 1)) < MOVED, np.minimum(reach, near), reach).astype(np.float32)
        fills = rng.integers(fill.count, size=count)
        tiles = blank_tiles(count, sight.cells)
        _render(
            self.pictures, indices, views, mirrored, reach, fill.pictures, fills, *sight, rng, _NOISE, tiles
        )
        return read_tiles(tiles)


@kernel
def _render(
    pictures: Array,
    indices: Array,
    views: Array,
    mirrored: Array,
    reach: Array,
    backgrounds: Array,
    fills: Array,
    cells: int,
    width: float,
    rng: Generator,
    noise: Array,
    tiles: Array,
) -> None:
    for n in range(len(indices)):
        patch = sample_tile(pictures[indices[n]], views[n], cells, width)
        covered = rng.random() < COVERED
        if covered or reach[n].min() < _CENTRE:
            size = OBJECT * rng.uniform(0.1, 1.0)
            turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else 0.0
            box = np.array([size * np.cos(turn), size * np.sin(turn), _CENTRE, _CENTRE], np.float32)
            other = sample_tile(backgrounds[fills[n]], box, cells, width)
            other += np.float32(
                (patch.mean() - other.mean()) * rng.uniform(0.5, 1)
            )  # or its rim would be a cue
            _refill(patch, other, views[n], width, reach[n], rng.uniform(2, 12))
            if covered:
                _cover(patch, other, width, rng)
        if rng.random() < BLURRED:
            _blur(patch, rng.uniform(0.1, 0.33))
        _expose(patch, width, rng, noise)
        side = len(patch)
        first, last = np.zeros(2, np.intp), np.full(2, side - 1)
        if rng.random() < CUT_OFF:  # by the frame's edge, beyond which its border repeats
            kept, axis = min(int(side / 2 + width * rng.uniform(0.2, 0.7)), side - 1), int(rng.random() < 0.6)
            first[axis], last[axis] = (0, kept) if rng.random() < 0.5 else (side - 1 - kept, side - 1)
        for y in range(side):
            row = patch[min(max(y, first[0]), last[0])]
            for x in range(side):
                column = side - 1 - x if mirrored[n] else x
                tiles[n, y, x] = np.int32(row[np.uintp(min(max(column, first[1]), last[1]))])


@kernel
def _refill(patch: Array, other: Array, view: Array, width: float, reach: Array, feather: float) -> None:
    """Fade into the `other` picture beyond the `reach` to the crop's left, top, right and bottom."""
    f32 = np.float32
    a, b, middle, per_pixel = (
        f32(view[0] / width),
        f32(view[1] / width),
        f32((len(patch) - 1) / 2),
        f32(1 / feather),
    )
    left, top, right, bottom = reach[0], reach[1], reach[2], reach[3]
    across, down = f32(view[2] - _CENTRE), f32(view[3] - _CENTRE)
    for y in range(len(patch)):
        for x in range(len(patch)):
            u = across + a * (f32(x) - middle) - b * (f32(y) - middle)
            v = down + b * (f32(x) - middle) + a * (f32(y) - middle)
            beyond = max(max(-u - left, u - right), max(-v - top, v - bottom))
            patch[y, x] += min(max(beyond * per_pixel, f32(0)), f32(1)) * (other[y, x] - patch[y, x])


@kernel
def _cover(patch: Array, other: Array, width: float, rng: Generator) -> None:
    """An oval of the `other` picture, as a hand, a microphone or a neighbour's head would be."""
    f32 = np.float32
    angle, away, middle = rng.uniform(0, 2 * np.pi), rng.uniform(0.25, 0.7), (len(patch) - 1) / 2
    cosine, sine = f32(np.cos(angle)), f32(np.sin(angle))
    centre_x, centre_y = f32(middle + width * away * cosine), f32(middle + width * away * sine)
    per_deep, per_long = (
        f32(1 / (width * away * rng.uniform(0.4, 1.0))),
        f32(1 / (width * rng.uniform(0.15, 0.7))),
    )
    for y in range(len(patch)):
        for x in range(len(patch)):
            dx, dy = f32(x) - centre_x, f32(y) - centre_y
            u, v = (dx * cosine + dy * sine) * per_deep, (dy * cosine - dx * sine) * per_long
            share = min(max(f32(4) * (f32(1) - u * u - v * v), f32(0)), f32(1))
            patch[y, x] += share * (other[y, x] - patch[y, x])


@kernel
def _blur(patch: Array, share: float) -> None:
    flat, outer, inner = patch.reshape(-1), np.float32(share), np.float32(1 - 2 * share)
    for step in (1, len(patch)):
        old = flat.copy()
        before, here, after, new = old[: -2 * step], old[step:], old[2 * step :], flat[step:]
        for i in range(len(before)):
            new[i] = inner * here[i] + outer * (before[i] + after[i])


@kernel
def _expose(patch: Array, width: float, rng: Generator, noise: Array) -> None:
    """A tone curve, light from one side, and noise."""
    f32 = np.float32
    gain = f32(rng.uniform(0.08, 0.4) if rng.random() < DARK else rng.uniform(0.7, 1.2))
    bend, middle = f32(rng.uniform(-0.8, 0.8) / 255), f32((len(patch) - 1) / 2)
    grain = f32(np.sqrt(gain) * rng.uniform(0, 4) if rng.random() < NOISY else 0.0)
    angle, slope = rng.normal(0, 0.6) + np.pi * (rng.random() < 0.5), rng.uniform(0.5, 4) / width
    across, down = f32(slope * np.cos(angle)), f32(slope * np.sin(angle))
    shade = f32(rng.uniform(0.15, 0.8) if rng.random() < SIDE_LIT else 1.0)
    lit = f32(rng.uniform(0.4, 1.0))
    for y in range(len(patch)):
        grains = noise[int(rng.random() * (len(noise) - len(patch))) :]
        for x in range(len(patch)):
            light = min(max(lit + across * (f32(x) - middle) + down * (f32(y) - middle), shade), f32(1))
            value = patch[y, x] * (f32(1) + bend * (f32(255) - patch[y, x])) * gain * light
            patch[y, x] = min(max(value + grain * grains[x] + f32(0.5), f32(0)), f32(255))
