"""Ids: with two people in scenes, on real clips, and each likeness test at its threshold."""

from dataclasses import replace
from math import sqrt

import numpy as np
import pytest

from tests.core.support import COLLINS, scene
from tracker import Tracker, load_model, track_source
from tracker.fit.fit import Fit
from tracker.fit.place import Place
from tracker.model.appearance import Likenesses
from tracker.track.cuts import Change
from tracker.track.identity import Identities
from tracker.track.roster import MOST_ABSENT, Roster
from tracker.track.state import Event, State
from tracker.track.track import Track

RATE, SIZE = 10, (400, 200)
WALL = np.linspace(70, 110, SIZE[0])[:, None]


def ids_in(*stretches):
    """The ids, from left to right, at the end of each (frames, place, ...) of one shot."""
    tracker, time_s, ids = Tracker(8), 0.0, []
    for count, *places in stretches:
        frame = scene(*places, size=SIZE, backdrop=WALL)[0]
        for _ in range(count):
            faces, time_s = tracker.update(frame, time_s), time_s + 1 / RATE
        ids.append([face.id for face in sorted(faces, key=lambda face: face.landmarks[0, 0])])
    assert tracker.shot == 0
    return ids


def test_a_face_that_returns_within_its_shot_has_its_id_and_a_stranger_in_its_place_does_not():
    small, other, host = (90, 100, 44), (90, 100, 44, COLLINS), (310, 100, 44)
    returns = ids_in((6, small), (40,), (8, other), (8, other, host))
    assert returns == [[0], [], [1], [1, 0]]
    assert ids_in((6, other, host), (3, host), (8, small, host))[-1][0] == 2


def test_two_who_cross_keep_their_ids():
    steps = [(1, (90 + x, 100, 60), (310 - x, 104, 62, COLLINS)) for x in range(0, 221, 10)]
    first, *_, last = ids_in((3, *steps[0][1:]), *steps, (8, *steps[-1][1:]))
    assert last == first[::-1] and len(first) == 2


@pytest.mark.parametrize(
    ("clip", "people"),
    [
        ("cases/three_people_ids.mp4", 3),
        ("clips/hard/webcam_three_people.avi", 3),
        ("clips/hard/foreman_leaves_frame.264", 1),
        ("cases/hand_wave_false_cut.264", 1),
    ],
)
def test_each_person_of_a_real_shot_has_one_id(real_data, clip, people):
    seen = {(result.shot, face.id) for result in track_source(real_data / clip) for face in result.faces}
    assert seen == {(0, number) for number in range(people)}


# From here on a "frame" is the look itself, so that a likeness can be set exactly.
SAME = Likenesses(covered=0.1, in_place=0.2, anywhere=0.3, across_cut=0.4)
ANNA, BORIS = np.eye(2)
FEATURES = np.random.default_rng(0).standard_normal((3, 500)).astype(np.float32)


class Verbatim:
    same = SAME

    def describe(self, frame, points):
        return frame


def like_anna(likeness):
    return likeness * ANNA + sqrt(1 - likeness**2) * BORIS


def fit(x=0.0, logit=9.0, covered=False, features=FEATURES[0]):
    return Fit(
        np.zeros((2, 2), np.float32), Place(x, 0, 1), logit, np.array([-1 if covered else 1]), 0, features
    )


@pytest.fixture(scope="module")
def identities():
    model = replace(load_model(), appearance=Verbatim(), found_logit=3.0)
    return Identities(model, [model.appearance])


def track_of(identities, look=ANNA, frames=5, **how):
    track = Track(fit(**how), None)
    for _ in range(frames):
        assert identities.observe(track, look, track.fit)
    return track


def assert_threshold(passes, least):
    assert passes(like_anna(least + 0.02)) and not passes(like_anna(least - 0.02))


@pytest.mark.parametrize(
    ("strictly", "covered", "least"),
    [(True, False, SAME.in_place), (True, True, SAME.covered), (False, False, SAME.covered)],
)
def test_a_questioned_track_is_judged_at_its_next_clear_fit(identities, strictly, covered, least):
    def passes(look):
        track = track_of(identities)
        identities.question(track, strictly)
        identities.question(track, False)
        assert identities.observe(track, BORIS, fit(logit=3.5)) and track.looks.number == 5
        return identities.observe(track, look, fit(covered=covered))

    assert_threshold(passes, least)


@pytest.mark.parametrize(
    ("change", "covered", "least"),
    [
        (Change(0, sure=True), True, SAME.across_cut),
        (Change(0, sure=False), False, SAME.anywhere),
        (Change(0, sure=False), True, SAME.covered),
        (Change(0, sure=True, gradual=True), False, SAME.anywhere),
        (Change(0, sure=False, gradual=True), False, SAME.in_place),
    ],
)
def test_the_surer_a_change_the_more_alike_a_face_that_goes_on(identities, change, covered, least):
    assert_threshold(
        lambda look: identities.goes_on(track_of(identities), look, fit(covered=covered), change), least
    )


@pytest.mark.parametrize(
    ("lost_as", "found_as", "least"),
    [
        ({"missing_s": 0.1}, {}, SAME.covered),
        ({"missing_s": 0.1, "jolted": True}, {}, SAME.in_place),
        ({"missing_s": 0.1, "cut_off": True}, {}, SAME.anywhere),
        ({"missing_s": 0.2, "cut_off": True}, {"x": 1}, SAME.anywhere),
        ({"missing_s": 0.1}, {"x": 3}, SAME.anywhere),
        ({"missing_s": 1.0}, {"x": 3}, SAME.in_place),
        ({"missing_s": 1.0}, {"covered": True}, SAME.covered),
        ({"missing_s": 2.0, "state": State.ABSENT}, {}, SAME.anywhere),
    ],
)
def test_the_less_a_lost_face_is_expected_the_more_alike_it_must_be(identities, lost_as, found_as, least):
    lost = track_of(identities)
    vars(lost).update({"state": State.LOST} | lost_as)
    assert_threshold(
        lambda look: identities.likeness_margin(track_of(identities, look, **found_as), lost) >= 0, least
    )


def test_a_poor_sight_where_a_face_just_was_is_nobody_new_yet(identities):
    lost, poor = track_of(identities), track_of(identities, BORIS, logit=3.5)
    assert identities.is_too_soon(poor, lost)
    assert not identities.is_too_soon(track_of(identities, BORIS), lost)
    assert not identities.is_too_soon(track_of(identities, BORIS, logit=3.5, x=2), lost)
    lost.missing_s = 1.0
    assert not identities.is_too_soon(poor, lost)


def turn(identities, track, look, frames, logit=9.0):
    """Features that change much in every frame. Returns which frames seemed unchanged."""
    calm = []
    for _ in range(frames):
        angle = 0.7 * (track.age - 4)
        moved = fit(features=np.cos(angle) * FEATURES[0] + np.sin(angle) * FEATURES[1], logit=logit)
        calm.append(identities.unchanged(track, moved))
        identities.observe(track, look, moved)
        track.fit = moved
    return calm


def test_a_change_is_sudden_only_if_it_is_large_and_unusual(identities):
    track = track_of(identities)
    assert identities.unchanged(track, fit(features=FEATURES[0] + 0.2 * FEATURES[1]))
    assert turn(identities, track, ANNA, 1) == [False] and track.jolted
    assert turn(identities, track, ANNA, 6)[-1]
    assert not identities.unchanged(track, fit(features=0.55 * track.fit.features + 0.83 * FEATURES[2]))
    poor = track_of(identities, logit=3.5)
    assert turn(identities, poor, ANNA, 1) == [False] and not poor.jolted


def test_looks_follow_a_turning_head_but_not_a_doubtful_fit(identities):
    track = track_of(identities)
    turn(identities, track, BORIS, 16, logit=1.0)
    assert track.looks.number == 5
    turn(identities, track, BORIS, 1)
    assert track.looks.number == 6 and track.looks.description @ BORIS < 0.2
    for look in (ANNA, BORIS):  # by its mean, and by its last
        assert identities.goes_on(track, look, fit(), Change(0, sure=True))


def test_looks_from_within_a_dissolve_are_forgotten(identities):
    track = track_of(identities)
    turn(identities, track, like_anna(0.7), 16)
    assert not identities.goes_on(track, BORIS, fit(), Change(16, sure=True, gradual=True))
    assert track.looks.number == 5


@pytest.mark.parametrize(("how", "passes"), [({}, False), ({"covered": True}, True), ({"logit": 3.5}, True)])
def test_a_calm_face_in_plain_view_must_stay_like_itself(identities, how, passes):
    track = track_of(identities)
    verdicts = [
        identities.unchanged(track, track.fit) and identities.observe(track, BORIS, fit(**how))
        for _ in range(40)
    ]
    assert all(verdicts[:25]) and all(verdicts) == passes


class NoFollower:
    def retry(self, track, frame):
        return None


def roster_of(identities, *tracks):
    roster = Roster(NoFollower(), identities, 3.0, 100)
    for track in tracks:
        roster.apply(Event.PROVED, roster.admit(track))
    return roster


def test_only_the_latest_of_the_long_lost_are_remembered(identities):
    looks = np.eye(MOST_ABSENT + 1)
    roster = roster_of(identities, *(track_of(identities, look, x=x) for x, look in enumerate(looks)))
    for track in list(roster.held):
        roster.apply(Event.MISSED, track)
        roster.retry(None, 3.0)
    assert not roster.missing and [track.id for track in roster.absent] == list(range(1, len(looks)))


def test_a_blur_gets_no_id_of_its_own(identities):
    roster = roster_of(identities, anna := track_of(identities))
    roster.apply(Event.MISSED, anna)
    assert roster.admit(track_of(identities, BORIS, logit=3.5)) is None
    assert roster.admit(track_of(identities, BORIS)).id == 1


def test_of_two_tracks_that_meet_the_one_left_must_prove_whose_face_it_has(identities):
    roster = roster_of(identities, anna := track_of(identities), boris := track_of(identities, BORIS, x=1))
    boris.fit = fit()
    roster.tidy()
    assert roster.held == [anna] and not identities.observe(anna, BORIS, fit())


def test_a_jump_in_the_picture_casts_no_doubt_on_a_face_that_was_followed_with_ease(identities):
    roster = roster_of(identities, anna := track_of(identities))
    assert roster.reconsider(BORIS, [], Change(1, sure=True)) == ([], False) and roster.held == [anna]
