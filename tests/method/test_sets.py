"""Training on several sets, taking it up again, and the functions of head turns."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from calibration import practice
from calibration.cli.sets import read_sets
from calibration.data.markups import IBUG_68
from calibration.data.sets import LabelledSet, load_sets
from calibration.data.shapes import far_side, learn_shape_model, mirrored, turns_of
from calibration.examples.augment import Augmenter, Variation
from calibration.examples.source import ExampleSource
from calibration.learners.joint import learner
from calibration.learners.joint.mirror import mirror_stage
from calibration.learners.joint.network import JointRegressor
from calibration.learners.recipe import Recipe, StageRecipe
from calibration.learners.workshop import Workshop
from calibration.train import train_model
from tests.core.support import scene
from tracker import HaartrackError, load_model
from tracker.features.gradient_boxes import GradientBoxes
from tracker.fit.step import Step

FEATURES = GradientBoxes(32, 22, (-4, 0, 4))


def test_sets_are_drawn_by_weight_and_keep_their_pixels_on_disk(photos, tmp_path):
    sets = [LabelledSet(photos[:8], 3.0), LabelledSet(photos[8:], covered=(1, 2))]
    data = load_sets(sets, practice.STOVE, scratch=tmp_path / "pixels")
    augmenter = Augmenter(data.training, data.shape_model, data.markup, Variation(rarity=0))
    drawn = augmenter.pick(4000, np.random.default_rng(0))
    assert np.mean([crop.weight == 3 for crop in drawn]) == pytest.approx(0.75, abs=0.03)
    assert {tuple(np.flatnonzero(~crop.visible)) for crop in drawn} == {(), (1, 2)}
    in_memory = load_sets(sets, practice.STOVE).training
    for stored, held in zip(data.training, in_memory, strict=True):
        assert not isinstance(stored.picture, np.ndarray) and np.array_equal(stored.image, held.image)


def test_points_that_a_set_leaves_empty_are_inferred_but_teach_nothing(photos):
    known = np.arange(28)[:, None] < 6
    partial = [replace(photo, points=np.where(known, photo.points, np.nan)) for photo in photos[12:]]
    data = load_sets([LabelledSet(photos[:12]), LabelledSet(partial)], practice.STOVE)
    truth = load_sets([LabelledSet(photos[12:])], practice.STOVE).training[0].points
    crop = data.training[11]
    assert crop.labelled.sum() == 6 and crop.visible.all()
    assert np.abs((crop.points - crop.points[0]) - (truth - truth[0])).mean() < 3
    source = ExampleSource(Augmenter([crop], data.shape_model, data.markup, Variation()), FEATURES, 0.05)
    views = source.views([crop], np.random.default_rng(0))
    assert np.array_equal(source.read(views, [views[0].points])[0].targets.weights[0], known[:, 0])


@pytest.mark.parametrize(
    ("weights", "covers", "cause"),
    [
        (["other=2"], [], "one of the sets"),
        (["SET=0"], [], "above 0"),
        (["SET=nan"], [], "above 0"),
        ([], ["SET=3-28"], "from 0 to 27"),
    ],
)
def test_a_bad_option_for_a_set_names_its_cause(photos, weights, covers, cause):
    folder = photos[0].image_path.parent
    with pytest.raises(HaartrackError, match=cause):
        read_sets(
            [folder], *([text.replace("SET", str(folder)) for text in texts] for texts in (weights, covers))
        )


def test_options_find_their_set_however_its_path_is_spelled(photos, unseen, monkeypatch):
    first, second = photos[0].image_path.parent, unseen[0].image_path.parent
    monkeypatch.chdir(first.parent)
    sets = read_sets([Path(first.name), second], [f"{first}/=2.5"], [f"{second}=0-2, 7"])
    assert [(each.weight, each.covered) for each in sets] == [(2.5, ()), (1, (0, 1, 2, 7))]


def test_a_second_run_takes_finished_stages_unless_the_data_changed(photos, tmp_path, monkeypatch):
    def train(samples):
        recipe = Recipe((StageRecipe(FEATURES, 0.1, learner.JointLearner(10, (4,), (8,))),))
        return train_model([LabelledSet(samples)], practice.STOVE, recipe, parts=(), folder=tmp_path).digest

    first = train(photos)
    assert {path.suffix for path in tmp_path.iterdir()} == {".part"}  # no pictures stay
    monkeypatch.setattr(Workshop, "_run", lambda *_: pytest.fail("it learned again"))
    assert train(photos) == first
    with pytest.raises(pytest.fail.Exception):
        train([replace(photo, points=photo.points + 0.5) for photo in photos])


def test_a_stage_goes_on_from_its_checkpoint(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "CHECKPOINT_PERIOD", 20)
    data, shares = load_sets([LabelledSet(photos)], practice.STOVE), []
    source = ExampleSource(
        Augmenter(data.training, data.shape_model, data.markup, Variation()), FEATURES, 0.1
    )

    def learn(report):
        network = JointRegressor((4,), (8,), total_steps=30, learning_rate=0 if shares else 0.01)
        shares.append(network)
        learner.JointLearner(30, (4,)).fit_network(
            network, source, np.random.default_rng(0), report, tmp_path / "c"
        )

    def interrupt(share):
        if share >= 20 / 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learn(interrupt)
    learn(shares.append)
    interrupted, resumed, *done = shares
    assert (
        done == [25 / 30, 1]
        and resumed.readout_.any()
        and np.array_equal(resumed.readout_, interrupted.readout_)
    )


def test_a_mirrored_stage_fits_a_mirrored_picture_alike():
    stage, (frame, (truth,)) = load_model().stages[-1], scene((300, 170, 120))
    start = (truth + np.random.default_rng(0).normal((2, -1), 1, truth.shape)).astype(np.float32)

    def flipped(points):
        return mirrored(points, IBUG_68) + np.float32([639, 0])

    fit = Step(stage).run(frame, start)
    other = Step(mirror_stage(stage, IBUG_68)).run(frame[:, ::-1].copy(), flipped(start))
    assert np.abs(flipped(other.points) - fit.points).max() < 0.1 and np.abs(fit.points - start).max() > 2
    np.testing.assert_allclose(other.point_logits[IBUG_68.mirror_order], fit.point_logits, atol=0.1)


def test_a_turn_is_measured_and_hides_the_side_that_it_turns_away():
    model = load_model().shape_model
    (x, y), turn = model.mean.T, 0.85
    shape = np.column_stack([x * np.cos(turn) + model.depths * np.sin(turn), y])
    assert shape[30, 0] < shape[:, 0].mean() and turns_of(shape[None], model)[0] == pytest.approx(
        turn, abs=0.01
    )
    hidden = far_side(model.mean, turn)
    assert hidden[[0, 36]].all() and not hidden[[16, 45, 30]].any() and not far_side(model.mean, 0.3).any()


def test_a_shape_model_can_shut_one_eye_though_no_label_does():
    mean, rng = load_model().shape_model.mean, np.random.default_rng(0)
    model = learn_shape_model(100 * mean + rng.normal(0, 0.3, (300, 68, 2)), IBUG_68)
    wink = mean.copy()
    wink[[37, 38]] = wink[[41, 40]]
    lids = model.place(wink).model_points[[41, 37, 47, 43], 1]
    assert lids[0] - lids[1] < 0.3 * (lids[2] - lids[3])
