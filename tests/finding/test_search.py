"""Each rule of the search policy, seen in the scans that it asks for."""

import numpy as np
import pytest

from tracker import load_model
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.locate.finder import Finder
from tracker.locate.search import FILE_PATIENCE, Search

WHOLE = (0, 0, 640, 360)
GREY = np.full((360, 640, 1), 90, np.uint8)
SPOTTED = GREY.copy()
SPOTTED[100:132, 500:532] = 110
FACE = Place(150, 150, 100)


@pytest.fixture
def play(monkeypatch):
    """Gives, by frame number, the scans as (region, width) and the looks as (turn, least width)."""
    scans, looks, now = {}, {}, [0]

    class Recorded:
        def __init__(self, frame, region, width):
            scans[now[0]] = region, width

        def starts(self, frame, care, taken, turn, least):
            assert now[0] not in looks, "a frame does one look at most"
            looks[now[0]] = turn, least
            return []

    def play(frames, held=lambda number: [], cuts=(), max_faces=8, patience=None, **options):
        model = load_model()
        search = Search(model, Fitter(model), model.stages[-1], max_faces, **options)
        search.patience = patience or search.patience
        for now[0], frame in enumerate(frames):
            if now[0] in cuts:
                search.restart()
            search.newcomers(frame, held(now[0]))
        return scans, looks

    monkeypatch.setattr(Finder, "scan", Recorded)
    return play


def busy(count):
    return [GREY + np.uint8(number % 7 * 20) for number in range(count)]


def test_a_busy_picture_is_scanned_as_patience_says_and_at_once_after_a_cut(play):
    assert list(play(busy(100), cuts=[40], patience=FILE_PATIENCE)[0]) == [0, 30, 40, 70]


def test_a_picture_at_rest_is_scanned_only_now_and_then(play):
    noise = np.random.default_rng(0).integers(0, 6, (7, *GREY.shape), np.uint8)
    scans, _ = play([GREY + noise[number % 7] for number in range(200)])
    assert list(scans) == [0, 6, 12, 90, 180] and {region for region, _ in scans.values()} == {WHOLE}


def test_a_change_is_scanned_alone_until_every_turn_has_seen_it(play):
    scans, looks = play([GREY] * 31 + [SPOTTED] * 50)
    assert [number for number in scans if number > 30] == [36, 42, 48]
    left, top, right, bottom = scans[36][0]
    assert 320 < left < 490 and 542 < right <= 640 and 0 <= top < 90 and 142 < bottom < 270
    assert {turn for number, (turn, _) in looks.items() if number > 30} == {0, 1, 2, 3}


def test_a_small_change_counts_in_the_dark(play):
    assert 36 in play([GREY // 6] * 31 + [GREY // 6 + (SPOTTED - GREY) // 3] * 9)[0]


def test_a_patient_scan_looks_at_every_turn_in_the_frames_that_follow(play):
    looks = play(busy(10), patience=FILE_PATIENCE)[1]
    assert list(looks) == [0, 1, 2, 3] and {turn for turn, _ in looks.values()} == {0, 1, 2, 3}


def test_beside_a_face_a_scan_looks_at_one_turn_unless_it_is_the_one_now_and_then(play):
    looks = play(busy(100), held=lambda number: [FACE] * (number > 0), patience=FILE_PATIENCE)[1]
    assert [number for number in looks if number >= 30] == [30, 31, 60, 61, 90, 91, 92, 93]


def test_small_turned_faces_are_looked_for_only_while_none_is_held(play):
    looks = play(busy(8), held=lambda number: [FACE] * (number > 3))[1]
    assert [least for _, least in looks.values()] == [0, 0, 0, 60]


def test_scans_place_their_windows_differently_from_min_face_up(play):
    widths = {width for _, width in play(busy(13), min_face=50)[0].values()}
    assert len(widths) == 3 and min(widths) > 50 and max(widths) < 50 * 2**0.5


def test_a_full_tracker_looks_rarely_and_only_for_larger_faces(play):
    scans, _ = play(busy(70), held=lambda number: [FACE] * (number > 0), max_faces=1)
    assert list(scans) == [0, 30, 60] and 90 < scans[30][1] < 150


def test_the_whole_picture_is_scanned_after_a_face_goes(play):
    scans, _ = play([GREY] * 80, held=lambda number: [FACE] * (number < 70))
    assert scans[72][0] == WHOLE
