"""Unrelated photos fitted one by one. One that can't be read doesn't stop the rest."""

from collections.abc import Generator
from itertools import count
from pathlib import Path
from typing import Any

from tracker.cli.run import say_notes, tracker_files
from tracker.cli.stopping import stop_on_signals
from tracker.cli.terminal import counted, progress_bar, say, say_error, wrote
from tracker.errors import HaartrackError
from tracker.footage.result import Result
from tracker.footage.stream import tracker_for
from tracker.sinks.outputs import Output, check_outputs, is_our_picture
from tracker.sinks.recording import record
from tracker.source import Frame, Source, SourceBroke, SourceOptions
from tracker.source.images import find_images
from tracker.source.photo import read_frames


class _Photos(Source):
    def __init__(self, paths: list[Path]) -> None:
        super().__init__("photos", SourceOptions())
        self.paths, self.begun = paths, 0

    def _read(self) -> Generator[Frame]:
        indices = count()
        for path in self.paths:
            self.begun += 1
            try:
                for image, _ in read_frames(path):
                    yield Frame(next(indices), 0.0, image, name=str(path))
            except HaartrackError as error:
                self.damaged += 1
                next(indices)
                say_error(error)
        if self.damaged:
            raise SourceBroke(f"{self.damaged} unreadable")


def _photos_in(folder: Path) -> list[Path]:
    """Crops and drawings count only in the very folder that was named, not in those below it."""
    photos = [path for path in find_images(folder) if path.parent == folder or not is_our_picture(path)]
    if not photos:
        raise HaartrackError(f"{folder}: no images in this folder")
    return photos


def fit_stills(
    paths: list[Path], tracking: dict[str, Any], max_faces: int | None, outputs: list[Output]
) -> int:
    """Returns the exit code."""
    photos = _Photos([photo for path in paths for photo in (_photos_in(path) if path.is_dir() else [path])])
    face_count = 0
    check_outputs(outputs, [*paths, *photos.paths, *tracker_files(tracking)])
    tracker = tracker_for(photos, max_faces, **tracking)

    def results() -> Generator[Result]:
        nonlocal face_count
        with progress_bar("Fitting", len(photos.paths)) as update:
            for frame in photos:
                faces = tracker.fit(frame.pixels)
                face_count += len(faces)
                update(photos.begun, counted(face_count, "face"))
                yield Result(frame, faces)

    with stop_on_signals(photos) as signals:
        summary = record(photos, results(), tracker.model, outputs, inputs=paths, signals=tracker.signals)
    if summary.frames and not summary.reader_left:
        found = f"{counted(face_count, 'face')} in {counted(summary.frames, 'image')}"
        say(found + wrote(summary.written.values()))
        say_notes(summary, tracker.max_faces)
    return 128 + signals[0] if signals else int(bool(photos.damaged))
