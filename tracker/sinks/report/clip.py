"""One self-contained HTML page about a clip: who is on screen when, and what their faces do."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.face.face import Face
from tracker.footage.stream import Result
from tracker.sinks.base import Sink
from tracker.sinks.drawing import face_colour
from tracker.sinks.pictures import aligned_crop, jpeg
from tracker.sinks.report.web_page import web_page
from tracker.source import Source

_SAMPLES = 1000  # about a plot's width in pixels; a longer track is thinned
_MOST_DETAILED = 100  # faces with plots: keeps the page of an hour of news quick to open
_THUMBNAIL = 128
_BETTER_THUMBNAIL = 1.05  # a new one costs a colour conversion, so it has to be clearly better
# Title, the least range that the axis shows, and each line's name and column in `_Appearance.samples`.
_PLOTS = (
    ("Confidence", (0, 1), {"confidence": 2}),
    ("Head pose, degrees", (-15, 15), {"pitch": 3, "yaw": 4, "roll": 5}),
    ("Mouth, in eye distances", (0, 0.7), {"opening": 6, "width": 7}),
)


class _Plot(NamedTuple):
    title: str
    low: float
    high: float
    paths: dict[str, str]  # each line's name and SVG path, in a box of 1000 by 100


@dataclass
class _Appearance:
    """One face id."""

    id: int
    name: str = ""
    spans: list[list[float]] = field(default_factory=list)  # [from, to] in seconds
    samples: list[tuple[float, ...]] = field(default_factory=list)  # time, span number, then the plots' lines
    frames: int = 0
    stride: int = 1
    confidence_sum: float = 0.0
    thumbnail: bytes = b""
    thumbnail_score: float = -1.0

    @property
    def screen_time_s(self) -> float:
        return sum(max(0, end - start) for start, end in self.spans)

    def add(self, face: Face, result: Result) -> None:
        pose, expression = face.pose, face.expression
        if self.frames % self.stride == 0:
            sample: tuple[float, ...] = result.timestamp_s, len(self.spans), face.confidence
            if pose and expression:
                sample += (*map(math.degrees, pose[3:]), expression.mouth_opening, expression.smile_width)
            self.samples.append(sample)
            if len(self.samples) == 2 * _SAMPLES:
                self.samples, self.stride = self.samples[::2], 2 * self.stride
        self.frames += 1
        self.confidence_sum += face.confidence
        self.name = face.person or face.group
        score = face.confidence * (math.cos(pose.rx) * math.cos(pose.ry) if pose else 1)
        if score > self.thumbnail_score * _BETTER_THUMBNAIL:
            self.thumbnail_score, self.thumbnail = (
                score,
                jpeg(aligned_crop(result.image, face, _THUMBNAIL), 80),
            )

    def plots(self) -> list[_Plot]:
        samples, times = np.array(self.samples), (self.spans[0][0], self.spans[-1][1])
        return [
            _plot(title, least, lines, samples, times)
            for title, least, lines in _PLOTS
            if max(lines.values()) < samples.shape[1]
        ]


class Report(Sink):
    def __init__(self, path: Path, source: Source) -> None:
        self._path, self._source = path, source
        self._faces: dict[int, _Appearance] = {}
        self._on_screen: set[int] = set()
        self._shot_starts: dict[int, float] = {}
        self._frames, self._start_s, self._end_s = 0, math.inf, -math.inf

    def write(self, result: Result) -> None:
        now_s = result.timestamp_s
        next_s = now_s + 1 / self._source.rate  # until the next frame tells
        self._frames += 1
        self._start_s, self._end_s = min(self._start_s, now_s), max(self._end_s, next_s)
        self._shot_starts.setdefault(result.shot, now_s)
        for face_id in self._on_screen:
            self._faces[face_id].spans[-1][1] = now_s
        for face in result.faces:
            seen = self._faces.get(face.id) or self._faces.setdefault(face.id, _Appearance(face.id))
            if face.id not in self._on_screen:
                seen.spans.append([now_s, now_s])
            seen.spans[-1][1] = next_s
            seen.add(face, result)
        self._on_screen = {face.id for face in result.faces}

    def finish(self) -> None:
        faces = list(self._faces.values())
        page = web_page(
            "clip.html",
            title=Path(self._source.name).name or self._source.name,
            start_s=self._start_s,
            end_s=self._end_s,
            frames=self._frames,
            cuts_s=list(self._shot_starts.values())[1:],
            faces=faces,
            longest=sorted(faces, key=lambda seen: -seen.screen_time_s)[:_MOST_DETAILED],
            face_colour=face_colour,
        )
        self._path.write_text(page, "utf-8", "replace")


def _plot(
    title: str, least: tuple[float, float], lines: dict[str, int], samples: Array, times: tuple[float, float]
) -> _Plot:
    values = np.nan_to_num(samples[:, list(lines.values())])
    low, high = min(least[0], values.min()), max(least[1], values.max())
    xs = 1000 * (samples[:, 0] - times[0]) / ((times[1] - times[0]) or 1)
    starts = np.diff(samples[:, 1], prepend=0) != 0  # the line breaks where the face was lost
    paths = {
        name: "".join(
            f"M{x:.1f} {y:.1f}h0" if start else f"L{x:.1f} {y:.1f}"
            for start, x, y in zip(starts, xs, ys, strict=True)
        )
        for name, ys in zip(lines, 100 * (high - values.T) / (high - low), strict=True)
    }
    return _Plot(title, low, high, paths)
