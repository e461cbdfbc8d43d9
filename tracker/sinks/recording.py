"""One run: a source's results go to its outputs."""

import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from tracker.files.ledger import WHOLE, Ledger
from tracker.footage.result import Result
from tracker.model.model import Model
from tracker.sinks.base import Sink
from tracker.sinks.outputs import Output, Outputs, track_log
from tracker.source import Source, SourceBroke


@dataclass
class Summary:
    frames: int = 0
    frames_with_faces: int = 0
    most_faces: int = 0  # in one frame
    face_ids: set[int] = field(default_factory=set)
    shots: int = 0
    last_timestamp_s: float = 0.0
    seconds: float = 0.0  # from the first result to the last
    latency_s: float = 0.0  # from capture to result, summed over live frames
    broke: str | None = None  # why the results lack part of the source
    reader_left: bool = False  # the only output was a pipe, and it was closed
    written: dict[Output, Path] = field(default_factory=dict)  # where each output went
    notes: list[str] = field(default_factory=list)

    @property
    def fps(self) -> float:
        return (self.frames - 1) / self.seconds if self.seconds else 0.0


def limit_reached(most_faces: int, max_faces: int | None) -> list[str]:
    if most_faces != max_faces:
        return []
    return [f"the limit of --max-faces {max_faces} was reached, so smaller faces may be missing"]


def record(
    source: Source,
    results: Iterable[Result],
    model: Model,
    outputs: Iterable[Output],
    views: Sequence[Sink] = (),
    *,
    inputs: Sequence[Path] = (),
    ledger: Ledger | None = None,
    signals: bool = False,
    speaking: bool = False,
) -> Summary:
    """Writes `outputs`, and shows each result to `views`, which the caller closes.

    `inputs` and `ledger` tell `Outputs` which earlier results are this source's own. With `speaking`,
    faces carry that score, and a file's results reach the outputs some seconds after the views.
    """
    summary, first_s = Summary(), None
    outputs = list(outputs)
    log = track_log(outputs, source, model, speaking)
    with log or nullcontext(), Outputs(outputs, source, model, inputs, ledger, log, signals) as files:
        try:
            for result in results:
                now_s = time.perf_counter()
                first_s = first_s or now_s
                summary.frames += 1
                summary.frames_with_faces += bool(result.faces)
                summary.most_faces = max(summary.most_faces, len(result.faces))
                summary.face_ids.update([face.id for face in result.faces])
                summary.shots, summary.last_timestamp_s = result.shot + 1, result.timestamp_s
                summary.seconds = now_s - first_s
                summary.latency_s += now_s - (result.frame.captured_s or now_s)
                ready = log.add(result) if log else (result,)
                for view in views:
                    view.write(result)
                if not all(map(files.write, ready)):
                    summary.reader_left = True
                    break
        except SourceBroke as error:
            summary.broke = str(error)
        if log and not summary.reader_left:
            summary.reader_left = not all(map(files.write, log.finish()))
        # Losses, and being stopped, are part of a live recording.
        if source.damaged and not (source.live or summary.broke):
            summary.broke = f"{source.name}: incomplete, with {source.damaged:,} damaged or unreadable"
        if summary.frames:
            complete = not summary.broke and (source.live or not source.stopped)
            summary.written = files.commit(WHOLE if complete else summary.frames)
            summary.notes = files.notes
    return summary
