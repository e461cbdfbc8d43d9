import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.utils.estimator_checks import check_estimator

from calibration import practice
from calibration.evaluation.metrics import point_to_point_error
from calibration.learners.export import IR_VERSION, OPSET
from calibration.learners.projection import contour_normals
from calibration.model_tree import ModelTreeRegressor
from calibration.model_tree.regressor import best_split
from calibration.objectives import LearnedObjective
from tracker import HaartrackError, Tracker, load_model
from tracker.kernels.frames import checked_frame
from tracker.locate.viola_jones import box_around
from tracker.model.graph import Graph
from tracker.model.model_file import save_model
from tracker.source.images import read_image


def kinked(count, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.uniform(-1, 1, (count, 6)).astype(np.float32)
    return values, np.where(values[:, 0] > 0, 6 + 2 * values[:, 1], -values[:, 2])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    check_estimator(ModelTreeRegressor())


def test_the_split_has_the_greatest_reduction_of_standard_deviation():
    rng = np.random.default_rng(0)
    bins, targets = rng.integers(0, 256, (5, 60), np.uint8), rng.normal(size=60)
    spreads = {
        (feature, edge): sum(side.sum() * targets[side].std() for side in (column <= edge, column > edge))
        for feature, column in enumerate(bins)
        for edge in np.unique(column)
        if 3 <= (column <= edge).sum() <= 57
    }
    assert best_split(bins, np.arange(60), targets, 3) == min(spreads, key=spreads.get)


def test_leaves_are_lines_on_the_features_that_matter():
    tree, (values, targets) = ModelTreeRegressor(max_depth=1, smoothing=0).fit(*kinked(256)), kinked(200, 1)
    assert tree.split_features_.tolist() == [0]
    np.testing.assert_allclose(tree.coef_, [[0, 0, -1, 0, 0, 0], [0, 2, 0, 0, 0, 0]], atol=1e-5)
    assert np.median(np.abs(tree.predict(values) - targets)) < 1e-5


def test_pruning_leaves_one_line_for_a_line():
    values, _ = kinked(2000)
    targets = 3 * values[:, 4] + np.random.default_rng(1).normal(0, 0.1, 2000)
    pruned, whole = (ModelTreeRegressor(max_depth=2, prune=p).fit(values, targets) for p in (True, False))
    assert (len(pruned.intercept_), len(whole.intercept_)) == (1, 4)
    assert pruned.used_features_.tolist() == [4]


def test_smoothing_blends_a_leaf_with_its_parent():
    values, targets = kinked(256)
    root, rough, smooth = (
        ModelTreeRegressor(max_depth=depth, smoothing=k).fit(values, targets)
        for depth, k in ((0, 0), (1, 0), (1, 50))
    )
    count = (values[:, 0] <= 0).sum()
    np.testing.assert_allclose(smooth.coef_[0], (count * rough.coef_[0] + 50 * root.coef_[0]) / (count + 50))


@pytest.mark.parametrize("depth", [0, 5])
def test_onnx_equals_scikit_learn_on_real_features(tree_models, unseen, depth):
    bank = replace(tree_models["signed"].stages[0].features, selected=())
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (900, 2)).astype(np.float32)
    features = np.empty((900, bank.count), np.uint8)
    similarity = tree_models["signed"].shape_model.place(unseen[0].points).similarity
    bank.extract(checked_frame(read_image(unseen[0].image_path)), similarity, points, features)
    tree = ModelTreeRegressor(max_depth=depth).fit(features[:600], points[:600, 0])
    exported = to_onnx(tree, features[:1].astype(np.float32), target_opset=OPSET)
    exported.ir_version = IR_VERSION
    predicted = Graph(exported.SerializeToString()).run(X=features.astype(np.float32))["variable"]
    assert len(tree.intercept_) > depth
    np.testing.assert_allclose(predicted[:, 0], tree.predict(features), atol=1e-4)


@pytest.mark.parametrize("target", ["signed", "distance"])
def test_a_saved_model_tracks_a_known_motion_and_refuses_a_wall(tree_models, tmp_path, target):
    save_model(tree_models[target], tmp_path / "stove.haar")
    frames = list(practice.clip_frames(20, seed=3))
    tracker = Tracker(model=tmp_path / "stove.haar", box=box_around(frames[0][1], is_face=False))
    for index, (image, truth) in enumerate(frames):
        (found,) = tracker.update(image, index / 25)
        assert point_to_point_error(found.landmarks, truth, practice.STOVE) < 0.06
    assert point_to_point_error(frames[0][1], truth, practice.STOVE) > 0.15
    assert tracker.update(np.full_like(image, 120), 1.0) == []
    assert tracker.model.stages[0].features.count < 0.5 * 200 * len(
        tracker.model.stages[0].features.search_distances
    )


@pytest.mark.parametrize("target", ["signed", "distance"])
def test_the_objective_rises_along_the_normal(tree_models, unseen, target):
    objective = LearnedObjective(tree_models[target], read_image(unseen[0].image_path))
    truth = unseen[0].points
    away = (
        0.06
        * np.ptp(truth[:, 1])
        * contour_normals(truth, practice.STOVE)
        * (np.arange(28)[:, None] % 2 * 2 - 1)
    )
    assert objective.values(truth + away).mean() > 1.3 * objective.values(truth).mean()


def test_a_file_whose_features_are_for_other_points_is_refused(tree_models, tmp_path):
    save_model(tree_models["signed"], tmp_path / "good.haar")
    with zipfile.ZipFile(tmp_path / "good.haar") as good, zipfile.ZipFile(tmp_path / "bad.haar", "w") as bad:
        header = json.loads(good.read("header.json"))
        header["model"]["stages"][0]["features"]["selected"].append([0])
        for name in good.namelist():
            bad.writestr(name, json.dumps(header) if name == "header.json" else good.read(name))
    with pytest.raises(HaartrackError, match=r"bad\.haar.*another number of points"):
        load_model(tmp_path / "bad.haar")
