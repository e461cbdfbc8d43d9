"""Results as lines of text: OpenFace's CSV, and JSON Lines."""

import csv
import io
from functools import lru_cache
from typing import Any, BinaryIO

import orjson

from tracker.face.expression import Expression
from tracker.face.face import Face
from tracker.face.pose import Pose
from tracker.files.spreadsheet import guarded
from tracker.footage.result import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink
from tracker.sinks.tables.fields import Fields
from tracker.sinks.tables.signals import COLUMNS, signal_objects, signal_values


def printable(text: str) -> str:
    """A file name's bytes that are not UTF-8 become question marks."""
    return text.encode(errors="replace").decode()


class TextTable(Sink):
    """With `eager`, each frame's lines leave the process at once, for pipes and live recordings."""

    def __init__(
        self, file: BinaryIO, model: Model, eager: bool, signals: bool = False, speaking: bool = False
    ) -> None:
        self._file, self._fields, self._eager = file, Fields(model), eager
        self._signals, self._speaking = signals, speaking

    def _lines(self, result: Result) -> bytes:
        raise NotImplementedError

    def write(self, result: Result) -> None:
        self._file.write(self._lines(result))
        if self._eager:
            self._file.flush()

    def close(self) -> None:
        self._file.close()


class CsvTable(TextTable):
    _has_header = False

    def _lines(self, result: Result) -> bytes:
        frame, lines = result.frame, []
        if not self._has_header:
            self._has_header = True
            names = ["frame", "face_id", "timestamp", "confidence", "success", *self._fields.columns]
            names += ["shot", "group", "person"] + (["image"] if frame.name else [])
            names += COLUMNS * self._signals
            names += ["speaking"] if self._speaking else []
            lines.append(",".join(names).encode() + b"\n")
        image = b"," + _cell(frame.name) if frame.name else b""
        for face in result.faces:
            # orjson prints an array ten times as fast as Python formats its floats.
            values = orjson.dumps(self._fields.values(face), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
            start = b"%d,%d,%.6f,%.3f,1," % (frame.index + 1, face.id, frame.timestamp_s, face.confidence)
            last = image + _signal_cells(face) if self._signals else image
            last += b",%.3f" % face.speaking if face.speaking is not None else b""
            end = b",%d,%b,%b%b\n" % (result.shot, _cell(face.group), _cell(face.person), last)
            lines += start, values.replace(b"null", b""), end
        if not result.faces:
            gap = b"," * len(self._fields.columns)
            last = image + b"," * (len(COLUMNS) * self._signals + self._speaking)
            lines.append(
                b"%d,,%.6f,0,0%b,%d,,%b\n" % (frame.index + 1, frame.timestamp_s, gap, result.shot, last)
            )
        return b"".join(lines)


def _signal_cells(face: Face) -> bytes:
    return b",%b,%d" % (
        orjson.dumps(signal_values(face), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1],
        face.blinks,
    )


@lru_cache(maxsize=256)
def _cell(text: str | None) -> bytes:
    if not text:
        return b""
    line = io.StringIO()
    csv.writer(line).writerow([printable(guarded(text))])
    return line.getvalue().removesuffix("\r\n").encode()


class JsonLines(TextTable):
    def _lines(self, result: Result) -> bytes:
        frame = result.frame
        line: dict[str, Any] = {"image": printable(frame.name)} if frame.name else {}
        line |= {"frame": frame.index + 1, "timestamp": round(frame.timestamp_s, 6), "shot": result.shot}
        line["faces"] = [self._describe(face) for face in result.faces]
        return orjson.dumps(line, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)

    def _describe(self, face: Face) -> dict[str, Any]:
        parts: dict[str, Any] = self._fields.split(self._fields.values(face))
        for key, names in (("pose", Pose._fields), ("expression", Expression._fields)):
            if key in parts:
                parts[key] = dict(zip(names, parts[key].tolist(), strict=True))
        about = {
            "id": face.id,
            "confidence": round(face.confidence, 3),
            "group": face.group,
            "person": face.person,
        }
        parts |= signal_objects(face) if self._signals else {}
        if face.speaking is not None:
            parts["speaking"] = round(face.speaking, 3)
        return about | parts
