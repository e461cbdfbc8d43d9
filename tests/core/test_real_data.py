"""Guards the shipped model's accuracy. The limits are a little above what it measures."""

import numpy as np
import pytest

from calibration.data.labels import read_labels
from calibration.evaluation.fits import fit_samples
from calibration.evaluation.metrics import point_to_point_error
from tracker import load_model, track_source


@pytest.mark.parametrize(("part", "limit"), [("common", 0.0335), ("challenging", 0.058)])
def test_300w_error(real_data, part, limit):
    model = load_model()
    fits = fit_samples(model, read_labels(real_data / "stills" / "300w" / f"test_{part}"))
    assert point_to_point_error(fits.fitted, fits.truth, model.markup).mean() < limit


def test_the_anchor_is_followed_in_every_frame_under_one_id(real_data):
    results = list(track_source(real_data / "clips" / "talking" / "news_anchor_woman_newsroom.mp4"))
    assert all(result.faces and result.faces[0].id == 0 and result.shot == 0 for result in results)
    mouth = [result.faces[0].expression.mouth_opening for result in results]
    assert np.ptp(mouth) > 0.08  # she speaks


@pytest.mark.parametrize("name", ["bottles_on_table.mp4", "cartoon_title_card.mp4", "squirrel.mp4"])
def test_no_face_is_drawn_where_there_is_none(real_data, name):
    assert (
        np.mean([bool(result.faces) for result in track_source(real_data / "clips" / "noface" / name)])
        <= 0.001
    )
