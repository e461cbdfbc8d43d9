"""The files of one run. They are written under other names and put in place together at the end."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tracker.errors import HaartrackError
from tracker.files.atomic import writing
from tracker.files.staging import StagedFile, StagedFolder
from tracker.footage.stream import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink
from tracker.sinks.pictures import Crops, Drawings
from tracker.sinks.tables.npz import NpzTable
from tracker.sinks.tables.text import CsvTable, JsonLines
from tracker.source import Source

STDOUT = Path("-")
_TEXT_TABLES = {".csv": CsvTable, ".jsonl": JsonLines, ".ndjson": JsonLines}
_FOLDERS: dict[str, type[Crops | Drawings]] = {"crops": Crops, "drawings": Drawings}
_SUFFIXES = {
    "table": (*_TEXT_TABLES, ".npz"),
    "video": (".mp4", ".m4v", ".mov", ".mkv"),
    "report": (".html", ".htm"),
}


@dataclass(frozen=True)
class Output:
    kind: str  # "table", "video", "report", or a folder of "crops" or "drawings"
    path: Path


def list_outputs(tables: Iterable[Path] | None, **others: Path | None) -> list[Output]:
    return [Output("table", path) for path in tables or ()] + [
        Output(k, path) for k, path in others.items() if path
    ]


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path]) -> None:
    """Refuses an unknown format, and a path that is an input or another output."""
    inputs = list(inputs)
    taken = {_identity(path): "an input" for path in inputs}
    for output in outputs:
        path, suffixes = output.path, _SUFFIXES.get(output.kind)
        if (identity := _identity(path)) in taken:
            raise HaartrackError(f"{path}: won't be overwritten, as it is {taken[identity]} of this run")
        taken[identity] = "another output"
        if output.kind in _FOLDERS:
            for replaced in (p for p in inputs if _FOLDERS[output.kind].file_name.fullmatch(p.name)):
                if _identity(replaced.parent) == identity:
                    raise HaartrackError(f"{replaced}: won't be overwritten, as it is an input of this run")
        if suffixes and path.suffix.lower() not in suffixes and output != Output("table", STDOUT):
            raise HaartrackError(f"{path}: the name of a {output.kind} ends in one of {', '.join(suffixes)}")


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


class Outputs:
    """Leaving the `with` block before `commit` leaves earlier files as they were."""

    def __init__(self, outputs: Iterable[Output], source: Source, model: Model) -> None:
        self._source, self._model = source, model
        self._sinks: dict[Path, Sink] = {}
        self._staged: list[StagedFile | StagedFolder] = []
        self._has_rows = False
        try:
            for output in outputs:
                with writing(output.path):
                    self._sinks[output.path] = self._open(output)
        except BaseException:
            self.__exit__(None, None, None)
            raise

    def _open(self, output: Output) -> Sink:
        if output == Output("table", STDOUT):
            return JsonLines(os.fdopen(sys.stdout.fileno(), "wb", closefd=False), self._model, eager=True)
        if pictures := _FOLDERS.get(output.kind):
            self._staged.append(folder := StagedFolder(output.path, output.kind, pictures.file_name))
            return pictures(folder.partial)
        self._staged.append(staged := StagedFile(output.path))
        suffix = output.path.suffix.lower()
        if output.kind == "video":
            from tracker.sinks.video.overlay import Overlay  # loads PyAV

            return Overlay(staged.partial, suffix, self._source)
        if output.kind == "report":
            from tracker.sinks.report.clip import Report

            return Report(staged.partial, self._source)
        if suffix == ".npz":
            return NpzTable(staged.partial, self._model)
        return _TEXT_TABLES[suffix](staged.partial.open("wb", 1 << 16), self._model, eager=self._source.live)

    def write(self, result: Result) -> bool:
        """False once the only output is a pipe whose reader has gone."""
        for path, sink in list(self._sinks.items()):
            try:
                sink.write(result)
            except BrokenPipeError:
                with suppress(BrokenPipeError):
                    self._sinks.pop(path).close()
                if not self._sinks:
                    return False
            except OSError:
                with writing(path):
                    raise
        self._has_rows = True
        return True

    def commit(self, complete: bool) -> list[Path]:
        """Puts the files in place and returns their paths. An incomplete run never replaces anything."""
        for path, sink in self._sinks.items():
            with writing(path):
                sink.finish()
                sink.close()
        written = []
        for staged in self._staged:
            with writing(staged.path):
                written.append(staged.commit(complete))
        return written

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for sink in self._sinks.values():
            with suppress(OSError):  # the full disk has been reported already
                sink.close()
        for staged in self._staged:
            # A live recording can't be made again, so its rows outlive a failure.
            if error and self._source.live and self._has_rows and staged.path.suffix.lower() in _TEXT_TABLES:
                error.add_note(f"the rows so far are in {staged.partial}")
            else:
                with suppress(OSError):
                    staged.discard()
