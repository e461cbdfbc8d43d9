"""The live path, on paced streams over loopback and on a stand-in for a camera's driver."""

import sys
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests.io.support import CLIP_FRAMES, frames_of, paced_stream, serving, wait_until
from tracker.errors import HaartrackError
from tracker.footage.stream import tracker_for
from tracker.source import SourceBroke, open_source
from tracker.source.camera import list_cameras


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr("tracker.source.live.RETRY_FOR_S", 1.0)
    monkeypatch.setattr("tracker.source.live._RETRY_EVERY_S", 0.05)


@pytest.fixture
def camera(monkeypatch):
    class Camera:
        """Camera 0 grants MJPG and any rate, but only 64x48. Its frames carry their number."""

        plugged, sent, open_handles = True, 0, 0

        def __init__(self, number, backend):
            self.opened = Camera.plugged and number == 0
            Camera.open_handles += self.opened
            self.settings = {cv2.CAP_PROP_FRAME_WIDTH: 64, cv2.CAP_PROP_FRAME_HEIGHT: 48}

        def isOpened(self):
            return self.opened

        def set(self, key, value):
            self.settings.setdefault(key, value)

        def get(self, key):
            return self.settings.get(key, 0)

        def read(self):
            time.sleep(0.005)
            if not Camera.plugged:
                return False, None
            Camera.sent += 1
            image = np.zeros((48, 64, 3), np.int32)
            image[0, 0] = Camera.sent
            return True, image

        def release(self):
            Camera.open_handles -= 1

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    return Camera


def test_a_slow_consumer_gets_the_newest_frame(camera):
    with open_source(0) as source:
        frames = iter(source)
        first = next(frames)
        wait_until(lambda: camera.sent > first.image[0, 0, 0] + 10)
        newest = camera.sent - 1
        second = next(frames)
    assert second.image[0, 0, 0] >= newest
    assert source.dropped == second.index - 1 == second.image[0, 0, 0] - first.image[0, 0, 0] - 1
    assert first.timestamp_s == 0 < second.timestamp_s
    wait_until(lambda: camera.open_handles == 0)


def test_a_camera_reports_what_it_granted_and_mirrors(camera, monkeypatch):
    with open_source("0", size=(1280, 720), rate=60, mirror=True) as source:
        assert tracker_for(source, None).max_faces == 1
        assert source.granted == "64x48 at 60 fps, MJPG"
        assert next(iter(source)).image[0, -1, 0] > 0
    monkeypatch.setattr("tracker.source.camera.Path.glob", lambda *_: [])  # whatever this computer has
    assert list(list_cameras()) == [(0, "64x48 at 0 fps, MJPG")]
    with pytest.raises(HaartrackError, match="camera 77: not found"):
        open_source(77)


def test_on_macos_the_answer_to_the_prompt_is_waited_for(camera, monkeypatch):
    answers = iter([0, 0, 3])  # not determined, until it is allowed

    def status(_):
        camera.plugged = (answer := next(answers)) == 3
        return answer

    system = SimpleNamespace(AVMediaTypeVideo="vide", AVAuthorizationStatusNotDetermined=0)
    system.AVCaptureDevice = SimpleNamespace(authorizationStatusForMediaType_=status)
    monkeypatch.setitem(sys.modules, "AVFoundation", system)
    monkeypatch.setattr("tracker.source.camera.sys", SimpleNamespace(platform="darwin"))
    camera.plugged = False
    with open_source(0) as source:
        assert next(iter(source)).index == 0


def test_an_unplugged_camera_is_retried_then_reported(camera):
    with open_source(0) as source:
        frames = iter(source)
        next(frames)
        camera.plugged = False
        wait_until(lambda: camera.open_handles == 0)
        camera.plugged = True
        assert len(list(islice(frames, 3))) == 3
        assert source.reconnections == 1
        camera.plugged = False
        with pytest.raises(SourceBroke, match="camera 0: lost after frame"):
            list(frames)


def test_a_dropped_stream_is_rejoined_then_reported_without_its_password():
    frames = []
    with (
        paced_stream(25, 25) as url,
        open_source(url.replace("//", "//me:secret@") + "?key=secret") as source,
    ):
        with pytest.raises(SourceBroke, match="lost after frame") as broke:
            frames.extend(source)
        assert (source.live, source.reconnections) == (True, 1)
    assert "secret" not in str(broke.value) + source.name
    assert frames[-1].index + 1 == len(frames) + source.dropped
    assert (np.diff([frame.timestamp_s for frame in frames]) > 0).all()


def test_a_refused_stream_is_an_error():
    with paced_stream() as url, pytest.raises(HaartrackError, match="can't be opened"):
        open_source(url)


def test_a_file_on_a_server_keeps_every_frame(clip):
    with serving(partial(SimpleHTTPRequestHandler, directory=clip.parent)) as address:
        assert [frame.index for frame in frames_of(f"{address}/{clip.name}")] == list(range(CLIP_FRAMES))
