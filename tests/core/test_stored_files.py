"""What users stored with a released haartrack opens whole.

`fixtures/format1` has a model and a profile that 0.1.0 learned from `calibration.practice`, and their fits.
"""

from dataclasses import replace

import numpy as np
import pytest

from calibration import practice
from tests.core.support import FIXTURES, error
from tracker import HaartrackError, Tracker, load_model, track_source
from tracker.model.model_file import save_model
from tracker.model.profile import load_profile, save_profile

STORED, BOX = FIXTURES / "format1", (110, 65, 100, 110)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("function", ["generic", "group2", "person"])
def test_a_model_its_groups_and_its_profile_fit_as_they_did(tmp_path, function, saved_again):
    model, profile = STORED / "stove.haar", STORED / "stove.person"
    if saved_again:
        save_model(load_model(model), model := tmp_path / "again.haar")
        save_profile(load_profile(profile, load_model(model)), profile := tmp_path / "again.person")
    options = {"group": "generic", "persons": [profile]} if function == "person" else {"group": function}
    (face,) = Tracker(model=model, box=BOX, **options).fit(next(practice.clip_frames(1, seed=2))[0])
    misses = {
        name: np.abs(np.append(face.landmarks, face.confidence) - fit)
        for name, fit in np.load(STORED / "fits.npz").items()
    }
    assert min(misses, key=lambda name: misses[name].mean()) == function
    # A still with a profile now takes one more step, which so small a model needs.
    assert misses[function].mean() < (0.5 if function == "person" else 0.1) and misses[function][-1] < 0.02
    assert face.person == ("kitchen" if function == "person" else None)


def test_a_profile_names_the_model_that_it_lacks():
    with pytest.raises(HaartrackError, match=r"stove\.person.*belongs to model"):
        load_profile(STORED / "stove.person", replace(load_model(STORED / "stove.haar"), format_1_digest=""))


@pytest.mark.parametrize("name", ["stove", "stove-trees"])
def test_released_models_give_their_tables(real_data, name):
    folder = real_data / "cases" / "format1"
    then = np.load(folder / f"{name}.npz")
    faces = [r.faces[0] for r in track_source(folder / "stove.mp4", model=folder / f"{name}.haar", box=BOX)]
    misses = np.abs([face.landmarks for face in faces] - then["landmarks"])
    assert misses[:3].mean() < 0.01
    assert misses.mean() < 0.1  # a tree's splits magnify the processor's rounding from frame to frame


def test_a_profile_of_the_first_shipped_model_needs_no_option(real_data):
    folder = real_data / "cases" / "format1"
    faces = [r.faces[0] for r in track_source(folder / "portrait.mp4", persons=[folder / "portrait.person"])]
    then = np.load(folder / "portrait.npz")
    assert {face.person for face in faces} == set(then["person"])
    assert (
        np.mean(list(map(error, [face.landmarks for face in faces], then["landmarks"], strict=True))) < 0.01
    )
