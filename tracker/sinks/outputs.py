"""The files of one run. They are written under other names and put in place together at the end."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tracker.errors import HaartrackError
from tracker.files.atomic import Staged, followed, writing
from tracker.files.identity import source_keys
from tracker.files.ledger import WHOLE, Ledger, ledger_for, places
from tracker.files.mark import is_marked_video
from tracker.footage.result import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink
from tracker.sinks.pictures import Crops, Drawings
from tracker.sinks.tables.npz import NpzTable
from tracker.sinks.tables.text import CsvTable, JsonLines
from tracker.source import Source

if TYPE_CHECKING:
    from tracker.footage.tracks import TrackLog

STDOUT = Path("-")
_TEXT_TABLES = {".csv": CsvTable, ".jsonl": JsonLines, ".ndjson": JsonLines}
_FOLDERS: dict[str, type[Crops | Drawings]] = {"crops": Crops, "drawings": Drawings}
_SUFFIXES = {
    "table": (*_TEXT_TABLES, ".npz"),
    "video": (".mp4", ".m4v", ".mov", ".mkv"),
    "report": (".html", ".htm"),
    "tracks": (".csv",),
}
_WITH_TRACKS = {"report", "tracks", "clips", "histories"}
THUMBNAIL_SIZES = {"report": 128, "histories": 80}


@dataclass(frozen=True)
class Output:
    kind: str  # a key of `_SUFFIXES`, "histories", or a folder of "crops", "drawings" or "clips"
    path: Path


def track_log(outputs: Sequence[Output], source: Source, model: Model, speaking: bool) -> TrackLog | None:
    """None unless something needs it, so that other runs pay nothing for it."""
    kinds = {output.kind for output in outputs}
    if not (speaking or kinds & _WITH_TRACKS):
        return None
    from tracker.footage.tracks import TrackLog

    sizes = {size for kind, size in THUMBNAIL_SIZES.items() if kind in kinds}
    return TrackLog(source, model, speaking, sizes, wait=bool(outputs))


def list_outputs(tables: Iterable[Path] | None, **others: Path | None) -> list[Output]:
    return [Output("table", path) for path in tables or ()] + [
        Output(k, path) for k, path in others.items() if path
    ]


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path]) -> None:
    """Refuses an unknown format, and a path that is an input or another output."""
    taken = {_identity(path): "an input" for path in inputs}
    for output in outputs:
        path, suffixes = output.path, _SUFFIXES.get(output.kind)
        if (identity := _identity(path)) in taken:
            raise HaartrackError(f"{path}: won't be overwritten, as it is {taken[identity]} of this run")
        taken[identity] = "another output"
        if suffixes and path.suffix.lower() not in suffixes and output != Output("table", STDOUT):
            raise HaartrackError(
                f"{path}: the name of a {output.kind} file ends in one of {', '.join(suffixes)}"
            )


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def is_our_picture(path: Path) -> bool:
    """By its name, to keep results from being taken for input. What may be replaced is the ledger's word."""
    return any(pictures.file_name.fullmatch(path.name) for pictures in _FOLDERS.values())


def diversion(wanted: Path, written: Path) -> list[str]:
    """Says so, if a result is not where it was asked for."""
    note = f"{wanted} is not this run's to replace, so the new result is in {written}"
    return [] if written == wanted else [note]


class Outputs:
    """Leaving the `with` block before `commit` leaves earlier files as they were.

    A sink only fills the staged file or folder that it is given; what that may replace is decided here.
    `ledger` is given where haartrack picked every name. Otherwise each folder has a ledger for `inputs`.
    """

    def __init__(
        self,
        outputs: Iterable[Output],
        source: Source,
        model: Model,
        inputs: Sequence[Path] = (),
        ledger: Ledger | None = None,
        log: TrackLog | None = None,
        signals: bool = False,
    ) -> None:
        self._log, self._speaking = log, bool(log and log.marks_faces)
        self._source, self._model, self._inputs, self._ledger = source, model, inputs, ledger
        self._signals = signals
        self._sinks: dict[Output, Sink] = {}
        self._staged: dict[Output, Staged] = {}
        self._has_rows = False
        try:
            for output in outputs:
                with writing(output.path):
                    self._sinks[output] = self._open(output)
        except BaseException:
            self.__exit__(None, None, None)
            raise

    def _open(self, output: Output) -> Sink:
        if output == Output("table", STDOUT):
            stdout = os.fdopen(sys.stdout.fileno(), "wb", closefd=False)
            return JsonLines(stdout, self._model, True, self._signals, self._speaking)
        partial, suffix = self._stage(output), output.path.suffix.lower()
        if pictures := _FOLDERS.get(output.kind):
            return pictures(partial)
        if output.kind == "video":
            from tracker.sinks.video.overlay import Overlay  # loads PyAV

            return Overlay(partial, suffix, self._source)
        if self._log and output.kind in _WITH_TRACKS:
            return _track_sink(output.kind, partial, self._source, self._log)
        if suffix == ".npz":
            return NpzTable(partial, self._model, self._signals, self._speaking)
        return _TEXT_TABLES[suffix](
            partial.open("wb", 1 << 16), self._model, self._source.live, self._signals, self._speaking
        )

    def _stage(self, output: Output) -> Path:
        path, folder = output.path, output.kind in (*_FOLDERS, "clips")
        if not (folder or self._ledger):
            path = followed(path)
            if _is_footage(output):
                raise HaartrackError(
                    f"{output.path}: can't be written: it exists, and lacks the tag of haartrack's own "
                    "videos. Name another file, or delete this one"
                )
        self._staged[output] = Staged(path, folder)
        return self._staged[output].partial

    def write(self, result: Result) -> bool:
        """False once the only output is a pipe whose reader has gone."""
        for output, sink in list(self._sinks.items()):
            try:
                sink.write(result)
            except BrokenPipeError:
                with suppress(BrokenPipeError):
                    self._sinks.pop(output).close()
                if not self._sinks:
                    return False
            except OSError:
                with writing(output.path):
                    raise
        self._has_rows = True
        return True

    def commit(self, reach: int) -> dict[Output, Path]:
        """Puts the files in place, and returns where each went. One that fails doesn't cost the others."""
        faults, finished, written = [], [], {}
        for output, sink in self._sinks.items():
            try:
                with writing(output.path):
                    sink.finish()
                    sink.close()
                finished.append(output)
            except HaartrackError as error:
                faults.append(str(error))
        for output in filter(self._staged.__contains__, finished):
            try:
                with writing(output.path):
                    written[output] = self._place(output, reach)
            except HaartrackError as error:
                faults.append(f"{error}; it is kept as {self._staged.pop(output).partial}")
        if faults:
            faults += [f"wrote {', '.join(map(str, written.values()))}"] if written else []
            raise HaartrackError("; ".join(faults))
        return written

    @property
    def notes(self) -> list[str]:
        return [note for sink in self._sinks.values() for note in sink.notes]

    def _place(self, output: Output, reach: int) -> Path:
        staged = self._staged[output]
        if self._ledger:
            return self._ledger.commit(staged, output.kind, reach)
        if staged.is_folder:
            sources = [source_keys(path, output.path) for path in self._inputs]
            spare = self._inputs[0].resolve().stem if len(sources) == 1 and sources[0] else ""
            with ledger_for(output.path, [*filter(None, sources)], spare or "new") as ledger:
                return ledger.commit(staged, output.kind, reach)
        if staged.path.exists() and (reach < WHOLE or _is_footage(output)):
            spares = places(output.path, False, "new" if reach == WHOLE else "incomplete")
            staged.commit(free := next(path for path in spares if not os.path.lexists(path)))
            return free
        staged.commit(staged.path)
        return output.path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for sink in self._sinks.values():
            with suppress(OSError):  # the full disk has been reported already
                sink.close()
        for output, staged in self._staged.items():
            has_rows = (
                self._has_rows and output.kind == "table" and output.path.suffix.lower() in _TEXT_TABLES
            )
            # A live recording can't be made again, so its rows outlive a failure.
            if error and self._source.live and has_rows and staged.partial.exists():
                error.add_note(f"the rows so far are in {staged.partial}")
            else:
                with suppress(OSError):
                    staged.discard()


def _track_sink(kind: str, path: Path, source: Source, log: TrackLog) -> Sink:
    """Each loads its own libraries."""
    if kind == "report":
        from tracker.sinks.report.clip import Report

        return Report(path, source, log, THUMBNAIL_SIZES[kind])
    if kind == "clips":
        from tracker.sinks.video.face_clips import FaceClips

        return FaceClips(path, source, log)
    from tracker.sinks.tables.tracks import Histories, TracksTable

    return TracksTable(path, log) if kind == "tracks" else Histories(path, log, THUMBNAIL_SIZES[kind])


def _is_footage(output: Output) -> bool:
    """Whether a video would replace one that is not ours, as `--video *.mp4` asks for."""
    path = output.path
    return output.kind == "video" and path.is_file() and path.stat().st_size > 0 and not is_marked_video(path)
