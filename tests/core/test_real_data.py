"""Guards the shipped model's accuracy. The limits are a little above what it measures."""

from itertools import groupby

import cv2
import numpy as np
import pytest

from benchmarks.scoring import face_errors
from calibration.data.labels import read_labels
from calibration.data.shapes import turns_of
from calibration.evaluation.fits import fit_samples
from tracker import Tracker, load_model, track_source
from tracker.fit.fitter import Fitter
from tracker.kernels.frames import checked_frame
from tracker.source.images import read_image


@pytest.mark.parametrize(("part", "limit"), [("common", 0.033), ("challenging", 0.06)])
def test_300w_error(real_data, part, limit):
    model = load_model()
    fits = fit_samples(model, read_labels(real_data / "stills" / "300w" / f"test_{part}"))
    assert face_errors(fits.fitted, fits.truth).mean() < 100 * limit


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


def eye_openings(clip, first, last):
    """(2, frames): the right eye's, then the left one's. Frames count from 1."""
    return np.array([result.faces[0].expression[:2] for result in track_source(clip)][first - 1 : last]).T


def test_each_eye_closes_on_its_own_in_a_photo(real_data):
    (face,) = Tracker().fit(read_image(real_data / "cases" / "wink_composite.png"))
    assert face.expression.right_eye_opening < 0.03 and face.expression.left_eye_opening > 0.06


def test_and_in_a_video(real_data):
    right, left = eye_openings(real_data / "cases" / "wink_real.mp4", 20, 26)
    assert right.max() < 0.025 and np.median(left) > 0.04 and left.min() > 0.038


@pytest.mark.parametrize(
    ("eye", "least"),
    [
        (1, 0.03),
        (0, 0.018),
        pytest.param(0, 0.03, marks=pytest.mark.xfail(strict=True, reason="it reads 0.021 to 0.031")),
    ],
)
def test_narrow_eyes_behind_glasses_are_open(real_data, eye, least):
    assert eye_openings(real_data / "cases" / "open_eyes_read_shut.mp4", 15, 23)[eye].min() > least


def test_lips_under_a_mask_are_not_confident(real_data):
    (face,) = Tracker().fit(read_image(real_data / "cases" / "mask_mouth_visible.jpg"))
    assert face.point_confidence[48:].mean() < 0.5 < face.point_confidence[36:48].mean()


def test_a_head_is_followed_from_one_profile_to_the_other(real_data):
    """A turn into profile, played backward in a mirror and then forward."""
    results = list(track_source(real_data / "clips" / "hard" / "news_reporter_second_face_enters.avi"))[100:]
    x = results[0].faces[0].landmarks[30, 0]
    frames = [result.image.copy() for result in results]
    for frame in frames:
        frame[:, 185:] = 0  # the second man
    mirror = np.array([[-1, 0, 2 * x], [0, 1, 0]])
    frames = [cv2.warpAffine(frame, mirror, frame.shape[1::-1]) for frame in frames[::-1]] + frames
    tracker = Tracker()
    faces = [tracker.update(frame, index / 30)[0] for index, frame in enumerate(frames)]
    groups = [group for group, _ in groupby(face.group for face in faces)]
    assert {face.id for face in faces} == {0} and len(groups) <= 9
    assert (groups[0], groups[-1]) == ("left", "right") and "front" in groups
    shapes = np.array([face.landmarks for face in faces])
    assert np.linalg.norm(np.diff(shapes, axis=0), axis=2).mean(1).max() < 0.15 * np.ptp(shapes[0, :, 1])
    assert faces[-1].point_confidence[42:48].mean() < 0.5 < faces[-1].point_confidence[36:42].mean()
    assert max(max(face.expression) for face in faces) < 1


@pytest.mark.parametrize("group", ["left", "right"])
def test_a_profiles_function_gives_up_a_half_turned_face(real_data, group):
    """Or a head that turns to the camera would never be handed on to the next group."""
    model, samples = load_model(), read_labels(real_data / "stills" / "300w" / "test_challenging")
    turns = turns_of(np.array([sample.points for sample in samples]), model.shape_model)
    half_turned = np.flatnonzero(np.abs(turns - (0.5 if group == "left" else -0.5)) < 0.1)
    step, shapes = Fitter(model).steps[model.groups[group]], []
    for row in half_turned:
        frame, points = checked_frame(read_image(samples[row].image_path)), samples[row].points
        for _ in range(8):
            points = step.run(frame, points).points
        shapes.append(points)
    assert np.median(np.abs(turns_of(np.array(shapes), model.shape_model) - turns[half_turned])) < 0.06
