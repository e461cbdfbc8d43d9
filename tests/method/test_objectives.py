import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from calibration.data.markups import read_markup
from calibration.evaluation.indicators import STEPS, indicators, sample_values
from calibration.evaluation.metrics import point_to_point_error
from calibration.fitting import fit_by_offsets, fit_by_parameters, fit_by_search
from calibration.objectives import EdgeObjective, IdealObjective, LearnedObjective, parameters_of, shape_of
from calibration.practice import STOVE
from tracker.source.images import read_image


@pytest.fixture
def model(tree_models):
    return tree_models["signed"]


def test_the_ideal_objective_is_the_distance_at_a_pixel_and_the_sum_for_parameters(model):
    parameters = np.array([100, 80, 50, 0.2, 1.0])
    truth = shape_of(model.shape_model, parameters)
    np.testing.assert_allclose(parameters_of(model.shape_model, truth)[:5], parameters, atol=1e-2)
    ideal = IdealObjective(truth)
    assert ideal.at_pixel(3, truth[3] + (3, 4), truth) == pytest.approx(5)
    assert ideal.at_parameters(model.shape_model, parameters + np.array([3, 4, 0, 0, 0])) == pytest.approx(
        5 * 28
    )


def test_the_edge_objective_is_zero_on_the_strongest_edge_and_one_on_flat_ground():
    image = cv2.rectangle(np.zeros((40, 40), np.uint8), (20, 0), (39, 39), 200, cv2.FILLED)
    values = EdgeObjective(image, 1.0).values(np.array([[19.5, 20], [5, 20], [-50, 99]]))
    np.testing.assert_allclose(values, [0, 1, 1], atol=1e-3)


def test_indicators_are_ideal_for_the_ideal_objective_and_see_planted_faults():
    truth = np.zeros((2, 2))
    values = sample_values(IdealObjective(truth), truth, 10.0)
    assert indicators(values, 0.5, np.array([3.0])) == pytest.approx((0, 0, 0, 0, 0, 1), abs=1e-3)
    values += 1
    values[STEPS + 1 + 3, STEPS + 1 + 4] = (
        0.5,
        3.5,
    )  # 5 cells out: point 0's global minimum, point 1's local one
    found = indicators(values, 0.5, np.array([1.5]))
    assert found[:5] == pytest.approx((0.25 / 2, 1 / 317, 1, 1, 2 / 4))


@pytest.mark.parametrize("method", ["search", "offsets", "Nelder-Mead", "Powell", "BFGS"])
def test_each_method_brings_a_wrong_start_near(model, unseen, method):
    truth, shapes = unseen[0].points, model.shape_model
    objective, start = LearnedObjective(model, read_image(unseen[0].image_path)), truth + np.float32([5, -4])
    if method == "search":
        fitted = fit_by_search(objective, shapes, start, 0.06, rounds=3)
    elif method == "offsets":
        fitted = fit_by_offsets(objective, start)
    else:
        fitted = fit_by_parameters(objective, shapes, start, method, modes=0, evaluations=150)
    assert point_to_point_error(fitted, truth, STOVE) < 0.6 * point_to_point_error(start, truth, STOVE)


def test_the_manuals_examples(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "calibration.md").read_text("utf-8")
    markup, code = (re.search(rf"```{kind}\n(.*?)```", manual, re.DOTALL)[1] for kind in ("toml", "python"))
    (tmp_path / "m.toml").write_text(markup, "utf-8")
    assert read_markup(tmp_path / "m.toml").name == "mask"
    exec(code, names := {})
    assert (
        names["learned"].values(names["start"] + 15).mean()
        > 2 * names["learned"].values(names["points"]).mean()
    )
