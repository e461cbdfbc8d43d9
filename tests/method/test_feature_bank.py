from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest

from calibration.model_tree.banks import FAMILIES, make_bank
from tracker.errors import HaartrackError
from tracker.features import feature_bank
from tracker.features.channels import skin_and_lips
from tracker.features.feature_bank import STYLES, FeatureBank
from tracker.features.gradient_integral import integrate_gradients
from tracker.features.kinds import features_from_json
from tracker.model.parts import take_apart

SIZE = 41
ONE_TO_ONE = np.array([20, 0, 20, 20], np.float32)  # the patch is the picture
PICTURE = cv2.blur(np.random.default_rng(0).integers(0, 256, (SIZE, SIZE, 3), np.uint8), (3, 3))


def read(bank, points, picture=PICTURE, similarity=ONE_TO_ONE):
    out = np.empty((len(points), bank.count), np.uint8)
    bank.extract(picture, similarity, np.array(points, np.float32), out)
    return out.astype(int)


def naive(plane, weights, x, y):
    """`weights` laid over the plane, with its middle at (x, y), each pixel counting by the area covered."""
    half, total = len(weights) // 2, 0.0
    left, top = x + 0.5 - half, y + 0.5 - half
    for dx, dy in product((0, 1), repeat=2):
        share = abs(1 - dx - left % 1) * abs(1 - dy - top % 1)
        total += share * (plane[int(top) + dy :, int(left) + dx :][: 2 * half, : 2 * half] * weights).sum()
    return total


@pytest.mark.parametrize("channel", ["grey", "gradient3", "sobel5", "skin"])
def test_the_kernel_equals_sums_over_pixels(channel):
    picture = PICTURE if channel == "skin" else np.ascontiguousarray(PICTURE[..., :1])
    grey = picture[..., 0].astype(np.float32)

    def sobel(size):
        return np.hypot(*(cv2.Sobel(grey, -1, x, 1 - x, ksize=size) for x in (1, 0))) / 4 ** (size - 2)

    plane, gain = {
        "grey": (grey, feature_bank.GREY_GAIN),
        "gradient3": (
            np.pad(np.diff(np.diff(integrate_gradients(grey)[..., 3], axis=0), axis=1), 1),
            feature_bank.GRADIENT_GAIN,
        ),
        "sobel5": (sobel(5), feature_bank.GREY_GAIN),
        "skin": (
            skin_and_lips(list(PICTURE.astype(np.float32).transpose(2, 0, 1)), 20)[0],
            feature_bank.COLOUR_GAIN,
        ),
    }[channel]
    styles = [style for style in STYLES if (channel, style) != ("grey", "box")]
    bank = FeatureBank(SIZE, 20, tuple(product([channel], styles, (4, 8))), ((0, 0), (3, -2)))
    points = np.array([[0.013, -0.21], [-0.33, 0.275]])
    expected = []
    for x, y in 20 + 20 * points:
        contrast = naive(sobel(3), np.ones((14, 14)) / 14**2, x, y) + feature_bank.CONTRAST_FLOOR
        for (_, style, size), (dx, dy) in product(bank.families, bank.places):
            weights = np.kron(STYLES[style], np.ones((size // 4,) * 2)) / (size / 4) ** 2
            value = gain * naive(plane, weights, x + dx, y + dy) / (1 if channel == "skin" else contrast)
            expected.append(128 + 127 * value / (1 + abs(value)))
    assert np.ptp(expected) > 20
    np.testing.assert_allclose(read(bank, points, picture).ravel(), expected, atol=0.6)


def test_selected_features_equal_their_columns_of_the_whole_bank():
    bank, points = make_bank(20, list(FAMILIES)), [[0, 0], [0.2, -0.1]]
    whole, few = read(bank, points), read(replace(bank, selected=((3, 600, 900), (1300,))), points)
    assert few.tolist() == [whole[0, [3, 600, 900]].tolist(), [whole[1, 1300], 0, 0]]


def test_unselected_channels_are_not_needed():
    bank = make_bank(20, ["grey", "skin"])
    assert bank.needs_colour
    assert not replace(bank, selected=((0, 1),)).needs_colour
    with pytest.raises(HaartrackError, match="BGR"):
        read(bank, [[0, 0]], PICTURE[..., :1])


def test_a_search_reads_where_the_moved_point_would():
    bank = make_bank(20, ["gradients"])
    searching = replace(bank, search_directions=((0.6, 0.8),), search_distances=(-5.0, 0.0, 5.0))
    moved = read(bank, [[-0.15, -0.2], [0, 0], [0.15, 0.2]])
    np.testing.assert_allclose(read(searching, [[0, 0]]).reshape(3, -1), moved, atol=1)


def test_wild_points_read_at_the_patchs_rim():
    bank = make_bank(20, ["grey", "gradients"])
    low, nan, high, infinite = read(bank, [[-9, -9], [np.nan, np.nan], [9, 9], [np.inf, 1e30]])
    assert (low == nan).all() and (high == infinite).all() and (low != high).any()


@pytest.mark.parametrize("skin", [(120, 150, 200), (50, 70, 110), (170, 160, 170)])
def test_skin_and_lips_adapt_to_the_face(skin):
    patch = np.full((60, 60, 3), (200, 90, 40), np.float32)
    patch[10:50, 10:50] = skin
    patch[42:46, 24:36] = np.multiply(skin, (0.9, 0.75, 1))
    is_skin, is_lip = skin_and_lips(list(patch.transpose(2, 0, 1)), 40)
    assert is_skin[20, 20] > 0.9 > 0.3 > max(is_skin[2, 2], is_skin[44, 30])
    assert is_lip[44, 30] > 0.9 > 0.1 > max(is_lip[20, 20], is_lip[2, 2])


@pytest.mark.parametrize(
    "damage",
    [
        {"patch_size": 20},
        {"patch_size": 10**6},
        {"selected": [[10**6]]},
        {"selected": [[-2]]},
        {"selected": [[]]},
        {"places": [[0, 400]]},
        {"places": [[0.5, 0]]},
        {"families": [["grey", "edge-x", 6]]},
        {"families": [["infrared", "box", 4]]},
        {"search_distances": []},
    ],
)
def test_a_bank_that_would_read_outside_its_patch_is_refused(damage):
    fields = take_apart(make_bank(20, ["grey"]))[0]
    assert features_from_json(fields) == make_bank(20, ["grey"])
    with pytest.raises(HaartrackError):
        features_from_json(fields | damage)
