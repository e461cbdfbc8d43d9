import numpy as np
import pytest

from benchmarks import scoring
from benchmarks.results import Plot, Row, write_section
from tracker.errors import HaartrackError

FACE = np.random.default_rng(0).uniform(0, 200, (68, 2))
FACE[36], FACE[45] = (50, 80), (150, 80)  # so that an error in % is one in pixels


def test_error_is_in_percent_of_the_outer_eye_distance_at_any_scale():
    moved = np.add(FACE, (3, 4))
    assert scoring.face_errors(moved, FACE) == pytest.approx(5)
    assert scoring.face_errors(moved * 7, FACE * 7) == pytest.approx(5)


def test_corners_are_compared_with_corners_alone():
    fitted = FACE + 40
    fitted[scoring.CORNERS] = np.add(FACE[scoring.CORNERS], (0, 2))
    assert scoring.face_errors(fitted, FACE[scoring.CORNERS]) == pytest.approx(2)


def test_a_lost_frame_and_a_shape_on_another_face_are_failures():
    near, elsewhere = np.add(FACE, (2, 0)), FACE + 300
    found = [np.array([elsewhere, near]), np.empty((0, 68, 2)), np.array([elsewhere]), np.array([FACE])]
    errors = scoring.face_errors(scoring.matched(found, np.array([FACE] * 4)), FACE)
    assert errors == pytest.approx([2, np.inf, np.inf, 0])
    assert scoring.summary(errors) == pytest.approx((1, 50))


def test_spread_sees_jitter_and_lag_but_neither_motion_nor_bias():
    turns = np.exp(0.2j * np.sin(np.arange(600) / 5))[:, None]

    def swaying(shape):
        points = (shape @ [1, 1j]) * turns
        return np.stack([points.real, points.imag], axis=-1)

    truth = swaying(FACE)
    noise = np.random.default_rng(2).normal(0, 0.5, truth.shape)
    assert scoring.spread(swaying(FACE + 3), truth) == pytest.approx(0, abs=1e-6)
    assert scoring.spread(truth + noise, truth) == pytest.approx(0.5 * np.sqrt(2), rel=0.05)
    assert scoring.spread(truth[:-1], truth[1:]) > 1


@pytest.mark.parametrize("lag", [0, 1, 3])
def test_lag_is_found_across_lost_frames(lag):
    signal = np.random.default_rng(3).normal(size=100)
    delayed = 0.5 * np.roll(signal, lag)
    delayed[40:50] = np.nan
    assert scoring.lag_frames(signal, delayed) == lag


def test_an_id_that_returns_after_a_loss_is_no_switch():
    assert scoring.id_switches([0, 0, None, 0]) == 0
    assert scoring.id_switches([0, None, 1, 1, 0]) == 2


def test_writing_a_section_replaces_that_section_alone(tmp_path):
    page = tmp_path / "page.md"
    others = "\n<!-- hard -->\nkept\n<!-- /hard -->\n"
    page.write_text(f"intro\n<!-- speed -->\nstale\n<!-- /speed -->{others}")
    results = [
        Row("rate", 12.0, "×"),
        Plot("curve", "Title", "x", "y", {"us": ([0, 1], [1, 2])}),
    ]
    write_section(page, "speed", results)
    text = page.read_text("utf-8")
    assert text.startswith("intro\n") and text.endswith(others) and "stale" not in text
    assert "| rate | 12.0× |" in text and "(plots/curve.png)" in text
    assert (tmp_path / "plots" / "curve.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(HaartrackError, match="markers"):
        write_section(page, "absent", results)
