"""Stream URLs: RTSP, HTTP, HLS, UDP and whatever else FFmpeg reads."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import replace

from tracker.source.base import Frame, Source, SourceOptions
from tracker.source.live import Live
from tracker.source.video import Video


def open_url(url: str, options: SourceOptions) -> Source:
    """A URL with a known length is read like a file, every frame; any other is live."""
    name = re.sub(r"(?<=://).*@|\?.*", "", url)  # passwords and tokens stay out of messages and reports
    video = Video(url, name, options)
    if video.has_end:
        return video
    whole = video.options = replace(options, start_s=0.0, end_s=math.inf)
    return Live(name, options, video.rate, _arrivals(video), lambda: _arrivals(Video(url, name, whole)))


def _arrivals(video: Video) -> Iterator[Frame]:
    in_bursts = video.format.name in ("hls", "dash")  # seconds of frames arrive at once: play them in time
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
