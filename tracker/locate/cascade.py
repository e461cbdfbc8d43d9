"""Runs the rejection cascade on 64 neighbouring windows at once."""

from typing import Any

import numpy as np

from tracker.arrays import Array
from tracker.kernels.compiled import kernel
from tracker.kernels.integer_vectors import (
    BYTE_LANES,
    bytes_of,
    choose,
    exceeds,
    flag_bits,
    load_bytes,
    lowest_bit,
    totals_of,
    widen,
)
from tracker.locate.pyramid import Pyramid
from tracker.model.detector import STAGE_TREES, Cascade


def surviving_windows(
    cascade: Cascade, pyramid: Pyramid, offsets: Array, first_level: int = 0, strictness: float = 0.0
) -> Array:
    """Their origins. `strictness` raises the floors, by that much more with each stage."""
    trees = cascade.features, cascade.thresholds, cascade.leaves, cascade.floors
    return _scan(pyramid.planes, pyramid.layout.levels, first_level, float(strictness), offsets, *trees)


@kernel
def _scan(
    planes: Array,
    levels: Array,
    first_level: int,
    strictness: float,
    offsets: Array,
    features: Array,
    thresholds: Array,
    leaves: Array,
    floors: Array,
) -> Array:
    origins, count = np.empty(len(levels), np.intp), 0
    places = offsets[features.reshape(-1)].reshape(features.shape)
    raised = (floors + strictness * np.arange(1, len(floors) + 1)).astype(np.int16)
    start = stage = tree = 0

    def split(node: int, low: Any, high: Any) -> Any:
        values = load_bytes(planes, start + places[stage, tree, node])
        return choose(exceeds(values, bytes_of(thresholds[stage, tree, node])), high, low)

    def last_split(node: int) -> Any:
        low, high = leaves[stage, tree, 2 * node - 6], leaves[stage, tree, 2 * node - 5]
        return split(node, bytes_of(low), bytes_of(high))

    for start in range(0, len(levels), BYTE_LANES):
        alive = flag_bits(exceeds(load_bytes(levels, start), bytes_of(first_level)))
        total = totals_of(0)
        for stage in range(len(floors)):
            if not alive:
                break
            gain = bytes_of(0)
            for tree in range(STAGE_TREES):  # noqa: B007 (the splits read it)
                low, high = split(1, last_split(3), last_split(4)), split(2, last_split(5), last_split(6))
                gain = gain + split(0, low, high)
            total = total + widen(gain)
            alive &= flag_bits(exceeds(total, totals_of(raised[stage])))
        while alive:
            origins[count] = start + lowest_bit(alive)
            alive &= alive - np.uint64(1)
            count += 1
    return origins[:count].copy()
