"""One clip of an archive: the names of its results, and its record."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracker.files.ledger import RECORDS, Ledger, locked, read_record, write_record
from tracker.sinks.outputs import Output

# Each --format: its kind of output, and what follows the clip's name.
FORMATS = {
    "csv": ("table", ".csv"),
    "jsonl": ("table", ".jsonl"),
    "npz": ("table", ".npz"),
    "mp4": ("video", ".overlay.mp4"),
    "html": ("report", ".html"),
    "crops": ("crops", ".crops"),
    "clips": ("clips", ".clips"),
    "tracks": ("histories", ".tracks"),  # what the archive's table and index are made from
}


@dataclass(frozen=True)
class Clip:
    """Its record holds `stem`; `clip`, `relative` and `content`, which identify it; and its last `run`."""

    path: Path  # absolute
    out_dir: Path  # absolute
    stem: str  # within `out_dir`
    tag: str = ""  # names its record, its ledger and its lock

    def output(self, format: str) -> Output:
        kind, ending = FORMATS[format]
        return Output(kind, self.out_dir / (self.stem + ending))

    def locked(self, wait: bool = True) -> AbstractContextManager[Any]:
        return locked(self.out_dir, self.tag, wait)

    def ledger(self) -> Ledger:
        return Ledger(self.out_dir, self.tag)

    @property
    def record_path(self) -> Path:
        return self.out_dir / RECORDS / f"{self.tag}.json"

    def read_record(self) -> dict[str, Any]:
        return read_record(self.record_path)

    def update_record(self, **facts: Any) -> None:
        write_record(self.record_path, self.read_record() | facts)


def stamp_of(path: Path) -> list[int] | None:
    """Size and modification time: an archive is too large to hash on every run."""
    try:
        stats = [file.stat() for file in ([path, *path.iterdir()] if path.is_dir() else [path])]
    except OSError:
        return None
    return [sum(stat.st_size for stat in stats), sum(stat.st_mtime_ns for stat in stats)]
