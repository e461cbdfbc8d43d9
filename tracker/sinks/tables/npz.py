"""Results as NumPy arrays, with the CSV's rows."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from tracker.arrays import Array
from tracker.face.face import Face
from tracker.footage.result import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink
from tracker.sinks.tables.fields import Fields
from tracker.sinks.tables.signals import signal_arrays


class NpzTable(Sink):
    """Each numeric array grows in an unnamed file, so memory stays flat however long the video is."""

    def __init__(self, path: Path, model: Model, signals: bool = False, speaking: bool = False) -> None:
        self._path, self._fields, self._signals, self._speaking = path, Fields(model), signals, speaking
        self._no_face = np.full(len(self._fields.columns), np.nan)
        self._spools: dict[str, tuple[IO[bytes], Array]] = {}  # each with its first row, for shape and type
        self._texts: dict[str, list[str]] = {}
        self._rows = 0

    def write(self, result: Result) -> None:
        frame = result.frame
        faces: list[Face | None] = [*result.faces] or [None]
        for face in faces:
            values = self._fields.values(face) if face else self._no_face
            row = {
                "frame": np.array(frame.index + 1),
                "face_id": np.array(face.id if face else -1),
                "timestamp": np.array(frame.timestamp_s, np.float64),
                "confidence": np.array(face.confidence if face else 0, np.float32),
                "success": np.array(face is not None),
                "shot": np.array(result.shot),
            }
            row |= signal_arrays(face) if self._signals else {}
            if self._speaking:
                row["speaking"] = np.array(face.speaking if face else np.nan, np.float32).round(3)
            for name, value in (row | self._fields.split(values.astype(np.float32))).items():
                if name not in self._spools:
                    self._spools[name] = tempfile.TemporaryFile(dir=self._path.parent), value  # noqa: SIM115
                self._spools[name][0].write(value.tobytes())
            texts = {"group": face and face.group, "person": face and face.person}
            for name, text in (texts | ({"image": frame.name} if frame.name else {})).items():
                self._texts.setdefault(name, []).append(text or "")
            self._rows += 1

    def finish(self) -> None:
        with zipfile.ZipFile(self._path, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same input gives the same bytes.
            for name, (spool, first) in self._spools.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                    header = {
                        "descr": first.dtype.str,
                        "fortran_order": False,
                        "shape": (self._rows, *first.shape),
                    }
                    np.lib.format.write_array_header_1_0(entry, header)
                    spool.seek(0)
                    shutil.copyfileobj(spool, entry)
            for name, texts in self._texts.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                    np.save(entry, np.array(texts))

    def close(self) -> None:
        for spool, _ in self._spools.values():
            spool.close()
