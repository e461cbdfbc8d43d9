"""What is kept of one track. Its size grows with the times that the face comes, goes and speaks, no more."""

import math
from dataclasses import dataclass, field

from tracker.arrays import Array

type Span = list[float]  # [from, to] in seconds


@dataclass(slots=True, eq=False)
class History:
    id: int
    shot: int
    spans: list[Span] = field(default_factory=list)  # on screen
    speech: list[Span] | None = None  # None if the model has no lips
    box: tuple[float, ...] = ()  # the median x, y, width and height
    name: str | None = None  # of the profile that it matched
    still: bool = False
    description: Array | None = None
    thumbnails: dict[int, bytes] = field(default_factory=dict)  # a JPEG of each size that is wanted

    @property
    def start_s(self) -> float:
        return self.spans[0][0]

    @property
    def end_s(self) -> float:
        return self.spans[-1][1]

    @property
    def seconds(self) -> float:
        return _length(self.spans)

    @property
    def speaking_seconds(self) -> float:
        return _length(self.speech or [])


def _length(spans: list[Span]) -> float:
    return math.fsum(end - start for start, end in spans)


def extend(spans: list[Span], from_s: float, to_s: float) -> None:
    if spans and spans[-1][1] == from_s:
        spans[-1][1] = to_s
    else:
        spans.append([from_s, to_s])
