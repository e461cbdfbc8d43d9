import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tracker import load_model
from tracker.face.expression import Expression, measure_expression
from tracker.face.pose import EYE_DISTANCE_MM, Pose, estimate_pose
from tracker.kernels.motion import smooth_points

angles = st.floats(-0.6, 0.6)


def photograph(rotation, position):
    """The 3-D mean shape through a 640×480 pinhole camera."""
    model = load_model().shape_model
    solid = (
        np.column_stack([model.mean, model.depths])
        * EYE_DISTANCE_MM
        / (model.mean[45, 0] - model.mean[36, 0])
    )
    placed = Rotation.from_euler("XYZ", rotation).apply(solid) + position
    return (500 * placed[:, :2] / placed[:, 2:] + (319.5, 239.5)).astype(np.float32)


def pose_of(points):
    model = load_model().shape_model
    return Pose(*estimate_pose(points, model.mean, model.depths, 640, 480))


@given(angles, angles, angles, st.floats(-400, 400), st.floats(-300, 300), st.floats(900, 2000))
def test_pose_recovers_a_known_rotation_and_position(rx, ry, rz, x, y, z):
    pose = pose_of(photograph((rx, ry, rz), (x, y, z)))
    np.testing.assert_allclose(pose[3:], (rx, ry, rz), atol=0.06)
    np.testing.assert_allclose(pose[:3], (x, y, z), atol=0.1 * z)


def test_the_documented_signs():
    straight, nose, chin = photograph((0, 0, 0), (0, 0, 600)), 30, 8
    assert photograph((0.3, 0, 0), (0, 0, 600))[nose, 1] > straight[nose, 1] + 5  # +rx looks down
    assert photograph((0, 0.3, 0), (0, 0, 600))[nose, 0] < straight[nose, 0] - 5  # +ry: to the picture's left
    assert photograph((0, 0, 0.3), (0, 0, 600))[chin, 0] < straight[chin, 0] - 5  # +rz: clockwise on screen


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
