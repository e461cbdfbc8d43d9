from dataclasses import replace

import numpy as np
import pytest

from calibration.data.crops import load_crops
from calibration.data.markups import IBUG_68
from calibration.data.mesh import triangulate
from calibration.data.sets import LabelledSet
from calibration.data.shapes import complete_shapes
from calibration.examples.augment import Augmenter, Variation
from calibration.examples.source import ExampleSource
from calibration.examples.warp import warp
from calibration.learners.export import export_classifier, export_stage
from calibration.learners.joint.learner import JointLearner, every_other_point
from calibration.learners.joint.network import CONFIDENCE_WEIGHT, VISIBILITY_WEIGHT, JointRegressor
from calibration.learners.recipe import Recipe, StageRecipe
from calibration.specialise.observations import Observations
from calibration.specialise.partition import best_partition, group_classifier, partitions
from calibration.specialise.turn_groups import _around
from calibration.train import train_model
from tests.core.support import error, labelled_portraits, scene
from tracker import HaartrackError, Tracker, load_model
from tracker.features.gradient_boxes import GradientBoxes
from tracker.locate.viola_jones import box_around
from tracker.model.markup import Contour, Markup
from tracker.model.model_file import save_model

FEATURES = GradientBoxes(48, 32, (-6, -2, 2, 6))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return labelled_portraits(tmp_path_factory.mktemp("portraits"), 12, people=4)


@pytest.fixture(scope="module")
def batch(samples):
    augmenter = Augmenter(load_crops(samples, IBUG_68), load_model().shape_model, IBUG_68, Variation())
    return next(ExampleSource(augmenter, FEATURES, 0.1).stream(None, np.random.default_rng(0), 48))


@pytest.mark.parametrize("one_sided", [False, True])
def test_only_a_turned_group_starts_from_other_faces_shapes(samples, one_sided):
    shape_model, crops = load_model().shape_model, load_crops(samples, IBUG_68)
    source = ExampleSource(Augmenter(crops, shape_model, IBUG_68, Variation(), one_sided), FEATURES, 1e-4)
    view = source.augmenter.plain_view(crops[0])
    other = view._replace(points=view.points * np.float32([0.6, 1]))
    starts = source.starts([view, other] * 100, np.random.default_rng(0))[::2]
    assert (np.mean([error(start, view.points) > 0.1 for start in starts]) > 0.1) == one_sided


def test_the_outermost_group_learns_on_toward_the_front_ever_less_often(samples):
    (crop,) = load_crops(samples[:1], IBUG_68)
    crops = [replace(crop, turn=turn) for turn in (0.9, -0.6, 0.45, 0.3, 0.0)]
    weights = [each.weight for each in _around(crops, 0.65, np.inf)]
    assert len(weights) == 4 and weights[0] == weights[1] == 1 > weights[2] > weights[3]
    assert [each.turn for each in _around(crops, 0.45, 0.65)] == [-0.6, 0.45]


def test_a_tiny_model_is_trained_saved_and_loaded_and_tracks_a_known_motion(samples, tmp_path):
    sparse, learner = replace(FEATURES, anchors=every_other_point(IBUG_68)), JointLearner(400, (12,), (64,))
    recipe = Recipe(
        (StageRecipe(FEATURES, 0.2, learner), StageRecipe(sparse, 0.06, learner)),
        review_stage=StageRecipe(FEATURES, 0.06, replace(learner, steps=150)),
    )
    model = train_model([LabelledSet(samples)], IBUG_68, recipe, groups=2)
    save_model(model, tmp_path / "tiny.haar")
    tracker = Tracker(model=tmp_path / "tiny.haar", box=(100, 100, 110, 110))
    assert tracker.model.digest == model.digest and tracker.model.group_names == ("group1", "group2")
    for step in range(25):
        frame, (truth,) = scene((150 + 4 * step, 170 - step, 90 + step))
        (face,) = tracker.update(frame, step / 30)
        assert error(face.landmarks, truth) < 0.06
    (still,) = Tracker(model=tracker.model, box=box_around(truth)).fit(frame)
    assert tracker.model.review_stage and error(still.landmarks, truth) < 0.06


def test_anchors_are_every_other_point_of_a_contour_and_every_loose_one():
    contours = Contour((0, 1, 2, 3), False), Contour((4, 3, 5), True)
    assert every_other_point(Markup("thing", 7, contours, ((0,), (1,)))) == (0, 2, 4, 5, 6)
    assert every_other_point(Markup("eye", 7, contours, ((0,), (1,)), closing_pairs=((1, 2),)))[:3] == (
        0,
        1,
        2,
    )


def test_the_seed_decides_the_model(samples):
    recipe = Recipe((StageRecipe(FEATURES, 0.1, JointLearner(10, (4,), (8,))),))
    first, again, other = (
        train_model([LabelledSet(samples)], IBUG_68, recipe, seed=seed, parts=()).digest for seed in (0, 0, 1)
    )
    assert first == again != other


def test_onnx_equals_scikit_learn_on_real_features(batch):
    readings = batch.readings
    network = JointRegressor((24, 8), (64, 32), 0.06, total_steps=60).fit(*batch)
    graph = export_stage(network, readings.features[0], readings.shape[0], network.readout_)
    runs = [
        graph.run(features=f, shape=s[None], readout=network.readout_) for f, s in zip(*readings, strict=True)
    ]
    for name, expected in (
        ("offsets", network.predict(readings)),
        ("logits", network.predict_logits(readings)),
    ):
        misses = np.array([run[name] for run in runs]).reshape(expected.shape) - expected
        assert misses.std() < 0.02 * expected.std()  # the graph rounds to bytes

    descriptions = readings.features[:, 30].astype(np.float32) / 255
    for count in (2, 3):
        classifier = group_classifier().fit(descriptions, np.arange(len(descriptions)) % count)
        chances = export_classifier(classifier, "description").run(description=descriptions)["probabilities"]
        np.testing.assert_allclose(chances, classifier.predict_proba(descriptions), atol=1e-5)


def loss(network, readings, targets, good):
    """The mean distance, and cross entropies. Whether a fit is good is a label, so it is held fixed."""
    outputs, points = network._forward(readings)[1].astype(float), network.point_count_
    misses = outputs[:, : 2 * points].reshape(-1, points, 2) - targets.offsets / network.offset_scale
    distance = (targets.weights * np.sqrt((misses**2).sum(2) + 1e-3)).mean(1)
    logits, wanted = outputs[:, 2 * points :], np.column_stack([good, targets.visible])
    entropy = np.logaddexp(0, logits) - wanted * logits
    return (
        distance + CONFIDENCE_WEIGHT * entropy[:, 0] + VISIBILITY_WEIGHT * good * entropy[:, 1:].mean(1)
    ).mean()


def test_the_networks_gradients_are_the_slopes_of_its_loss(batch):
    readings, targets = batch
    network = JointRegressor((6, 4), (16, 8), total_steps=20).fit(*batch)
    good = targets.good(np.linalg.norm(network.predict(readings) - targets.offsets, axis=-1))
    assert 0 < good.mean() < 1
    inputs, outputs = network._forward(readings)
    gradients = network._backward(inputs, network._loss_gradient(outputs, targets))
    # Each part of the loss has its own columns of the readout.
    parts = [("readout", np.s_[:, :136]), ("readout", np.s_[:, 136]), ("readout", np.s_[:, 137:])]
    for name, part in [*parts, *((name, ...) for name in gradients)]:
        weights = network.weights_[name]
        gradient = np.zeros_like(weights)
        gradient[part] = gradients[name].reshape(weights.shape)[part]
        values = []
        for sign in (1, -1):
            network.weights_[name] = weights + sign * 2e-3 * gradient / np.linalg.norm(gradient)
            values.append(loss(network, readings, targets, good))
        network.weights_[name] = weights
        assert (values[0] - values[1]) / 4e-3 == pytest.approx(np.linalg.norm(gradient), 0.05), name


def test_the_warp_carries_each_point_to_its_place():
    rng = np.random.default_rng(0)
    points = (np.indices((4, 4)).reshape(2, -1).T * 20 + 50 + rng.integers(-3, 4, (16, 2))).astype(np.float32)
    moved = points + rng.integers(-4, 5, points.shape).astype(np.float32)
    image = rng.integers(0, 256, (160, 160), np.uint8)
    warped = warp(image, points, moved, (170, 150), triangulate(points))
    assert np.array_equal(warped[*moved.astype(int).T[::-1]], image[*points.astype(int).T[::-1]])


def test_hidden_points_are_inferred():
    shape_model, rng = load_model().shape_model, np.random.default_rng(0)
    shapes = 100 * np.array(
        [shape_model.deform(rng.standard_normal(shape_model.mode_count)) for _ in range(80)]
    )
    hidden = shapes.copy()
    hidden[:5, [8, 30, 48]] = np.nan
    misses = np.abs(complete_shapes(hidden, IBUG_68) - shapes)[np.isnan(hidden)]
    assert misses.mean() < 0.6 * np.abs(shapes.mean(0) - shapes)[np.isnan(hidden)].mean()


def test_labels_outside_their_image_are_refused(samples):
    with pytest.raises(HaartrackError, match=r"0\.png: its points lie outside"):
        load_crops([replace(samples[0], points=samples[0].points + 500)], IBUG_68)


def test_every_partition_is_listed_once():
    assert [len(set(partitions(6, count))) for count in (1, 2, 3, 6)] == [1, 31, 90, 1]  # Stirling numbers


@pytest.mark.parametrize("people", [6, 120])
def test_the_partition_follows_fitting_error_not_the_most_obvious_looks(people):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), 3000 // people)
    kind, obvious = person % 2, person // 2 % 2
    looks = np.column_stack([obvious + 0.35 * kind - 0.6, 0.5 * kind - 0.25, np.ones(len(person))])
    looks += rng.normal(0, 0.3, (people, 3))[person] * (1, 0.1, 0)
    misses = rng.normal(0, 0.005, (len(person), 3, 2)) + 0.04 * (kind[:, None, None] - 0.5)
    groups = best_partition(Observations(person, looks, np.ones((len(person), 1)), misses, kind), looks, 2, 0)
    assert abs((groups == kind).mean() - 0.5) > 0.47
