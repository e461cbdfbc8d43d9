import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_sample_image

from tests.core.support import BACKDROP, error, scene
from tracker import HaartrackError, Tracker, load_model
from tracker.locate.viola_jones import FRONTAL

LEFT, RIGHT = (170, 170, 120), (480, 190, 80)


def run(tracker, frames):
    return [tracker.update(frame, index / 30) for index, frame in enumerate(frames)]


def ids(faces):
    return [face.id for face in faces]


@pytest.mark.parametrize("adapt", [False, True])
def test_it_follows_a_known_motion_and_repeats_exactly(adapt):
    scenes = [scene((150 + 7 * step, 170 + step, 90 + step)) for step in range(40)]
    first, second = (run(Tracker(adapt=adapt), [frame for frame, _ in scenes]) for _ in range(2))
    for (face,), (again,), (_, (truth,)) in zip(first, second, scenes, strict=True):
        assert face.id == 0 and face.confidence > 0.9 and error(face.landmarks, truth) < 0.04
        assert face.landmarks.dtype == np.float32 and np.array_equal(face.landmarks, again.landmarks)


def test_faces_come_largest_first_and_the_largest_win():
    frame, truths = scene(RIGHT, LEFT)
    for faces in (Tracker(8).fit(frame), Tracker(8).update(frame, 0)):
        assert len(faces) == 2
        assert error(faces[0].landmarks, truths[1]) < 0.05 and error(faces[1].landmarks, truths[0]) < 0.05
    assert error(Tracker().fit(frame)[0].landmarks, truths[1]) < 0.05


def test_a_larger_face_takes_the_last_place():
    both, truths = scene(RIGHT, LEFT)
    (face,) = run(Tracker(), [scene(RIGHT)[0]] * 3 + [both] * 30)[-1]
    assert face.id == 1 and error(face.landmarks, truths[1]) < 0.05


def test_a_small_face_that_enters_is_picked_up_within_half_a_second():
    results = run(Tracker(8), [scene(LEFT)[0]] * 40 + [scene(LEFT, (500, 100, 34))[0]] * 15)
    assert ids(results[39]) == [0] and ids(results[-1]) == [0, 1]


def test_an_id_survives_a_brief_occlusion_and_nothing_is_drawn_on_the_cover():
    frame = load_sample_image("china.jpg")[:360].copy()
    head, (truth,) = scene(RIGHT)
    np.copyto(frame, head, where=head != BACKDROP)
    covered = frame.copy()
    covered[130:260, 420:540] = 128
    results = run(Tracker(), [frame] * 5 + [covered] * 10 + [frame] * 3)
    assert not any(results[5:15])
    assert ids(results[-1]) == [0] and error(results[-1][0].landmarks, truth) < 0.05


def test_a_cut_starts_a_shot_with_new_ids():
    tracker = Tracker(8)
    results = run(tracker, [scene(LEFT)[0]] * 5 + [scene((450, 170, 150))[0]] * 2)
    assert tracker.shot == 1 and ids(results[4]) == [0] and ids(results[5]) == [1]


def test_each_new_frame_size_is_searched_at_once():
    tracker = Tracker()
    results = run(tracker, [scene(LEFT, size=(400 + 10 * step, 360))[0] for step in range(3)])
    assert list(map(ids, results)) == [[0], [1], [2]] and tracker.shot == 2


def test_every_layout_of_a_frame_gives_the_same_face():
    frame, _ = scene(LEFT)
    read_only = frame.copy()
    read_only.flags.writeable = False
    layouts = [
        cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
        cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
        read_only,
        np.asfortranarray(frame),
        frame[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        frame[::-1].copy()[::-1],
        frame.repeat(2, axis=1)[:, ::2],
    ]
    expected = Tracker().fit(frame)[0].landmarks
    for layout in layouts:
        assert error(Tracker().fit(layout)[0].landmarks, expected) < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (2, 2, 4), (1, 500, 3), (500, 3), (30, 30, 1)])
def test_a_tiny_frame_has_no_face(shape):
    frame = np.zeros(shape, np.uint8)
    assert Tracker().fit(frame) == [] and run(Tracker(), [frame] * 3) == [[], [], []]


@pytest.mark.parametrize(
    ("frame", "timestamp_s", "cause"),
    [
        (None, 0, "NumPy array"),
        (np.zeros((9, 9, 3), np.float32), 0, "uint8"),
        (np.zeros((0, 9, 3), np.uint8), 0, "shape"),
        (np.zeros((3, 9, 9), np.uint8), 0, "shape"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), 0, "limit"),
        (np.zeros((9, 9), np.uint8), np.nan, "timestamp"),
    ],
)
def test_bad_input_names_its_cause_and_costs_no_face(frame, timestamp_s, cause):
    tracker, (good, _) = Tracker(), scene(LEFT)
    tracker.update(good, 0)
    with pytest.raises(HaartrackError, match=cause):
        tracker.update(frame, timestamp_s)
    assert ids(tracker.update(good, 0.1)) == [0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_faces": 0}, "max_faces"),
        ({"group": "nobody"}, "choose from auto, generic"),
        ({"box": (0, 0, -5, 5)}, "box"),
        ({"min_face": 4}, "narrowest face"),
        ({"min_face": np.nan}, "narrowest face"),
        ({"cascade": "absent.xml"}, "no such cascade"),
        ({"cascade": __file__}, "not an OpenCV cascade"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(HaartrackError, match=cause):
        Tracker(**options)


def test_a_users_cascade_or_box_starts_the_fit():
    frame, (truth,) = scene(LEFT)
    for options in ({"cascade": FRONTAL.replace("alt2", "default")}, {"box": (100, 80, 140, 140)}):
        assert error(Tracker(**options).update(frame, 0)[0].landmarks, truth) < 0.05


def test_a_face_that_slides_out_of_the_frame_is_right_or_gone():
    scenes = [scene((x, 170, 120)) for x in range(120, -120, -5)]
    results = run(Tracker(), [frame for frame, _ in scenes])
    assert all(results[:18]) and not results[-1]
    assert all(
        error(f.landmarks, t) < 0.2 for faces, (_, (t,)) in zip(results, scenes, strict=True) for f in faces
    )


def test_only_a_hard_frame_gets_the_review_stage():
    model, (clear, _) = load_model(), scene(LEFT)
    covered = clear.copy()
    covered[170:260, 110:230] = 90

    def landmarks(model, frame):
        tracker = Tracker(model=model, box=(100, 80, 140, 140), group="generic", smooth=False)
        return run(tracker, [clear] * 3 + [frame] * 3)[-1][0].landmarks

    alone = replace(model, review_stage=None)
    assert np.array_equal(landmarks(model, clear), landmarks(alone, clear))
    assert not np.array_equal(landmarks(model, covered), landmarks(alone, covered))


def test_covered_points_are_less_confident():
    frame, (truth,) = scene(LEFT)
    left, top = truth[48:].min(0).astype(int) - 12
    frame[top : top + 45, left : left + 75] = 200
    confidence = Tracker(box=(100, 80, 140, 140)).fit(frame)[0].point_confidence
    assert confidence[48:].max() < confidence[36:48].min()


_SCENES = [
    scene()[0],
    scene(LEFT)[0],
    scene(LEFT, RIGHT)[0],
    scene(RIGHT)[0],
    scene(LEFT, size=(320, 300))[0],
]


@given(st.lists(st.tuples(st.integers(-1, 4), st.floats(-5, 5)), max_size=10), st.integers(1, 3))
def test_state_stays_sound_through_any_order_of_frames_and_times(steps, max_faces):
    tracker, shot = Tracker(max_faces), 0
    for choice, timestamp_s in steps:
        if choice < 0:
            tracker.reset()
            continue
        faces = tracker.update(_SCENES[choice], timestamp_s)
        assert len(set(ids(faces))) == len(faces) <= min(max_faces, (0, 1, 2, 1, 1)[choice])
        assert all(np.isfinite(face.landmarks).all() and 0 <= face.confidence <= 1 for face in faces)
        assert tracker.shot >= shot
        shot = tracker.shot


def test_trackers_in_threads_are_independent():
    videos = [[scene((x + 3 * step, 170, 100))[0] for step in range(25)] for x in (150, 300, 450)]

    def landmarks(frames):
        return [faces[0].landmarks for faces in run(Tracker(2), frames)]

    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(landmarks, videos)), list(map(landmarks, videos)))


def test_tracking_needs_no_cache_folder_no_learning_library_and_sends_nothing(tmp_path):
    script = """
import os, sys, numba.core.caching
def refuse(self): raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
from tracker import Tracker
from tracker.source.demo import portrait
assert len(Tracker().update(portrait(), 0)) == 1
assert not {"sklearn", "skl2onnx", "matplotlib", "calibration"} & set(sys.modules)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, env=environment)
