"""Where shots end: by the picture alone, and with faces in it."""

import cv2
import numpy as np
import pytest
from skimage import data

from tests.core.support import BACKDROP, COLLINS, HOPPER, scene
from tracker import Tracker
from tracker.track.cuts import CutDetector

RATE, SIZE = 25, (320, 180)
COFFEE, CAT, ROCKET = (
    cv2.resize(cv2.cvtColor(picture(), cv2.COLOR_RGB2GRAY), SIZE, interpolation=cv2.INTER_AREA)
    for picture in (data.coffee, data.chelsea, data.rocket)
)
BLACK = np.zeros_like(CAT)


def play(frames):
    """Each frame's ids, and the frames that begin a shot."""
    tracker, ids, shots = Tracker(8), [], [0]
    for index, frame in enumerate(frames):
        ids.append([face.id for face in tracker.update(frame, index / RATE)])
        shots.append(tracker.shot)
    return ids, np.repeat(np.arange(len(ids)), np.diff(shots)).tolist()


def changes(frames):
    detector = CutDetector(frames[0][..., None])
    return [detector.look(frame[..., None], index, index / RATE) for index, frame in enumerate(frames)]


def before(backdrop, who=HOPPER, x=160, width=60):
    head = scene((x, 95, width, who), size=SIZE)[0]
    return np.where((head != BACKDROP).any(2), cv2.cvtColor(head, cv2.COLOR_BGR2GRAY), backdrop)


def dissolve(first, second, length):
    return [cv2.addWeighted(first, 1 - s, second, s, 0) for s in np.linspace(0, 1, length + 2)[1:-1]]


def joined(join, first, second):
    """The join begins with frame 21, between two looks at the picture."""
    between = {
        "cut": [],
        "dissolve": dissolve(first, second, 14),
        "slow dissolve": dissolve(first, second, 40),
        "fade": dissolve(first, BLACK, 8) + [BLACK] * 4 + dissolve(BLACK, second, 8),
    }[join]
    return [first] * 21 + between + [second] * 12


def in_bars(frame):
    return np.pad(frame[:, 105:215], ((0, 0), (105, 105)))


def in_graphics(frames):
    """A quarter of the picture, with a busy ticker."""
    surround, rng = cv2.resize(ROCKET, (640, 360)), np.random.default_rng(0)
    for frame in frames:
        picture = surround.copy()
        picture[40:220, 290:610] = frame
        picture[-36:] = rng.integers(0, 256, (1, 40), np.uint8).repeat(16, axis=1)
        yield picture


LAYOUTS = {"whole": list, "bars": lambda frames: map(in_bars, frames), "graphics": in_graphics}
JOINS = ["cut", "dissolve", "slow dissolve", "fade"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("join", JOINS[:2])
def test_a_join_without_faces_ends_one_shot(join, layout):
    frames = joined(join, COFFEE, CAT)
    (start,) = play(LAYOUTS[layout](frames))[1]
    assert 21 <= start <= len(frames) - 9


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("join", JOINS)
def test_no_id_passes_through_a_join_to_somebody_in_the_same_place(join, layout):
    frames = joined(join, before(COFFEE), before(CAT, COLLINS))
    ids, starts = play(LAYOUTS[layout](frames))
    assert len(starts) == 1 and starts[0] >= 21
    assert ids[20] == [0] and len(ids[-1]) == 1 and not any(0 in each for each in ids[-12:])


def test_a_face_that_appears_in_a_dissolve_does_not_keep_the_old_shot_going():
    ids, (start,) = play(joined("dissolve", before(BLACK + 40, x=70), before(CAT, COLLINS, x=240)))
    assert ids[-1] and not set().union(*ids[:start]) & set().union(*ids[start:])


def test_a_cut_of_the_whole_picture_is_found_in_its_frame_though_movement_follows():
    assert play([COFFEE] * 20 + [np.roll(CAT, 40 * step, 1) for step in range(5)])[1] == [20]


def test_a_cut_stands_out_from_a_pan_of_which_only_some_frames_were_seen():
    detector = CutDetector(COFFEE[..., None])
    for index in range(0, 40, 4):
        detector.look(np.roll(COFFEE, 3 * index, 1)[..., None], index, index / RATE)
    assert detector.look(CAT[..., None], 38, 38 / RATE)


def test_a_face_that_changes_just_after_a_cut_ends_no_second_shot():
    first, second = before(CAT, width=40), before(CAT, COLLINS, width=40)
    ids, starts = play([before(COFFEE, x=60)] * 20 + [first] * 7 + [second] * 3)
    assert starts == [20] and ids[-1] == [2]


def test_a_fade_ends_one_shot_however_faint_its_picture():
    faint = CAT // 8 + 40
    assert (
        len(play([faint] * 21 + dissolve(faint, BLACK, 8) + [BLACK] * 20 + dissolve(BLACK, COFFEE, 8))[1])
        == 1
    )


def test_a_clip_may_begin_with_a_fade_or_in_a_pan():
    assert play([BLACK] * 20 + dissolve(BLACK, CAT, 4) + [CAT] * 10)[1] == []
    assert play([np.roll(COFFEE, 30 * step, 1) for step in range(10)])[1] == []


@pytest.mark.parametrize("speed", [1, 4, 16])
def test_a_pan_is_no_cut(speed):
    shifts = np.cumsum(np.clip(np.arange(-15, 35) / 10, 0, 1) * speed).astype(int)
    assert play([np.roll(COFFEE, shift, 1) for shift in shifts])[1] == []


def test_a_repeated_frame_is_not_the_calm_after_a_cut():
    frames = [COFFEE] * 21 + [np.roll(COFFEE, 10 * (1 + step // 2), 1) for step in range(12)]
    assert play(in_graphics(frames))[1] == []


def test_flicker_in_the_dark_is_no_cut():
    bands = np.tile(np.arange(SIZE[0]) // 32 % 2 * 5, (SIZE[1], 1)).astype(np.uint8)
    assert play([bands] * 21 + [np.roll(bands, 16, 1) + 12] * 8)[1] == []
    assert play([BLACK, CAT // 12] * 10)[1] == []


def test_a_cut_is_found_in_a_window_amid_grain():
    rng = np.random.default_rng(0)
    frames = [
        cv2.add(f, rng.integers(0, 6, f.shape, np.uint8)) for f in in_graphics(joined("cut", COFFEE, CAT))
    ]
    assert len(play(frames)[1]) == 1


def test_something_large_that_slides_over_the_picture_is_no_dissolve():
    frames = [np.hstack([CAT[:, -edge:], COFFEE[:, edge:]]) for edge in range(1, 300, 8)]
    assert not any(change and change.gradual for change in changes([COFFEE] * 14 + frames))


def test_the_rest_of_a_fade_ends_no_second_shot():
    frames = [COFFEE] * 21 + dissolve(COFFEE, BLACK, 8) + [BLACK] + dissolve(BLACK, CAT, 8) + [CAT] * 12
    assert len(play(in_graphics(frames))[1]) == 1


def test_once_a_dissolve_is_seen_the_face_in_it_is_checked_in_every_frame():
    frames = joined("slow dissolve", before(COFFEE), before(CAT, COLLINS, x=161))
    starts = [play(frames[skipped:])[1][0] + skipped for skipped in range(3)]
    assert max(starts) - min(starts) <= 1


def test_light_and_a_small_inset_are_no_cuts():
    inset = CAT.copy()
    inset[16:80, 16:112] = 255 - COFFEE[16:80, 16:112]
    for frames in (joined("cut", COFFEE, COFFEE // 2), joined("cut", CAT, inset)):
        assert play(frames)[1] == []


def test_a_caption_over_the_picture_is_no_cut():
    assert (
        play(joined("cut", CAT, np.where(np.indices(CAT.shape).sum(0) // 30 % 3, CAT, 255).astype(np.uint8)))[
            1
        ]
        == []
    )


@pytest.mark.parametrize("join", JOINS[:2])
def test_the_shot_goes_on_with_a_face_whose_backdrop_changes(join):
    ids, starts = play(joined(join, before(COFFEE), before(CAT)))
    assert starts == [] and all(each == [0] for each in ids)


@pytest.mark.parametrize(("join", "stay"), [("cut", 0), ("dissolve", 45)])
def test_a_change_of_backdrop_is_forgotten_by_the_time_that_the_face_leaves(join, stay):
    first, *leaving = [before(CAT, x=x, width=36) for x in range(280, 360, 5)]
    assert play(joined(join, before(COFFEE, x=280, width=36), first)[:-8] + [first] * stay + leaving)[1] == []


@pytest.mark.parametrize("framing", [{"width": 80}, {"x": 190}])
def test_a_cut_to_the_same_person_in_another_framing_ends_the_shot(framing):
    ids, starts = play(joined("cut", before(COFFEE), before(CAT, **framing)))
    assert starts == [21] and ids[-1] == [1]


def test_so_does_such_a_cut_inside_graphics():
    ids, starts = play(in_graphics(joined("cut", before(COFFEE, x=70), before(CAT, x=240))))
    assert starts == [21] and ids[21] == [1]


def test_one_small_face_turning_into_another_is_a_cut():
    ids, starts = play(joined("cut", before(CAT, width=40), before(CAT, COLLINS, width=40)))
    assert starts == [21] and ids[20:22] == [[0], [1]]


def test_a_dissolve_in_a_small_inset_is_noticed_within_a_second_or_so():
    frames = joined("dissolve", before(CAT, width=36), before(CAT, COLLINS, width=36))
    assert play(frames[:10] + frames[21:] + frames[-1:] * 10)[0][-1] == [1]


def test_a_sheet_that_is_raised_over_the_face_is_no_cut():
    frames = [before(CAT // 2, width=36).copy() for _ in range(45)]
    for index, frame in enumerate(frames[21:]):
        frame[max(128 - 6 * max(index - 6, 0), 0) :, 30:290] = 230
    ids, starts = play(frames)
    assert ids[27] == [0] and ids[-1] == [] and starts == []


@pytest.mark.parametrize("speed", [25, 45])
def test_a_waving_hand_is_no_cut(speed):
    frames = [before(CAT)] * 21
    for x in [*range(-40, 300, speed), *range(300, -120, -speed)]:
        hand = np.roll(COFFEE // 3 + 170, x, 1)
        mask = cv2.ellipse(np.zeros_like(CAT), ((x, 110), (130, 190), 10), (1,), -1)
        frames.append(np.where(mask, hand, frames[0]))
    ids, starts = play(frames + frames[:8])
    assert starts == [] and [] in ids and ids[-1] == [0] and max(map(max, filter(None, ids))) == 0
