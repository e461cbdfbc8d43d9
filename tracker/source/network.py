"""Stream URLs: RTSP, HTTP, HLS, UDP and whatever else FFmpeg reads."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from tracker.errors import HaartrackError, safe_url
from tracker.source.base import Frame, Source, SourceOptions
from tracker.source.live import Ended, Live
from tracker.source.video import Video


def open_url(url: str, options: SourceOptions) -> Source:
    """A URL with an end is read like a file, every frame; any other is live."""
    first = Video(url, safe_url(url), options)
    if first.has_end:
        return first
    first.options = replace(options, start_s=0.0, end_s=math.inf)
    stream = _Stream(url, first)
    stream.source = Live(first.name, options, first.rate, stream.frames(first), stream.reconnect)
    return stream.source


class _Stream:
    """One connection after another."""

    def __init__(self, url: str, first: Video) -> None:
        self._url, self._first, self._ended_whole = url, first, False
        self._opening = first.opening
        self.source: Live | None = None

    def reconnect(self) -> Iterator[Frame]:
        video = Video(self._url, self._first.name, self._first.options)
        replayed = video.opening is not None and video.opening == self._opening
        is_playlist = video.format.name == "hls"
        closed = is_playlist and video.has_end
        if replayed or closed:
            video.close()
            # What begins again is a file after all, or else a playlist that has stalled.
            over = self._ended_whole and (closed or not is_playlist)
            raise Ended if over else HaartrackError("nothing new")
        return self.frames(video)

    def frames(self, video: Video) -> Iterator[Frame]:
        self._opening, self._ended_whole = video.opening, False
        for frame in _arrivals(video):
            if video.losses and self.source:
                self.source.damaged += len(video.losses)
                video.losses.clear()
            yield frame
        self._ended_whole = True


def _arrivals(video: Video) -> Iterator[Frame]:
    in_bursts = video.format.name == "hls"  # seconds of frames arrive at once: play them in time
    previous_s = due_s = 0.0
    with video:
        for frame in video:
            if video.untimed or video.format.name == "mpjpeg":
                frame.timestamp_s = time.perf_counter()
            elif in_bursts:
                step_s, previous_s = min(max(frame.timestamp_s - previous_s, 0), 1), frame.timestamp_s
                now_s = time.perf_counter()
                due_s = max(due_s + step_s, now_s)
                time.sleep(due_s - now_s)
            yield frame
