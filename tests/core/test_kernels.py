"""Each kernel equals a plain NumPy or OpenCV version, also at and beyond the border."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker import load_model
from tracker.features import gradient_boxes as boxes
from tracker.features.gradient_integral import MIN_PATCH_SIZE, SELECTIVITY, integrate_gradients
from tracker.features.kinds import blank_features
from tracker.kernels.frames import checked_frame
from tracker.kernels.patch import sample_patch
from tracker.model.shape_model import to_image, to_model
from tracker.source.demo import portrait
from tracker.track.change import normalised_change

seeds = st.integers(0, 2**32 - 1)


def naive_patch(frame, similarity, rows, columns, object_width):
    grey = (
        frame[..., :3] @ np.array([29, 150, 77]) / 256 if frame.shape[2] > 1 else frame[..., 0].astype(float)
    )
    a, b = similarity[:2].astype(float) / object_width
    spread = int(np.clip(np.hypot(a, b) / 2 + 0.5, 1, min(grey.shape) - 1))
    v, u = np.indices((rows, columns)) - np.array([rows - 1, columns - 1])[:, None, None] / 2

    def taps(position, length):
        position = position.clip(0, length - 1)
        first = (position - (spread - 1) / 2).clip(0, length - 1 - spread).astype(int)
        share = (position - first) / spread
        return (first, 1 - share), (first + spread, share)

    across = taps(similarity[2] + a * u - b * v, grey.shape[1])
    down = taps(similarity[3] + b * u + a * v, grey.shape[0])
    return sum(grey[y, x] * wy * wx for y, wy in down for x, wx in across)


def naive_channels(patch):
    dx, dy = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    angles = np.arctan2(dy, dx)[..., None] - np.arange(8) * np.pi / 4
    return np.hypot(dx, dy)[..., None] * (np.cos(angles) - SELECTIVITY).clip(0)


def naive_boxes(channels, points, width, edges):
    """Sums every pixel, weighted by how much of it each box covers."""
    starts, lengths = np.arange(len(channels)), np.diff(edges)

    def cover(position):
        return np.diff(((position * width + len(channels) / 2 + edges)[:, None] - starts).clip(0, 1), axis=0)

    sums = np.array([np.einsum("jy,ix,yxc->jic", cover(y), cover(x), channels) for x, y in points])
    means = (sums / np.outer(lengths, lengths)[..., None]).reshape(len(points), -1)
    totals = means.sum(1, keepdims=True) + boxes.CONTRAST_FLOOR * len(lengths) ** 2
    return (boxes.BYTE_SCALE * np.sqrt(means / totals)).clip(max=255)


@given(seeds, st.sampled_from([1, 3, 4]), st.integers(2, 40), st.integers(2, 40), st.floats(0.1, 12))
def test_the_patch_equals_the_naive_one(seed, channels, height, width, shrink):
    rng = np.random.default_rng(seed)
    frame = rng.integers(0, 256, (height, width, channels), np.uint8)
    angle, (rows, columns) = rng.uniform(0, 7), rng.integers(1, 30, 2)
    size = 10 * (shrink + 0.0137)  # off the scales at which the taps' spread changes
    similarity = np.array([size * np.cos(angle), size * np.sin(angle), *rng.uniform(-15, 55, 2)], np.float32)
    expected = naive_patch(frame, similarity, rows, columns, 10.0)
    # A position that rounds across a pixel's edge picks other spread taps.
    assert np.isclose(sample_patch(frame, similarity, rows, columns, 10.0), expected, atol=0.05).mean() > 0.99


def test_a_patch_at_full_size_is_opencvs_bilinear_warp():
    grey = cv2.cvtColor(portrait(), cv2.COLOR_BGR2GRAY)
    patch = sample_patch(checked_frame(grey), np.array([0.8, 0.6, 10, 20], np.float32), 61, 61, 1.0)
    matrix = np.array([[0.8, -0.6, 10 - 0.2 * 30], [0.6, 0.8, 20 - 1.4 * 30]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    assert np.abs(patch - cv2.warpAffine(grey, matrix, (61, 61), None, flags, cv2.BORDER_REPLICATE)).max() < 2


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_a_wild_shape_reads_only_the_frame(value):
    surround = np.full((30, 30, 3), 255, np.uint8)
    surround[10:20, 10:20] = 7
    for index in range(4):
        similarity = np.array([5, 1, 4, 4], np.float32)
        similarity[index] = value
        assert np.allclose(sample_patch(surround[10:20, 10:20], similarity, 9, 9, 1.0), 7)
    out = np.ones((1, 8), np.uint8)
    points, edges = np.full((1, 2), value, np.float32), np.array([-2, 2], np.float32)
    boxes.read_boxes(np.zeros((10, 10), np.float32), points, 4.0, edges, out)
    assert not out.any()


@given(seeds, st.integers(MIN_PATCH_SIZE, 40))
def test_the_integral_equals_cumulative_sums(seed, size):
    patch = np.random.default_rng(seed).uniform(0, 255, (size, size)).astype(np.float32)
    expected = np.pad(naive_channels(patch).cumsum(0).cumsum(1), ((1, 0), (1, 0), (0, 0)))
    np.testing.assert_allclose(integrate_gradients(patch), expected, rtol=1e-4, atol=0.01)


@given(seeds, st.integers(12, 40), st.integers(2, 6))
def test_box_features_equal_sums_over_pixels(seed, size, lines):
    rng = np.random.default_rng(seed)
    patch = rng.uniform(0, 255, (size, size)).astype(np.float32)
    edges = (rng.uniform(1.5, 4, lines).cumsum() - 8).astype(np.float32)
    points = rng.uniform(-0.8, 0.8, (9, 2)).astype(np.float32)  # the patch ends at ±0.5
    out = np.empty((9, (lines - 1) ** 2 * 8), np.uint8)
    boxes.read_boxes(patch, points, float(size), edges, out)
    expected = naive_boxes(naive_channels(patch), points, size, edges)
    empty = expected < 1  # there the root magnifies the integral's rounding
    assert np.all(out[empty] < 48) and np.all(np.abs(out - expected)[expected > 48] < 1.5)
    assert np.all(np.abs(out - expected) < np.maximum(1.5, np.sqrt(expected**2 + 48**2) - expected))
    assert np.median(np.abs(out - expected)) < 1


@given(seeds, st.integers(12, 60), st.booleans())
def test_anchors_get_the_features_that_a_whole_patch_gives(seed, size, anchored):
    rng = np.random.default_rng(seed)
    frame, similarity = rng.integers(0, 256, (70, 90, 3), np.uint8), np.array([60, 9, 45, 35], np.float32)
    edges = (rng.uniform(1.5, 4, 4).cumsum() - 7).astype(np.float32)
    points, anchors = rng.uniform(-0.8, 0.8, (6, 2)).astype(np.float32), [4, 1] if anchored else []
    features = boxes.GradientBoxes(size, size, tuple(edges), tuple(anchors))
    out, expected = blank_features(features, 6), blank_features(features, 6)
    features.extract(frame, similarity, points, out)
    patch = sample_patch(frame, similarity, size, size, size)
    boxes.read_boxes(patch, points[anchors or slice(None)], float(size), edges, expected)
    assert np.abs(out.astype(int) - expected).max() <= 2  # the root magnifies rounding in an empty box


@given(seeds)
def test_placing_recovers_a_shapes_parameters(seed):
    rng, shape_model = np.random.default_rng(seed), load_model().shape_model
    parameters = rng.uniform(-3, 3, shape_model.mode_count)
    similarity = np.array([rng.uniform(50, 200), *rng.uniform(-200, 200, 3)], np.float32)
    points = to_image(shape_model.deform(parameters), similarity)
    placement = shape_model.place(points)
    np.testing.assert_allclose(placement.similarity, similarity, atol=0.05)
    np.testing.assert_allclose(placement.parameters, parameters, atol=0.02)
    np.testing.assert_allclose(placement.model_points, to_model(points, similarity), atol=1e-3)


@given(seeds)
def test_change_equals_the_naive_one(seed):
    first, second = np.random.default_rng(seed).integers(0, 256, (2, 7, 13), np.uint8)
    normal = [(array - array.mean()) / np.sqrt(array.var() + 9) for array in (first, second)]
    assert normalised_change(first, second, 3.0) == pytest.approx(np.abs(normal[0] - normal[1]).mean(), 1e-3)


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is the inner run")
def test_kernels_pass_on_a_generic_processor_with_bounds_checked(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [
        __file__,
        __file__.replace("test_kernels", "test_meaning"),
        Path(__file__).parents[1] / "finding" / "test_kernels.py",
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
