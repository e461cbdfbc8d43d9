"""One self-contained HTML page about a clip: who is on screen when, and what their faces do."""

import math
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np

from tracker.arrays import Array
from tracker.face.face import Face
from tracker.footage.stream import Result
from tracker.sinks.base import Sink
from tracker.sinks.drawing import face_colour
from tracker.sinks.pictures import aligned_crop, jpeg
from tracker.sinks.report.web_page import inline_image, web_page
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
        longest = sorted(faces, key=lambda seen: -seen.screen_time_s)[:_MOST_DETAILED]
        title = Path(self._source.name).name or self._source.name
        facts = f"{_clock(self._end_s - self._start_s)} long · frames: {self._frames:,}"
        facts += f" · shots: {len(self._shot_starts)} · faces: {len(faces)}"
        details = "<h2>Faces, by screen time</h2>" + "".join(map(self._card, longest))
        if len(longest) < len(faces):
            details += f"<p>Only the {len(longest)} faces seen longest have plots.</p>"
        body = self._timeline(faces) + details if faces else "<p>No faces were found.</p>"
        self._path.write_text(web_page(title, f"<p class=facts>{facts}</p>{body}"), "utf-8", "replace")

    def _timeline(self, faces: list[_Appearance]) -> str:
        def place(time_s: float) -> float:
            return 100 * (time_s - self._start_s) / (self._end_s - self._start_s)

        cuts = "".join(f"M{place(time_s):.3f} 0V1" for time_s in list(self._shot_starts.values())[1:])
        rows = []
        for seen in faces:
            bars = "".join(
                f'<i style="left:{place(start):.3f}%;width:{place(end) - place(start):.3f}%" '
                f'title="{_clock(start)} to {_clock(end)}"></i>'
                for start, end in seen.spans
            )
            rows.append(
                f'<div class=row style="--face:#{face_colour(seen.id):06x}"><a href="#face-{seen.id}">'
                f"{_thumbnail(seen)}Face {seen.id}</a><div class=bars>{bars}</div>"
                f"<span>{_clock(seen.screen_time_s)}</span></div>"
            )
        return (
            f"<h2>Who is on screen</h2><section class=timeline>{''.join(rows)}"
            f'<svg viewBox="0 0 100 1" preserveAspectRatio="none"><path d="{cuts}"/></svg>'
            f"{_time_axis(self._start_s, self._end_s)}</section>"
            + ("<p class=facts>Dashed lines are cuts.</p>" if cuts else "")
        )

    def _card(self, seen: _Appearance) -> str:
        samples, times = np.array(seen.samples), (seen.spans[0][0], seen.spans[-1][1])
        share = seen.screen_time_s / (self._end_s - self._start_s)
        plots = "".join(
            _plot(title, least, lines, samples, times)
            for title, least, lines in _PLOTS
            if max(lines.values()) < samples.shape[1]
        )
        return (
            f'<section class=card id="face-{seen.id}" style="--face:#{face_colour(seen.id):06x}">'
            f"<header>{_thumbnail(seen)}<h3>Face {seen.id}</h3><p>{escape(seen.name)}<br>"
            f"On screen {_clock(seen.screen_time_s)} ({share:.0%})<br>"
            f"Mean confidence {seen.confidence_sum / seen.frames:.2f}</p></header>"
            f"<div>{plots}{_time_axis(*times)}</div></section>"
        )


def _plot(
    title: str, least: tuple[float, float], lines: dict[str, int], samples: Array, times: tuple[float, float]
) -> str:
    values = np.nan_to_num(samples[:, list(lines.values())])
    low, high = min(least[0], values.min()), max(least[1], values.max())
    xs = 1000 * (samples[:, 0] - times[0]) / ((times[1] - times[0]) or 1)
    starts = np.diff(samples[:, 1], prepend=0) != 0  # the line breaks where the face was lost
    paths = legend = ""
    for number, (name, ys) in enumerate(zip(lines, 100 * (high - values.T) / (high - low), strict=True)):
        steps = (
            f"M{x:.1f} {y:.1f}h0" if start else f"L{x:.1f} {y:.1f}"
            for start, x, y in zip(starts, xs, ys, strict=True)
        )
        paths += f'<path class=line{number} d="{"".join(steps)}"/>'
        legend += f" <b class=line{number}>{name}</b>" if len(lines) > 1 else ""
    return (
        f"<figure><figcaption>{title}{legend}</figcaption>"
        f"<div class=scale><span>{round(high, 2):.3g}</span><span>{round(low, 2) + 0:.3g}</span></div>"
        f'<svg viewBox="0 -4 1000 108" preserveAspectRatio="none" role="img" aria-label="{title}">'
        f"{paths}</svg></figure>"
    )


def _thumbnail(seen: _Appearance) -> str:
    return inline_image(seen.thumbnail, "jpeg")


def _time_axis(start_s: float, end_s: float) -> str:
    labels = "".join(f"<span>{_clock(time_s)}</span>" for time_s in np.linspace(start_s, end_s, 5))
    return f"<div class=axis>{labels}</div>"


def _clock(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
