"""One self-contained HTML page about a clip: who is on screen and speaks when, and what their faces do."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.face.face import Face
from tracker.face.rotation import yaw_pitch_roll
from tracker.footage.history import Span
from tracker.footage.people import Person
from tracker.footage.result import Result
from tracker.footage.tracks import TrackLog
from tracker.sinks.base import Sink
from tracker.sinks.drawing import face_colour
from tracker.sinks.report.web_page import web_page
from tracker.source import Source

_SAMPLES = 1000  # about a plot's width in pixels; a longer track is thinned
_MOST_DETAILED = 100  # people with plots: keeps the page of an hour of news quick to open
# Title, the least range that the axis shows, and each line's name and column in `_Series.samples`.
_PLOTS = (
    ("Confidence", (0, 1), {"confidence": 1}),
    ("Head pose, degrees", (-15, 15), {"pitch": 2, "yaw": 3, "roll": 4}),
    ("Mouth, in eye distances", (0, 0.7), {"opening": 5, "width": 6}),
)


class _Plot(NamedTuple):
    title: str
    low: float
    high: float
    paths: dict[str, str]  # each line's name and SVG path, in a box of 1000 by 100


class _Details(NamedTuple):
    person: Person
    face_ids: list[int]
    confidence: float
    times: tuple[float, float]
    plots: list[_Plot]


@dataclass
class _Series:
    """One face id."""

    samples: list[tuple[float, ...]] = field(default_factory=list)  # time, then the plots' lines
    frames: int = 0
    stride: int = 1
    confidence_sum: float = 0.0

    def add(self, face: Face, timestamp_s: float) -> None:
        if self.frames % self.stride == 0:
            pose, expression = face.pose, face.expression
            sample: tuple[float, ...] = timestamp_s, face.confidence
            if pose and expression:
                yaw, pitch, roll = map(math.degrees, yaw_pitch_roll(pose.rotation))  # steady in profile too
                sample += (pitch, yaw, roll, expression.mouth_opening, expression.smile_width)
            self.samples.append(sample)
            if len(self.samples) == 2 * _SAMPLES:
                self.samples, self.stride = self.samples[::2], 2 * self.stride
        self.frames += 1
        self.confidence_sum += face.confidence


class Report(Sink):
    def __init__(self, path: Path, source: Source, log: TrackLog, thumbnail_size: int) -> None:
        self._path, self._source, self._log, self._size = path, source, log, thumbnail_size
        self._series: dict[int, _Series] = defaultdict(_Series)
        self._shot_starts: dict[int, float] = {}
        self._frames = 0

    def write(self, result: Result) -> None:
        self._frames += 1
        self._shot_starts.setdefault(result.shot, result.timestamp_s)
        for face in result.faces:
            self._series[face.id].add(face, result.timestamp_s)

    def finish(self) -> None:
        log = self._log
        people = sorted(log.people, key=lambda person: -person.seconds)
        page = web_page(
            "clip.html",
            title=Path(self._source.name).name or self._source.name,
            start_s=log.start_s,
            end_s=log.end_s,
            frames=self._frames,
            cuts_s=list(self._shot_starts.values())[1:],
            track_count=len(self._series),
            people=people,
            longest={person.id: self._details(person) for person in people[:_MOST_DETAILED]},
            size=self._size,
            face_colour=face_colour,
            on_screen=lambda person: self._bars(s for _, seen in person.tracks for s in seen.spans),
            speech=lambda person: self._bars(s for _, seen in person.tracks for s in seen.speech or ()),
        )
        self._path.write_text(page, "utf-8", "replace")

    def _bars(self, spans: Iterable[Span]) -> list[Span]:
        """Gaps too narrow to see are closed, or an hour's pauses would be thousands of bars."""
        bars, unseen_s = list[Span](), (self._log.end_s - self._log.start_s) / _SAMPLES / 2
        for from_s, to_s in sorted(spans):
            if bars and from_s - bars[-1][1] < unseen_s:
                bars[-1][1] = to_s
            else:
                bars.append([from_s, to_s])
        return bars

    def _details(self, person: Person) -> _Details:
        histories = sorted((seen for _, seen in person.tracks), key=lambda seen: seen.start_s)
        series = [self._series[seen.id] for seen in histories]
        samples = np.concatenate([each.samples for each in series])
        samples = samples[:: math.ceil(len(samples) / (2 * _SAMPLES))]
        times = histories[0].start_s, histories[-1].end_s
        # A line breaks where the face was lost.
        spans = np.searchsorted(
            [span[0] for seen in histories for span in seen.spans], samples[:, 0], "right"
        )
        starts = np.diff(spans, prepend=-1) != 0
        return _Details(
            person,
            [seen.id for seen in histories],
            sum(each.confidence_sum for each in series) / sum(each.frames for each in series),
            times,
            [
                _plot(title, least, lines, samples, starts, times)
                for title, least, lines in _PLOTS
                if max(lines.values()) < samples.shape[1]
            ],
        )


def _plot(
    title: str,
    least: tuple[float, float],
    lines: dict[str, int],
    samples: Array,
    starts: Array,
    times: tuple[float, float],
) -> _Plot:
    values = np.nan_to_num(samples[:, list(lines.values())])
    low, high = min(least[0], values.min()), max(least[1], values.max())
    xs = 1000 * (samples[:, 0] - times[0]) / ((times[1] - times[0]) or 1)
    paths = {
        name: "".join(
            f"M{x:.1f} {y:.1f}h0" if start else f"L{x:.1f} {y:.1f}"
            for start, x, y in zip(starts, xs, ys, strict=True)
        )
        for name, ys in zip(lines, 100 * (high - values.T) / (high - low), strict=True)
    }
    return _Plot(title, low, high, paths)
