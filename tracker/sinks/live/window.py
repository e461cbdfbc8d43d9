"""The live view."""

import os
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress

import cv2

from tracker.footage.result import Result
from tracker.sinks.base import Sink
from tracker.sinks.drawing import draw, put_label
from tracker.sinks.live.gauges import WHITE, draw_directions, draw_performance
from tracker.sinks.live.performer import Performer
from tracker.source import Source
from tracker.track.tracker import Tracker

TITLE = "haartrack"
_ESCAPE = "\x1b"
_LARGEST_AT_FIRST = (1280, 800)  # fits a laptop's screen


def has_screen() -> bool:
    if sys.platform != "linux":
        return bool(cv2.currentUIFramework())  # empty in a headless wheel
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    # Qt aborts the process that fails to reach a display, so another process tries first.
    attempt = [sys.executable, "-P", "-c", "import cv2; cv2.namedWindow('test')"]
    return subprocess.run(attempt, capture_output=True, check=False).returncode == 0


class Window(Sink):
    """Shows each result and obeys the keys. A file plays no faster than its own timing."""

    def __init__(self, source: Source, tracker: Tracker, performer: Performer | None) -> None:
        self._source, self._tracker, self._performer = source, tracker, performer
        self._overlay = True
        self._shown_s: deque[float] = deque(maxlen=30)  # a second's frames, for a steady rate
        self._last_timestamp_s = self._due_s = 0.0

    def write(self, result: Result) -> None:
        image = self._annotated(result) if self._overlay else result.image
        if not self._shown_s:
            cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
            height, width = image.shape[:2]
            scale = min(1, _LARGEST_AT_FIRST[0] / width, _LARGEST_AT_FIRST[1] / height)
            cv2.resizeWindow(TITLE, round(width * scale), round(height * scale))
        cv2.imshow(TITLE, image)
        now_s = time.perf_counter()
        self._shown_s.append(now_s)
        step_s, self._last_timestamp_s = result.timestamp_s - self._last_timestamp_s, result.timestamp_s
        self._due_s = now_s if self._source.live else max(self._due_s + min(step_s, 1), now_s)
        key = chr(cv2.waitKey(max(1, round(1000 * (self._due_s - now_s)))) & 0xFF).lower()
        if key in ("q", _ESCAPE) or not _is_open():
            self._source.stop()
        elif key == "r":
            self._tracker.reset()
        elif key == "n" and self._performer:
            self._performer.set_neutral()
        elif key == "o":
            self._overlay = not self._overlay

    def _annotated(self, result: Result) -> cv2.typing.MatLike:
        canvas, shown_s = draw(result.image, result.faces), self._shown_s
        status = (
            f"{(len(shown_s) - 1) / (shown_s[-1] - shown_s[0]):.0f} fps" if len(shown_s) > 1 else "starting"
        )
        if result.frame.captured_s is not None:
            latency_ms = 1000 * (time.perf_counter() - result.frame.captured_s)
            status += f"   latency {latency_ms:.1f} ms   dropped {self._source.dropped}"
        height = max(12, len(canvas) // 34)
        keys, performer = "Q quit   R reset   O overlay", self._performer
        if performer:
            keys += "   N neutral"
            for face in result.faces:
                draw_directions(canvas, face)
            if performer.face:
                status += f"   blinks {performer.face.blinks}"
                draw_performance(canvas, performer, height)
        put_label(canvas, status, (0, 0), height, WHITE)
        put_label(canvas, keys, (0, len(canvas)), height, WHITE)
        return canvas

    def close(self) -> None:
        if self._shown_s:
            with suppress(cv2.error):  # the user closed it
                cv2.destroyWindow(TITLE)


def _is_open() -> bool:
    try:
        return cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) != 0  # -1 where the toolkit can't tell
    except cv2.error:  # Qt has shut down with its last window
        return False
