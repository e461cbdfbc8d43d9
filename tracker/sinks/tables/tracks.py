"""The tracks of a run: as a table, and as the file that an archive joins with its other clips'."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tracker.files.bundle import read_bundle, write_bundle
from tracker.files.spreadsheet import guarded
from tracker.footage.history import History
from tracker.footage.people import Footage
from tracker.footage.result import Result
from tracker.footage.tracks import TrackLog, TrackRecord
from tracker.model.appearance import Likenesses
from tracker.sinks.base import Sink

_KIND, _VERSION = "track list", 1
_PLAIN_FIELDS = ("id", "shot", "spans", "speech", "box", "name", "still")


def write_tracks(path: Path, records: Iterable[TrackRecord]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(TrackRecord._fields)
        for record in records:
            table.writerow([_cell(value) for value in record])


def _cell(value: object) -> object:
    return guarded(value) if isinstance(value, str) else int(value) if isinstance(value, bool) else value


class TracksTable(Sink):
    def __init__(self, path: Path, log: TrackLog) -> None:
        self._path, self._log = path, log

    def write(self, result: Result) -> None:
        """The log has seen it."""

    def finish(self) -> None:
        write_tracks(self._path, self._log.records)


class Histories(TracksTable):
    """The only output that holds descriptions of faces."""

    def __init__(self, path: Path, log: TrackLog, thumbnail_size: int) -> None:
        super().__init__(path, log)
        self._size = thumbnail_size

    def finish(self) -> None:
        write_histories(self._path, self._log.footage, self._size)


def write_histories(path: Path, footage: Footage, thumbnail_size: int) -> None:
    histories = footage.histories
    thumbnails = [history.thumbnails[thumbnail_size] for history in histories]
    header = {
        "describer": footage.describer,
        "same": vars(footage.same),
        "thumbnail_size": thumbnail_size,
        "tracks": [{name: getattr(history, name) for name in _PLAIN_FIELDS} for history in histories],
        "described": [history.id for history in histories if history.description is not None],
        "thumbnail_bytes": [*map(len, thumbnails)],
    }
    descriptions = np.array([h.description for h in histories if h.description is not None], np.float32)
    write_bundle(
        path, _KIND, _VERSION, header, {"descriptions": descriptions, "thumbnails": b"".join(thumbnails)}
    )


def read_histories(path: Path, source: str) -> Footage:
    with read_bundle(path, _KIND, _VERSION) as (header, members):
        descriptions, at = dict(zip(header["described"], members["descriptions"], strict=True)), 0
        histories = [
            History(**track, description=descriptions.get(track["id"])) for track in header["tracks"]
        ]
        for history, length in zip(histories, header["thumbnail_bytes"], strict=True):
            history.thumbnails[header["thumbnail_size"]] = members["thumbnails"][at : at + length]
            at += length
        return Footage(source, histories, header["describer"], Likenesses(**header["same"]))
