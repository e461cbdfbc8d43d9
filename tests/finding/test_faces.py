"""What the shipped detector finds, and how it and the fit decide together."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

from tests.core.support import BACKDROP, COLLINS, error, scene
from tracker import HaartrackError, Tracker, load_model, track_source
from tracker.fit.fitter import Fitter
from tracker.locate.finder import FOUND_LOGIT, TURNED_DOUBT, Finder
from tracker.locate.search import STILL, VIDEO
from tracker.model.model_file import FIRST_SHIPPED_MODEL
from tracker.source.photo import read_image

MIDDLE = (320, 180, 90)


def rolled(degrees):
    frame, (truth,) = scene(MIDDLE)
    motion = cv2.getRotationMatrix2D(MIDDLE[:2], degrees, 1)
    return cv2.warpAffine(frame, motion, (640, 360), borderValue=(BACKDROP,) * 3), cv2.transform(
        truth[None], motion
    )[0]


def first_found(tracker, frames):
    return next(
        ((n, faces) for n, frame in enumerate(frames) if (faces := tracker.update(frame, n / 30))), None
    )


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_any_roll_is_found_in_a_still_and_within_a_second_of_video(degrees):
    frame, truth = rolled(degrees)
    assert [error(face.landmarks, truth) < 0.08 for face in Tracker(8).fit(frame)] == [True]
    number, (face,) = first_found(Tracker(8), [scene()[0]] * 20 + [frame] * 30)
    assert number >= 20 and error(face.landmarks, truth) < 0.08


@pytest.mark.parametrize("size", [(320, 240), (1920, 1080), (3840, 2160)])
def test_a_face_of_32_pixels_is_found_at_any_picture_size_unless_min_face_is_larger(size):
    frame, (truth,) = scene((size[0] - 90, 120, 32, COLLINS), size=size)
    assert [error(face.landmarks, truth) < 0.1 for face in Tracker().fit(frame)] == [True]
    assert not Tracker(min_face=80).fit(frame)


def test_a_small_face_that_enters_is_picked_up_within_three_tenths_of_a_second():
    empty, entered = scene(size=(1280, 720))[0], scene((900, 500, 34), size=(1280, 720))[0]
    assert first_found(Tracker(), [empty] * 25 + [entered] * 9)


@pytest.mark.parametrize(("x", "gain"), [(35, 1), (320, 0.1)], ids=["cut by the edge", "dark"])
def test_a_hard_face_is_found(x, gain):
    frame, (truth,) = scene((x, 180, 110))
    assert [
        error(face.landmarks, truth) < 0.15 for face in Tracker().fit(cv2.convertScaleAbs(frame, alpha=gain))
    ] == [True]


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "grass", "page", "coins"])
def test_no_face_on_a_background_that_training_never_saw(name):
    picture = getattr(data, name)()
    assert not Tracker(8).fit(picture)
    assert not first_found(Tracker(8), [picture[:, shift : shift - 80] for shift in range(0, 80, 2)])


def test_the_detector_and_the_fit_make_up_for_each_other(monkeypatch):
    model, (frame, _) = load_model(), scene(MIDDLE)

    def finder(found_logit):
        return Finder(replace(model, found_logit=found_logit), Fitter(model), model.stages[-1], None)

    start = finder(0).scan(frame, (0, 0, 640, 360), 38).starts(frame, STILL, [])[0]
    fit = finder(0).fit(frame, start, STILL, False)

    def accepts(detector_surplus, fit_surplus, care=STILL, turned=False, start=start):
        given = start._replace(logit=FOUND_LOGIT + detector_surplus)
        return bool(finder(fit.logit - fit_surplus).fit(frame, given, care, turned))

    assert accepts(-0.3, 3) and not accepts(-0.3, 0.1)
    assert accepts(3, -3) and not accepts(0.1, -3)
    assert not accepts(3, -3, VIDEO) and not accepts(30, -12)
    astray = start._replace(box=start.box + np.float32([0, 0, 0.35 * start.width, 0]))
    monkeypatch.setattr(Fitter, "converge", lambda *_: fit)
    assert accepts(3, 0.1, start=astray) and not accepts(3, -3, start=astray)
    assert accepts(TURNED_DOUBT / 2, 0) and not accepts(TURNED_DOUBT / 2, 0, turned=True)


def test_a_face_model_without_a_detector_uses_the_shipped_one_whatever_its_markup():
    first, (frame, truth) = load_model(FIRST_SHIPPED_MODEL), rolled(30)
    other = replace(first, markup=replace(first.markup, name="other"))
    for model in (first, other):
        assert model.detector is None and error(Tracker(model=model).fit(frame)[0].landmarks, truth) < 0.08
    with pytest.raises(HaartrackError, match="needs a box or a cascade"):
        Tracker(model=replace(other, markup=replace(other.markup, is_face=False)))


@pytest.mark.parametrize("name", ["mean", "modes", "screen", "judge"])
def test_a_detector_whose_parts_do_not_match_is_refused(name):
    detector = load_model().detector
    wrong = {
        "mean": detector.mean[1:],
        "modes": detector.modes[1:],
        "screen": detector.judge,
        "judge": detector.screen,
    }
    with pytest.raises(HaartrackError, match="detector"):
        replace(detector, **{name: wrong[name]}).validate(68)


@pytest.mark.parametrize("name", ["mask_frontal.jpg", "side_lit.jpg"])
def test_a_masked_or_side_lit_face_is_found(real_data, name):
    assert len(Tracker(8).fit(read_image(real_data / "cases" / name))) == 1


def test_a_face_lying_down_is_followed(real_data):
    faces = [result.faces[0] for result in track_source(real_data / "cases" / "sideways.mp4") if result.faces]
    across, down = np.abs(np.mean([face.landmarks[45] - face.landmarks[36] for face in faces], 0))
    assert len(faces) >= 45 and down > 3 * across
