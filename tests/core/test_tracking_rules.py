"""Each rule of a track's life. Where a rule is about confidence, the test sets the confidence."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import pairwise
from multiprocessing import get_context
from operator import attrgetter

import numpy as np
import pytest

from tests.core.support import CLOSE, COLLINS, error, scene
from tracker import Tracker, load_model, track_source
from tracker.cli.demo import write_demo_clip
from tracker.fit.step import Step
from tracker.track.state import TRANSITIONS, State

HOST = (170, 170, 110)
FRAME = scene(HOST)[0]


def run(tracker, frames):
    return [tracker.update(frame, index / 30) for index, frame in enumerate(frames)]


def without_search(tracker, frame):
    """It holds the frame's faces, and will look for no others."""
    assert tracker.update(frame, -1 / 30)
    tracker.search.newcomers = lambda *_: []
    return tracker


@pytest.fixture
def held_at(monkeypatch):
    """Whether the face is reported in each frame, when its log odds are so far over a new face's."""
    regress, found_logit, now = Step.regress, load_model().found_logit, [0.0]
    monkeypatch.setattr(Step, "regress", lambda step: regress(step)._replace(logit=found_logit + now[0]))

    def held_at(odds):
        now[0] = odds[0]
        tracker = without_search(Tracker(), FRAME)
        return [bool(tracker.update(FRAME, index / 30)) for index, now[0] in enumerate(odds)]

    return held_at


def test_every_state_is_reached_and_only_gone_is_final():
    assert set(TRANSITIONS.values()) == set(State) - {State.NEW}
    assert {state for state, _ in TRANSITIONS} == set(State) - {State.GONE}


def test_a_trusted_face_survives_a_hard_moment_but_not_a_long_one(held_at):
    held = held_at([9] * 5 + [-3.2] * 12)
    assert all(held[:8]) and not any(held[-3:])


def test_a_face_on_trial_is_dropped_where_a_trusted_one_goes_on(held_at):
    assert held_at([9] * 5 + [-1.5] * 10)[-1] and not held_at([0.3] * 5 + [-1.5] * 10)[-1]


def test_one_hopeless_fit_loses_even_a_trusted_face(held_at):
    assert held_at([9] * 5 + [-7.5]) == [True] * 5 + [False]


def test_a_trusted_face_comes_back_on_less_than_a_stranger_needs(held_at):
    assert held_at([9] * 5 + [-20, -0.8])[-1] and not held_at([9] * 5 + [-20, -2])[-1]


def test_a_lost_face_is_looked_for_where_it_was_for_two_seconds():
    covered = FRAME.copy()
    covered[90:270, 90:250] = 90
    for frames, expected in ((10, [0]), (65, [])):
        faces = run(without_search(Tracker(), FRAME), [FRAME] * 3 + [covered] * frames + [FRAME])[-1]
        assert [face.id for face in faces] == expected


def test_lost_faces_take_turns_at_being_looked_for():
    row = [(80 + 160 * n, 170, 70, *[COLLINS] * (n % 2)) for n in range(4)]
    tracker = without_search(Tracker(8), scene(*row)[0])
    faces = run(tracker, [scene(*row)[0]] * 3 + [scene(row[0])[0]] * 3 + [scene(*row)[0]] * 2)[-1]
    assert sorted(face.id for face in faces) == [0, 1, 2, 3]


def test_a_jump_beyond_the_tracking_step_is_caught_by_a_wider_one():
    jumped, (truth,) = scene((192, 170, 110))
    tracker = without_search(Tracker(), FRAME)
    tracker._roster.retry = lambda *_: None
    (face,) = run(tracker, [FRAME] * 3 + [jumped])[-1]
    assert face.id == 0 and error(face.landmarks, truth) < CLOSE


def test_momentum_keeps_a_steady_movement_to_one_step_a_frame(monkeypatch):
    frames = [scene((120 + 6 * n, 170, 110))[0] for n in range(30)]
    tracker, steps, regress = without_search(Tracker(), frames[0]), [], Step.regress
    run(tracker, frames[:10])
    monkeypatch.setattr(Step, "regress", lambda step: steps.append(1) or regress(step))
    assert all(run(tracker, frames[10:])) and len(steps) < 26


def test_a_face_that_outran_its_fit_is_expected_further_on():
    tracker = without_search(Tracker(), FRAME)
    tracker._roster.retry = lambda *_: None
    (track,) = tracker._roster.held
    tracker._follower.follow = lambda *_: False
    tracker._follower.reconsider = lambda *_: track.fit._replace(logit=-9.0)
    assert not tracker.update(FRAME, 0)
    moved = scene((220, 170, 110))[0]
    tracker._roster.admit(tracker._follower.begin(moved, tracker.search.whole(moved)[0]))
    assert (track.expected - track.fit.points)[:, 0].mean() == pytest.approx(48, abs=4)


def test_two_tracks_on_one_face_become_one():
    frame = scene(HOST, (470, 170, 110))[0]
    tracker = without_search(Tracker(8), frame)
    first, second = tracker._roster.held
    second.begin_at(first.fit)
    assert [face.id for face in tracker.update(frame, 0)] == [min(first.id, second.id)]


@pytest.mark.parametrize(("width", "takes_over"), [(118, False), (150, True)])
def test_a_newcomer_takes_the_last_place_only_if_clearly_larger(width, takes_over):
    (face,) = run(Tracker(), [FRAME] * 2 + [scene(HOST, (470, 180, width))[0]] * 35)[-1]
    assert (face.landmarks[:, 0].mean() > 320) == takes_over


def test_smoothing_steadies_a_still_face():
    rng = np.random.default_rng(0)
    frames = [(FRAME + rng.normal(0, 4, (360, 640, 1))).clip(0, 255).astype(np.uint8) for _ in range(25)]

    def shake(smooth):
        shapes = [faces[0].landmarks for faces in run(Tracker(smooth=smooth), frames)[8:]]
        return np.mean([error(*pair) for pair in pairwise(shapes)])

    assert shake(True) < 0.6 * shake(False)


def test_adapting_learns_from_the_review_stage_and_never_drifts():
    model = load_model()
    readout = model.stages[-1].readout.copy()
    readout[-1, 1::2] += 0.03  # the tracking step puts every point too low
    model = replace(model, stages=(*model.stages[:-1], replace(model.stages[-1], readout=readout)))
    frame, (truth,) = scene(HOST)
    plain, adapted = (
        [
            error(faces[0].landmarks, truth)
            for faces in run(Tracker(1, "generic", model=model, adapt=adapt), [frame] * 150)
        ]
        for adapt in (False, True)
    )
    assert max(adapted[20:]) < 0.8 * min(plain[20:])


def test_a_still_is_polished():
    model = load_model()
    readout = model.review_stage.readout.copy()
    readout[-1, 1::2] += 0.03
    shifted = replace(model, review_stage=replace(model.review_stage, readout=readout))
    (low,), (plain,) = (Tracker(model=each).fit(FRAME) for each in (shifted, model))
    assert (low.landmarks - plain.landmarks)[:, 1].mean() > 1


def test_faces_and_results_pickle_small_and_whole(tmp_path):
    result = next(track_source(write_demo_clip(tmp_path / "clip.mp4", 2)))
    (face,) = result.faces
    assert len(pickle.dumps(face)) < 8000 and len(pickle.dumps(result)) < 1.6 * result.frame.pixels.size
    read = attrgetter("landmarks", "pose", "expression", "shape_parameters", "point_confidence")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert all(map(np.array_equal, pool.submit(read, face).result(), read(face), strict=True))
        assert np.array_equal(pool.submit(attrgetter("image"), result).result(), result.image)
