"""Where frames come from: video files, images, cameras and streams."""

import re
from pathlib import Path
from typing import Any

from tracker.errors import HaartrackError
from tracker.source.base import Frame, Source, SourceBroke, SourceOptions

__all__ = ["Frame", "Source", "SourceBroke", "SourceOptions", "is_camera", "is_url", "open_source"]


def is_camera(source: str | Path | int) -> bool:
    return not isinstance(source, Path) and bool(re.fullmatch(r"[0-9]{1,4}|/dev/(video|v4l/).+", str(source)))


def is_url(source: str | Path | int) -> bool:
    return isinstance(source, str) and bool(re.match(r"[A-Za-z][A-Za-z0-9+]+://", source))


def open_source(source: str | Path | int, **options: Any) -> Source:
    """Opens a video file, an image or a folder of them, a camera number or a stream's URL.

    `options` are the fields of `SourceOptions`. Each kind loads its own libraries, so a camera never
    waits for PyAV.
    """
    settings = SourceOptions(**options)
    if is_camera(source):
        from tracker.source.camera import open_camera

        return open_camera(str(source), settings)
    if settings.size:
        raise HaartrackError("a size can only be asked of a camera")
    if is_url(source):
        from tracker.source.network import open_url

        return open_url(str(source), settings)

    from tracker.source.images import IMAGE_SUFFIXES, ImageSequence

    path = Path(str(source))
    try:
        if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES - {".gif"}:  # FFmpeg plays a GIF faster
            return ImageSequence(path, settings)
        if path.stat().st_size == 0 and path.is_file():
            raise HaartrackError(f"{path}: the file is empty")
    except OSError as error:
        raise HaartrackError(f"{path}: {error.strerror}") from error

    from tracker.source.video import Video

    return Video(path, str(path), settings)
