"""One run: a source's results go to its outputs."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracker.footage.stream import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink
from tracker.sinks.outputs import Output, Outputs
from tracker.source import Source, SourceBroke


@dataclass
class Summary:
    frames: int = 0
    frames_with_faces: int = 0
    face_ids: set[int] = field(default_factory=set)
    shots: int = 0
    last_timestamp_s: float = 0.0
    seconds: float = 0.0  # from the first result to the last
    latency_s: float = 0.0  # from capture to result, summed over live frames
    damaged: int = 0
    broke: str | None = None  # where and why the source ended early
    reader_left: bool = False  # the only output was a pipe, and it was closed
    written: list[Path] = field(default_factory=list)

    @property
    def fps(self) -> float:
        return (self.frames - 1) / self.seconds if self.seconds else 0.0


def record(
    source: Source,
    results: Iterable[Result],
    model: Model,
    outputs: Iterable[Output],
    views: Sequence[Sink] = (),
) -> Summary:
    """Writes `outputs`, and shows each result to `views`, which the caller closes."""
    summary, first_s = Summary(), None
    with Outputs(outputs, source, model) as files:
        try:
            for result in results:
                now_s = time.perf_counter()
                first_s = first_s or now_s
                summary.frames += 1
                summary.frames_with_faces += bool(result.faces)
                summary.face_ids.update([face.id for face in result.faces])
                summary.shots, summary.last_timestamp_s = result.shot + 1, result.timestamp_s
                summary.seconds = now_s - first_s
                summary.latency_s += now_s - (result.frame.captured_s or now_s)
                for view in views:
                    view.write(result)
                if not files.write(result):
                    summary.reader_left = True
                    break
        except SourceBroke as error:
            summary.broke = str(error)
        summary.damaged = source.damaged
        if summary.frames:
            # Stopping is how a live recording is meant to end.
            summary.written = files.commit(complete=not summary.broke and (source.live or not source.stopped))
    return summary
