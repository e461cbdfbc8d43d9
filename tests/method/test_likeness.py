"""Learning who is who from photos of people."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.special import logsumexp

from calibration.data.portraits import read_people
from calibration.data.shapes import mirrored
from calibration.learners.margin import MARGIN, SHARPNESS, MarginProjection, margin_gradients
from calibration.progress import no_report
from calibration.specialise.likeness import check_people, learn_likeness, measure_likenesses
from tests.core.support import COLLINS, HOPPER, scene
from tracker import HaartrackError, load_model
from tracker.model.appearance import unit_vectors
from tracker.model.model_file import save_model


def describe(appearance, who, width):
    frame, (points,) = scene((100, 100, width, who), size=(200, 200))
    return appearance.describe(frame, points)


def test_the_shipped_description_knows_a_person_at_any_size_and_in_a_mirror():
    model = load_model()
    appearance, large = model.appearance, describe(model.appearance, HOPPER, 110)
    assert large @ describe(appearance, HOPPER, 40) > appearance.same.named
    assert large @ describe(appearance, COLLINS, 110) < appearance.same.in_place
    frame, (points,) = scene((100, 100, 110), size=(200, 200))
    flipped = mirrored(points, model.markup) + np.float32([199, 0])
    assert large @ appearance.describe(frame[:, ::-1].copy(), flipped) > 0.999


def test_a_file_whose_folding_points_outside_its_features_is_refused(tmp_path):
    model = load_model()
    folding = replace(model.appearance.folding, twins=model.appearance.folding.twins + 1000)
    with pytest.raises(HaartrackError, match="appearance"):
        save_model(replace(model, appearance=replace(model.appearance, folding=folding)), tmp_path / "m.haar")
        load_model(tmp_path / "m.haar")


def test_the_gradients_are_those_of_the_loss():
    rng = np.random.default_rng(0)
    inputs, people = rng.normal(size=(6, 5)), np.arange(6) % 4
    weights = rng.normal(size=(5, 3)), unit_vectors(rng.normal(size=(4, 3)))

    def loss(projection, centres):
        logits = SHARPNESS * (unit_vectors(inputs @ projection) @ centres.T - MARGIN * np.eye(4)[people])
        return (logsumexp(logits, 1) - logits[np.arange(6), people]).sum() / SHARPNESS

    nudges = [1e-6 * rng.normal(size=each.shape) for each in weights]
    expected = sum(
        (g * n).sum() for g, n in zip(margin_gradients(inputs, people, *weights), nudges, strict=True)
    )
    assert loss(*map(np.add, weights, nudges, strict=True)) - loss(*weights) == pytest.approx(
        expected, rel=1e-3
    )


def test_new_people_are_told_apart_under_a_nuisance_that_outweighs_them():
    rng = np.random.default_rng(0)
    people = np.arange(300).repeat(4)
    features = np.hstack([rng.normal(size=(300, 30))[people], np.zeros((1200, 10))])
    features = (features + rng.normal(size=(1200, 40)) * np.repeat([0.3, 5], [30, 10])).astype(np.float32)
    learner = MarginProjection(24, steps=50).fit(features[:1000], people[:1000], np.full(250, 4))
    cosines = learner.transform(features[1000:]) @ learner.transform(features[1000:]).T - 2 * np.eye(200)
    assert (cosines.argmax(1) // 4 == np.arange(200) // 4).mean() > 0.95


def test_thresholds_let_through_their_shares_of_other_strangers_or_fewer():
    first, second = unit_vectors(np.random.default_rng(0).normal(size=(2, 1500, 64)))
    same, cosines = measure_likenesses(first[:600], np.arange(600)), first @ second.T
    assert (cosines >= same.in_place).mean() == pytest.approx(0.01, rel=0.2)
    assert 0 < (cosines >= same.across_cut).mean() < 1.5e-4 and cosines.max() < same.named < 1


def test_a_name_is_one_person_only_within_a_collection(tmp_path):
    for path in ("a/1/x.png", "a/1/deeper/y.png", "a/stray.png", "b/1/x.png"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    a, b = tmp_path / "a", tmp_path / "b"
    assert [sample.person for sample in read_people([[a], [b]])] == ["0/1", "0/1", "1/1"]
    assert [sample.person for sample in read_people([[a, b]])] == ["0/1"] * 3
    with pytest.raises(HaartrackError, match="a folder of photos for each person"):
        read_people([[b / "1"]])
    with pytest.raises(HaartrackError, match="30 people with two photos or more, not 1"):
        check_people(read_people([[a]]), load_model().markup)


def test_it_learns_from_folders_of_photos(tmp_path):
    """Each person is one of the two portraits, with blotches of their own."""
    rng, model = np.random.default_rng(0), load_model()

    def photo(person, width):
        frame, (points,) = scene((70, 70, 64, (HOPPER, COLLINS)[person % 2]), size=(140, 140))
        blotches = np.random.default_rng(person).uniform(0.7, 1.3, (24, 24))
        frame = (frame * cv2.resize(blotches, (140, 140))[..., None]).clip(0, 255).astype(np.uint8)
        return cv2.resize(frame, None, fx=width / 64, fy=width / 64), points * width / 64

    for person, number in np.ndindex(40, 2):
        (tmp_path / str(person)).mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / str(person) / f"{number}.png"), photo(person, rng.uniform(56, 72))[0])
    appearance = learn_likeness(model, read_people([[tmp_path]]), rng, no_report)
    save_model(replace(model, appearance=appearance, groups={}, classifier=None), tmp_path / "m.haar")
    loaded = load_model(tmp_path / "m.haar").appearance
    first, second = (
        np.array([loaded.describe(*photo(new, width)) for new in range(50, 60)]) for width in (55, 70)
    )
    assert ((first @ second.T).argmax(1) == np.arange(10)).all() and loaded.same == appearance.same
