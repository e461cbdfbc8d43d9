from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from calibration.cli import app
from calibration.data.crops import load_crops
from calibration.data.labels import read_labels
from calibration.evaluation.specialists import OWN, compare
from calibration.specialise.persons import learn_profile
from tests.core.support import error, labelled_portraits, scene
from tracker import HaartrackError, Tracker, load_model
from tracker.cli.demo import write_demo_clip
from tracker.model.profile import load_profile, save_profile
from tracker.source.images import read_image

HABIT = (0.0, 0.02)  # this person's labels all sit a little low


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return labelled_portraits(tmp_path_factory.mktemp("person"), 6, shift=HABIT)


@pytest.fixture(scope="module")
def profile(samples):
    model = load_model()
    return learn_profile(model, load_crops(samples[:3], model.markup), "anchor")


def test_a_saved_profile_fits_its_person_better(profile, tmp_path):
    path = tmp_path / "anchor.person"
    save_profile(profile, path)
    frame, (truth,) = scene((300, 170, 130))
    truth += np.multiply(HABIT, 130)
    (generic,), (own,) = Tracker().fit(frame), Tracker(persons=[path]).fit(frame)
    assert (generic.person, own.person) == (None, "anchor") and path.stat().st_size < 5e6
    assert error(own.landmarks, truth) < 0.6 * error(generic.landmarks, truth)


def test_the_review_stage_does_not_halve_a_profile(profile):
    frame, _ = scene((300, 170, 130))

    def shift(model):
        (own,), (generic,) = (
            Tracker(model=model, group=name, box=(225, 75, 150, 150)).fit(frame) for name in model.groups
        )
        return (own.landmarks - generic.landmarks)[:, 1].mean()

    model = replace(
        load_model(), groups={"own": profile.stage, "plain": replace(profile.stage, correction=None)}
    )
    assert shift(model) == pytest.approx(shift(replace(model, review_stage=None)), rel=0.25)


def test_strangers_are_fitted_as_without_it(profile, real_data):
    for sample in read_labels(real_data / "stills" / "muct")[::100]:
        image = read_image(sample.image_path)
        (plain,), (loaded,) = Tracker().fit(image), Tracker(persons=[profile]).fit(image)
        assert loaded.person is None and np.array_equal(plain.landmarks, loaded.landmarks)


def test_a_profile_of_another_markup_or_a_damaged_one_is_refused(profile, tmp_path):
    path = tmp_path / "other.person"
    for changes, cause in (
        ({"markup": "muct76"}, "points of muct76"),
        ({"description": np.zeros(3)}, "misshapen"),
        ({"stage": replace(profile.stage, correction=np.zeros(3))}, "misshapen"),
    ):
        save_profile(replace(profile, **changes), path)
        with pytest.raises(HaartrackError, match=f"other.person: .*{cause}"):
            Tracker(persons=[path])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(HaartrackError, match="damaged"):
        Tracker(persons=[path])


def test_the_command_learns_from_a_clip_without_labels(tmp_path):
    clip, out = write_demo_clip(tmp_path / "clip.mp4", 20), tmp_path / "grace.person"
    assert CliRunner().invoke(app, ["person", str(clip), "--out", str(out)]).exit_code == 0
    frame, (truth,) = scene((300, 170, 130))
    (face,) = Tracker(persons=[load_profile(out, load_model())]).update(frame, 0)
    assert face.person == "grace" and error(face.landmarks, truth) < 0.03


def test_the_comparison_credits_the_profile(samples):
    comparison = compare(load_model(), samples)
    gain, low, high = comparison.gain(OWN)
    assert gain > 30 and low <= gain + 1e-6 and gain - 1e-6 <= high
    assert comparison.cross_table()[0] == ["Function of", "on p0"] and comparison.figure().axes[0].patches


def test_groups_and_profiles_hold_still_over_many_frames(profile):
    frame, (truth,) = scene((300, 170, 130))
    for options in ({"persons": [profile]}, *({"group": name} for name in load_model().group_names)):
        tracker = Tracker(**options)
        shapes = [tracker.update(frame, step / 30)[0].landmarks for step in range(150)]
        near = 0.08 if options.get("group") in ("left", "right") else 0.05  # the face is frontal
        assert error(shapes[-1], shapes[30]) < 0.005 and error(shapes[-1], truth) < near


def test_a_named_group_is_used_and_auto_never_flickers():
    model, (frame, _) = load_model(), scene((300, 170, 130))
    fits = {name: Tracker(group=name).fit(frame)[0] for name in ("generic", *model.group_names)}
    assert [face.group for face in fits.values()] == list(fits) and len(fits) > 2
    assert len({face.landmarks.tobytes() for face in fits.values()}) == len(fits)
    tracker = Tracker()
    groups = [tracker.update(scene((200 + step, 170, 100))[0], step / 30)[0].group for step in range(70)]
    assert len(set(groups) - {"generic"}) <= 1 and groups == sorted(
        groups, key=lambda name: name != "generic"
    )
