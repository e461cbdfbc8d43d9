"""A source and a tracker, joined."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tracker.footage.backward import with_hindsight
from tracker.footage.result import Result
from tracker.source import Source, open_source
from tracker.track.tracker import Tracker

FACES_IN_A_FILE = 1000  # all of them, in any picture that shows faces large enough to fit
FACES_AT_A_CAMERA = 1  # its user; with every place taken, no time goes on searching


def tracker_for(source: Source, max_faces: int | None, **options: Any) -> Tracker:
    if max_faces is None:
        max_faces = FACES_AT_A_CAMERA if source.is_camera else FACES_IN_A_FILE
    return Tracker(max_faces=max_faces, **options)


def track_frames(source: Source, tracker: Tracker) -> Iterator[Result]:
    """A live source's results come at once. A recording's come a little after their frames were read."""
    if not source.live:
        return with_hindsight(source, tracker)
    colour = tracker.model.needs_colour
    return (
        Result(frame, tracker.update(frame.picture(colour), frame.timestamp_s), tracker.shot)
        for frame in source
    )


def track_source(
    source: str | Path | int,
    *,
    start_s: float = 0.0,
    end_s: float = math.inf,
    mirror: bool = False,
    size: tuple[int, int] | None = None,
    rate: float | None = None,
    max_faces: int | None = None,
    **tracker_options: Any,
) -> Iterator[Result]:
    """A result for each frame of a video file, an image folder, a camera number or a stream's URL.

    A live source gives its newest frame each time. Other keywords go to `Tracker`. After the last good
    frame of a source that ends early, raises `tracker.source.SourceBroke`.
    """
    with open_source(source, start_s=start_s, end_s=end_s, mirror=mirror, size=size, rate=rate) as frames:
        yield from track_frames(frames, tracker_for(frames, max_faces, **tracker_options))
