from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from tracker import HaartrackError
from tracker.features import cells
from tracker.features.cells import cell_channels, read_tiles, read_windows, sample_tiles, window_offsets
from tracker.locate.boxes import best_distinct, corrected
from tracker.locate.cascade import surviving_windows
from tracker.locate.pyramid import build_pyramid
from tracker.model.detector import WINDOW_CELLS, WINDOW_FEATURES, WINDOW_OBJECT, Cascade


def texture(rows, columns, grain=5):
    coarse = np.random.default_rng(0).integers(0, 256, (rows // grain + 1, columns // grain + 1), np.uint8)
    return cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)


def random_cascade(stages):
    rng = np.random.default_rng(1)
    splits = (stages, 8, 7)
    tables = rng.integers(0, WINDOW_FEATURES, splits), rng.integers(10, 70, splits)
    return Cascade(*tables, rng.integers(-15, 16, (stages, 8, 8)), np.full(stages, -20))


@pytest.mark.parametrize(("columns", "grain"), [(44, 5), (96, 5), (72, 1)])
def test_the_channels_follow_their_formula(columns, grain):
    grey = texture(48, columns, grain)
    pixels = grey.astype(float)
    dx, dy = pixels[1:-1, 2:] - pixels[1:-1, :-2], pixels[2:, 1:-1] - pixels[:-2, 1:-1]
    along = np.array([7 * dx, 5 * (dx + dy), 7 * dy, 5 * (dy - dx)])
    along = np.concatenate([along, -along])
    per_pixel = np.concatenate([(along - along.max(0) // 2).clip(0), pixels[None, 1:-1, 1:-1]])
    sums = per_pixel[:, :44, : columns - 4].reshape(9, 11, 4, -1, 4).sum((2, 4))
    energy, level = (9 * uniform_filter(plane, 3) for plane in (sums[:8].sum(0), sums[8]))
    floored = energy + cells.ENERGY_FLOOR
    expected = [
        *(cells.DIRECTION_SCALE * np.sqrt(sums[:8] / floored)),
        63.5 + cells.GREY_SCALE * (sums[8] - level / 9) / floored,
        cells.CONTRAST_SCALE * np.sqrt(energy / (floored + level)),
    ]
    found = cell_channels(grey)[:, 1:10, 1 : columns // 4 - 2]
    assert np.abs(found - np.clip(expected, 0, 127)[:, 1:-1, 1:-1]).max() < 0.51


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turned_offsets_read_a_turned_object_as_upright(turns):
    tiles = np.zeros((2, 44, 44), np.uint8)
    tiles[0, :42, :42] = texture(42, 42)
    tiles[1, :42, :42] = np.rot90(tiles[0, :42, :42], -turns)
    planes = cell_channels(tiles[1])
    turned = read_windows(planes, np.array([12]), window_offsets(planes, WINDOW_CELLS, turns))
    assert np.abs(turned[0].astype(int) - read_tiles(tiles)[0]).max() <= 1


def test_mirrored_features_are_those_of_the_mirror_image():
    tiles = np.zeros((2, 44, 44), np.uint8)
    tiles[:, :42, :42] = texture(42, 42), texture(42, 42)[:, ::-1]
    features = read_tiles(tiles)
    assert np.abs(cells.mirror_windows(features).astype(int) - features[::-1]).max() <= 1


@pytest.mark.parametrize(("first_level", "strictness"), [(0, 0), (2, 3)])
def test_the_vector_cascade_equals_a_walk_down_each_tree(first_level, strictness):
    cascade, pyramid = random_cascade(5), build_pyramid(texture(130, 170)[:, :, None], 24, 2)
    origins = np.flatnonzero(pyramid.layout.levels > first_level)
    offsets = window_offsets(pyramid.planes, WINDOW_CELLS)
    windows, rows = read_windows(pyramid.planes, origins, offsets), np.arange(len(origins))
    totals, alive = np.zeros(len(origins), int), np.ones(len(origins), bool)
    for stage, floor in enumerate(cascade.floors):
        for features, thresholds, leaves in zip(
            cascade.features[stage], cascade.thresholds[stage], cascade.leaves[stage], strict=True
        ):
            nodes = np.zeros(len(origins), int)
            for _ in range(3):
                nodes = 2 * nodes + 1 + (windows[rows, features[nodes]] > thresholds[nodes])
            totals += leaves[nodes - 7]
        alive &= totals > floor + strictness * (stage + 1)
    assert 0 < alive.sum() < len(alive)
    assert np.array_equal(
        surviving_windows(cascade, pyramid, offsets, first_level, strictness), origins[alive]
    )


def test_a_windows_box_shows_what_the_window_read():
    frame = texture(301, 403, grain=24)[:, :, None]
    pyramid = build_pyramid(frame, 30, 2)
    origins = np.flatnonzero(pyramid.layout.levels)[::7]
    scanned = read_windows(pyramid.planes, origins, window_offsets(pyramid.planes, WINDOW_CELLS)).astype(int)

    def mismatch(shift):
        boxes = corrected(pyramid.boxes(origins, 0), np.tile(np.float32(shift), (len(origins), 1)))
        return np.abs(scanned - read_tiles(sample_tiles(frame, boxes, WINDOW_CELLS, WINDOW_OBJECT))).mean()

    assert all(
        mismatch([0, 0, 0, 0]) < mismatch(shift) for shift in 0.03 * np.vstack([np.eye(4), -np.eye(4)])
    )


@given(st.integers(2, 400), st.integers(2, 400), st.floats(12, 200))
def test_no_vector_of_windows_reads_beyond_its_plane(rows, columns, width):
    planes, layout = build_pyramid(np.zeros((rows, columns, 1), np.uint8), width, 2)
    last_start = np.flatnonzero(layout.levels).max(initial=-1) // 64 * 64
    assert last_start < 0 or last_start + 63 + window_offsets(planes, WINDOW_CELLS).max() < planes.size
    assert len(layout.levels) % 64 == 0


def test_only_the_best_of_near_boxes_is_kept():
    boxes = np.float32([[40, 0, 0, 0], [0, 42, 5, 0], [40, 0, 30, 0], [90, 0, 0, 0]])
    assert best_distinct(boxes, np.array([1, 0, 2, 3]), 0.3, 1.5, 9).tolist() == [1, 2, 3]
    assert best_distinct(boxes, np.arange(4), 0.3, 1.5, 2).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("features", np.full((2, 8, 7), WINDOW_FEATURES)),
        ("features", np.full((2, 8, 7), -1)),
        ("thresholds", np.zeros((1, 8, 7))),
        ("leaves", np.full((2, 8, 8), 16)),
        ("leaves", np.zeros((2, 8, 4))),
        ("floors", np.zeros((2, 1))),
    ],
)
def test_a_cascade_that_would_mislead_the_kernel_is_refused(name, value):
    with pytest.raises(HaartrackError, match=name):
        replace(random_cascade(2), **{name: value})
