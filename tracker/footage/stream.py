"""A source and a tracker, joined."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tracker.arrays import Image
from tracker.face.face import Face
from tracker.source import Frame, Source, open_source
from tracker.track.tracker import Tracker

FACES_IN_A_FILE = 1000  # all of them, in any picture that shows faces large enough to fit
FACES_AT_A_CAMERA = 1  # its user; with every place taken, no time goes on searching


class Result(NamedTuple):
    """The faces in one frame."""

    frame: Frame
    faces: list[Face]
    shot: int = 0

    @property
    def timestamp_s(self) -> float:
        return self.frame.timestamp_s

    @property
    def image(self) -> Image:
        """The frame in BGR."""
        return self.frame.image


def tracker_for(source: Source, max_faces: int | None, **options: Any) -> Tracker:
    if max_faces is None:
        max_faces = FACES_AT_A_CAMERA if source.is_camera else FACES_IN_A_FILE
    return Tracker(max_faces=max_faces, **options)


def track_frames(source: Source, tracker: Tracker) -> Iterator[Result]:
    colour = tracker.model.needs_colour
    for frame in source:
        faces = tracker.update(frame.picture(colour), frame.timestamp_s)
        yield Result(frame, faces, tracker.shot)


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
