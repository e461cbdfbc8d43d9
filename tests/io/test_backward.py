"""A recording is scanned rarely, yet each face has rows from its first frame."""

from dataclasses import replace

import numpy as np
import pytest

from tests.core.support import CLOSE, COLLINS, error, scene
from tracker import Tracker, load_model
from tracker.footage.stream import track_frames
from tracker.model.appearance import Likenesses
from tracker.source import Frame, Source, SourceBroke, SourceOptions

HOST, GUEST = (150, 170, 110), (470, 180, 70, COLLINS)


class Recording(Source):
    def __init__(self, pictures, breaks=False):
        super().__init__("recording", SourceOptions())
        self.pictures, self.breaks, self.read = pictures, breaks, 0

    def _read(self):
        for index, picture in enumerate(self.pictures):
            self.read += 1
            yield Frame(index, index / 30, picture[..., 1])
        if self.breaks:
            raise SourceBroke("cut short")


def frames(*spans):
    return [picture for count, *places in spans for picture in [scene(*places)[0]] * count]


def ids(source, max_faces=8):
    return [[face.id for face in result.faces] for result in track_frames(source, Tracker(max_faces))]


def test_a_face_has_rows_from_its_first_frame_in_order_and_in_place():
    scenes = [scene(HOST, *[(400 + 2 * n, 180, 140, COLLINS)] * (n >= 8)) for n in range(40)]
    results = list(track_frames(Recording([picture for picture, _ in scenes]), Tracker(8)))
    assert [result.frame.index for result in results] == list(range(40))
    assert [[face.id for face in result.faces] for result in results] == [[0]] * 8 + [[1, 0]] * 32
    for result, (_, truths) in list(zip(results, scenes, strict=True))[8:]:
        assert error(result.faces[0].landmarks, truths[1]) < CLOSE


def test_a_face_that_comes_just_before_the_end_is_found():
    assert ids(Recording(frames((35, HOST), (6, HOST, GUEST)))) == [[0]] * 35 + [[0, 1]] * 6


def test_so_is_one_just_before_a_cut_and_it_stays_in_its_shot():
    after = [scene((320, 170, 170), backdrop=220)[0]] * 5
    found = ids(Recording(frames((10, HOST), (10, HOST, GUEST)) + after))
    assert list(map(len, found)) == [1] * 10 + [2] * 10 + [1] * 5
    assert not set(found[19]) & set(found[20])


def test_one_who_returns_just_before_a_cut_keeps_their_id():
    back, after = (340, 90, 70, COLLINS), [scene((320, 170, 170), backdrop=220)[0]] * 5
    found = ids(Recording(frames((6, HOST, GUEST), (6, HOST), (8, HOST, back)) + after))
    assert found[:20] == [[0, 1]] * 6 + [[0]] * 6 + [[0, 1]] * 8


def test_a_shot_that_is_noticed_only_with_its_first_face_begins_where_that_face_came(monkeypatch):
    monkeypatch.setattr(Tracker, "shot", property(lambda tracker: int(bool(tracker._roster.held))))
    results = list(track_frames(Recording(frames((8,), (30, HOST))), Tracker(8)))
    assert [(result.shot, [face.id for face in result.faces]) for result in results] == [(0, [])] * 8 + [
        (1, [0])
    ] * 30


def test_the_past_never_gets_more_than_max_faces():
    found = ids(Recording(frames((5, GUEST), (40, HOST, GUEST))), max_faces=1)
    assert set(map(len, found)) == {1} and found[0] != found[-1]


def test_large_frames_are_held_for_less_long_and_lose_nothing(monkeypatch):
    monkeypatch.setattr("tracker.footage.backward.MAX_BYTES", 9 * 640 * 360)
    monkeypatch.setattr("tracker.footage.backward.BATCH_BYTES", 640 * 360)
    source, counts = Recording(frames((8, HOST), (32, HOST, GUEST))), []
    for result in track_frames(source, Tracker(8)):
        assert source.read - result.frame.index <= 11
        counts.append(len(result.faces))
    assert counts == [1] * 8 + [2] * 32


def test_a_small_picture_does_not_let_a_batch_of_large_ones_in(monkeypatch):
    for budget in ("MAX_BYTES", "BATCH_BYTES"):
        monkeypatch.setattr(f"tracker.footage.backward.{budget}", 640 * 360)
    source = Recording([np.zeros((8, 8, 3), np.uint8), *frames((30, HOST))])
    next(track_frames(source, Tracker()))
    assert source.read <= 3


def test_a_recording_that_breaks_off_first_gives_every_frame():
    results = []
    with pytest.raises(SourceBroke):
        results.extend(track_frames(Recording(frames((7, HOST)), breaks=True), Tracker()))
    assert len(results) == 7


def test_a_live_source_waits_for_nothing_and_gives_what_update_gives():
    source, tracker = Recording(frames((3, HOST), (12, HOST, GUEST))), Tracker(8)
    source.live = True
    for result in track_frames(source, Tracker(8)):
        assert source.read == result.frame.index + 1
        faces = tracker.update(result.frame.pixels, result.timestamp_s)
        assert np.array_equal([f.landmarks for f in faces], [f.landmarks for f in result.faces])


def test_a_face_that_leads_back_to_one_that_was_lost_has_its_id_however_unlike_it_seems():
    model = load_model()
    strict = replace(model.appearance, same=Likenesses(-1, 1.1, 1.1, 1.1))
    tracker = Tracker(8, model=replace(model, appearance=strict))
    update = tracker.update

    def lose_the_guest(image, timestamp_s):
        """Only going forward, and for longer than a face is simply expected back."""
        if 0.2 < timestamp_s < 0.9:
            image = scene(HOST)[0][..., 1]
        faces = update(image, timestamp_s)
        for lost in tracker._roster.missing:
            lost.jolted = False
        return faces

    tracker.update = lose_the_guest
    results = track_frames(Recording(frames((40, HOST, GUEST))), tracker)
    assert [[face.id for face in result.faces] for result in results] == [[0, 1]] * 40
