"""What tracking gives for one frame."""

from typing import NamedTuple

from tracker.arrays import Image
from tracker.face.face import Face
from tracker.source import Frame


class Result(NamedTuple):
    """The faces in one frame."""

    frame: Frame
    faces: list[Face]
    shot: int = 0

    @property
    def timestamp_s(self) -> float:
        return self.frame.timestamp_s

    @property
    def image(self) -> Image:
        """The frame in BGR."""
        return self.frame.image
