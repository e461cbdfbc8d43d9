import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.core.support import COLLINS, HOPPER, head, scene
from tracker import HaartrackError, Tracker, load_model
from tracker.face.blinks import Blinks
from tracker.face.expression import Expression, measure_expression
from tracker.face.gaze import Gaze, measure_gaze
from tracker.face.rotation import from_angles, rotated, to_angles, yaw_pitch_roll
from tracker.face.sides import MIRROR_ORDER
from tracker.face.signals import SignalReader
from tracker.kernels.motion import smooth_points
from tracker.model.signals import BLENDSHAPES, MIRRORED_BLENDSHAPES

angles = st.floats(-1.4, 1.4)
FOV = np.degrees(2 * np.arctan(400 / 500))  # a focal length of 500 for 640×480
# Depths in outer eye distances, for half the points of a face: jaw, brow, nose, eye and lips.
DEPTHS = dict(enumerate([0.85, 0.85, 0.82, 0.75, 0.62, 0.45, 0.25, 0.08, 0.03]))
DEPTHS |= {17: 0.15, 27: -0.1, 28: -0.19, 29: -0.28, 30: -0.35, 31: -0.1, 32: -0.14, 33: -0.17, 36: 0.1}


def photograph(rotation, position):
    """A solid made of the portrait's points, through a 640×480 pinhole camera."""
    points = head(COLLINS)[1] - head(COLLINS)[1].mean(0)
    points = (points + points[MIRROR_ORDER] * (-1, 1)) / 2
    depths = [DEPTHS.get(min(pair), 0) for pair in enumerate(MIRROR_ORDER)]
    solid = 90 * np.column_stack([points / (points[45, 0] - points[36, 0]), depths - np.mean(depths)])
    placed = Rotation.from_euler("XYZ", rotation).apply(solid) + position
    return (500 * placed[:, :2] / placed[:, 2:] + (319.5, 239.5)).astype(np.float32)


def pose_of(points, fov=None):
    return SignalReader(load_model(), fov).pose(points, 480, 640)


def degrees_between(first, second):
    return np.degrees(
        (Rotation.from_euler("XYZ", first).inv() * Rotation.from_euler("XYZ", second)).magnitude()
    )


@given(angles, angles, angles)
def test_rotations_agree_with_scipy(rx, ry, rz):
    ours, theirs = from_angles(rx, ry, rz), Rotation.from_euler("XYZ", (rx, ry, rz))
    np.testing.assert_allclose(rotated(ours, (1.0, 2.0, 3.0)), theirs.apply((1, 2, 3)), atol=1e-9)
    np.testing.assert_allclose(to_angles(ours), (rx, ry, rz), atol=1e-6)
    neck = tuple(Rotation.from_euler("YXZ", (ry, rx, rz)).as_quat())
    np.testing.assert_allclose(yaw_pitch_roll(neck), (ry, rx, rz), atol=1e-6)


@pytest.mark.parametrize("rotation", [(0.3, 0, 0), (-0.3, 0, 0), (0, 0.4, 0), (0, -0.4, 0), (0, 0, 2.0)])
def test_pose_follows_a_known_rotation_with_the_documented_signs(rotation):
    straight, turned = (pose_of(photograph(each, (0, 0, 700))) for each in ((0, 0, 0), rotation))
    change = Rotation.from_quat(turned.rotation) * Rotation.from_quat(straight.rotation).inv()
    assert degrees_between(change.as_euler("XYZ"), rotation) < 8
    np.testing.assert_allclose(turned[:3], (0, 0, 700), atol=90)


def test_a_profile_is_turned_far_and_stays_as_far_away():
    pose = pose_of(photograph((0, 1.35, 0), (0, 0, 700)))
    assert np.degrees(pose.ry) > 60
    assert pose.tz == pytest.approx(700, rel=0.2)


def test_without_a_lens_the_place_in_the_picture_changes_no_angle():
    points = photograph((0.1, 0.3, 0), (0, 0, 700))
    left, right = pose_of(points - np.float32([250, 100])), pose_of(points + np.float32([250, 100]))
    np.testing.assert_allclose(left[3:], right[3:], atol=1e-4)
    assert left.tx < -200 and left.ty < -80 and right.tx > 200


@pytest.mark.parametrize("position", [(400, 0, 800), (-300, 250, 800)])
def test_with_a_lens_rotation_is_from_the_cameras_axis(position):
    middle, aside = (photograph((0, 0, 0), each) for each in ((0, 0, 800), position))
    assert degrees_between(pose_of(aside, FOV)[3:], pose_of(middle, FOV)[3:]) < 8
    assert degrees_between(pose_of(aside)[3:], pose_of(middle)[3:]) > 18
    np.testing.assert_allclose(pose_of(aside, FOV)[:3], position, atol=100)


def test_a_blink_speech_and_brows_leave_the_pose_alone():
    points = photograph((0.1, 0.2, 0), (0, 0, 600))
    moved = points.copy()
    moved[[37, 38, 43, 44]] = points[[41, 40, 47, 46]]
    moved[np.r_[4:13, 17:27, 48:68], 1] += 6
    assert pose_of(moved) == pose_of(points)


def test_expression_measures_each_part_alone():
    points = photograph((0, 0, 0), (0, 0, 600))
    before, unit = Expression(*measure_expression(points)), np.linalg.norm(points[36] - points[45])
    points[[37, 38]] = points[[41, 40]]
    points[[65, 66, 67], 1] += 0.2 * unit
    after = Expression(*measure_expression(points))
    assert after.right_eye_opening == 0
    assert after.mouth_opening == pytest.approx(before.mouth_opening + 0.2, abs=0.005)
    assert (after[1], *after[3:]) == (before[1], *before[3:])


def test_smoothing_damps_noise_but_passes_a_blink_and_a_jump():
    rng, still = np.random.default_rng(0), photograph((0, 0, 0), (0, 0, 400))
    state = still.copy()

    def smoothed(points):
        smooth_points(state, points)
        return state.copy()

    noisy = (still + rng.normal(0, 0.2, (60, *still.shape))).astype(np.float32)
    assert np.std([smoothed(points) - still for points in noisy]) < 0.13
    blink = still.copy()
    blink[[37, 38]] = blink[[41, 40]]
    assert np.abs(smoothed(blink) - blink).max() < 0.15 * np.abs(still - blink).max()
    assert np.abs(smoothed(blink + 20) - blink - 20).max() < 1


def signals_of(frame, points):
    return SignalReader(load_model(), None).read(frame, points.astype(np.float32), Blinks(), 0.0)


def test_signals_tell_a_smile_and_find_the_pupils():
    smiles = {}
    for who in (HOPPER, COLLINS):
        frame, (truth,) = scene((320, 180, 150, who))
        (face,) = Tracker(signals=True).fit(frame)
        smiles[who] = face.blendshapes["mouthSmileLeft"]
        assert np.abs(face.pupils - truth[36:48].reshape(2, 6, 2).mean(1)).max() < 4
        assert max(abs(face.gaze.angle_x), abs(face.gaze.angle_y)) < 0.3  # both look into the camera
        assert len(face.blendshapes) == 51 and face.blendshapes["cheekPuff"] == 0
    assert smiles[HOPPER] < 0.2 and smiles[COLLINS] > 0.6


def test_a_mirror_image_swaps_the_sides():
    frame, (points,) = scene((320, 180, 150))
    plain, flipped = (
        signals_of(frame, points),
        signals_of(cv2.flip(frame, 1), points[MIRROR_ORDER] * (-1, 1) + (639, 0)),
    )
    np.testing.assert_allclose(flipped.blendshapes[MIRRORED_BLENDSHAPES], plain.blendshapes, atol=0.02)
    np.testing.assert_allclose(flipped.pupils[::-1] * (-1, 1) + (639, 0), plain.pupils, atol=0.1)


def test_a_wink_is_on_the_persons_own_side(real_data):
    (face,) = Tracker(signals=True).fit(cv2.imread(str(real_data / "cases" / "wink_composite.png")))
    assert face.blendshapes["eyeBlinkRight"] > face.blendshapes["eyeBlinkLeft"] + 0.25


@pytest.mark.parametrize(
    ("names", "head_angles", "signs"),
    [
        (["eyeLookOutLeft", "eyeLookInRight"], (0.0, 0.0, 0.0), (1, 0)),  # to their left: the picture's right
        (["eyeLookDownLeft", "eyeLookDownRight"], (0.0, 0.0, 0.0), (0, 1)),
        ([], (0.0, 0.4, 0.0), (-1, 0)),
        ([], (0.4, 0.0, 0.0), (0, 1)),
    ],
)
def test_gaze_has_openfaces_signs(names, head_angles, signs):
    gaze = Gaze(*measure_gaze(np.isin(BLENDSHAPES, names) * 0.6, from_angles(*head_angles)))
    np.testing.assert_allclose(gaze[2:], np.multiply(signs, 0.38), atol=0.1)
    assert gaze.right == gaze.left and np.linalg.norm(gaze.left) == pytest.approx(1) and gaze.left[2] < 0


@pytest.mark.parametrize(
    ("closures", "count"),
    [
        (([0.1] * 10 + [0.4, 0.7, 0.5, 0.3]) * 3 + [0.1], 3),
        ([0.4] * 10 + [0.75, 0.75] + [0.4] * 5, 1),  # narrow eyes
        ([0.1] * 10 + [0.7] * 40 + [0.1] * 5, 0),  # shut for long
        ([0.7] * 3 + [0.1] * 5, 0),  # first seen shut
        ([*np.linspace(0.1, 0.5, 40), 0.1], 0),  # a slow look down
        ([0.1] * 10 + [0.7] + [None] * 40 + [0.1], 0),  # lost behind a hand
    ],
)
def test_blinks_are_brief_closures(closures, count):
    blinks = Blinks()
    for index, closure in enumerate(closures):
        if closure is not None:
            blinks.update(closure, index / 30)
    assert blinks.count == count


def test_signals_name_the_option_that_they_need():
    (face,) = Tracker().fit(scene((320, 180, 150))[0])
    with pytest.raises(HaartrackError, match="signals=True"):
        _ = face.gaze
    with pytest.raises(HaartrackError, match="field of view"):
        Tracker(fov=float("nan"))


def test_a_face_outlives_its_frame_and_pickles_small():
    frame = scene((320, 180, 150))[0]
    (expected,), alive = Tracker(signals=True, fov=70).fit(frame.copy()), weakref.ref(frame)
    (face,) = Tracker(signals=True, fov=70).fit(frame)
    frame[:] = 0
    del frame
    packed = pickle.dumps(face)
    assert alive() is None and len(packed) < 5000
    for each in (face, pickle.loads(packed)):
        assert (each.pose, each.gaze, each.blendshapes) == (
            expected.pose,
            expected.gaze,
            expected.blendshapes,
        )


def test_threads_read_poses_at_once():
    faces = Tracker(2).fit(scene((160, 180, 120), (480, 180, 140, COLLINS))[0]) * 2
    with ThreadPoolExecutor(4) as threads:
        poses = threads.map(lambda face: {face.pose for _ in range(2000)}, faces)
    assert list(poses) == [{face.pose} for face in faces] and len(faces) == 4


def test_a_model_without_signals_uses_the_shipped_ones():
    frame = scene((320, 180, 150))[0]
    (own,), (shipped,) = (
        Tracker(model=m, signals=True).fit(frame) for m in (replace(load_model(), signals=None), None)
    )
    assert (own.pose, own.blendshapes) == (shipped.pose, shipped.blendshapes)
