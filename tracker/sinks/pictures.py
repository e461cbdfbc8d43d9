"""Folders of pictures: faces cut out upright and at one size, and photos with their faces drawn."""

import re
from pathlib import Path

from tracker.face.crop import aligned_crop, jpeg
from tracker.footage.result import Result
from tracker.sinks.base import Sink
from tracker.sinks.drawing import draw


class Crops(Sink):
    file_name = re.compile(r"face_\d{3,}_frame_\d{6,}\.jpg")

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, result: Result) -> None:
        for face in result.faces:
            name = f"face_{face.id:03d}_frame_{result.frame.index + 1:06d}.jpg"
            (self._folder / name).write_bytes(jpeg(aligned_crop(result.image, face)))


class Drawings(Sink):
    file_name = re.compile(r"\d{4,}_.*\.overlay\.jpg")

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, result: Result) -> None:
        # The number keeps photos of one name from different folders apart.
        name = f"{result.frame.index + 1:04d}_{Path(result.frame.name or '').stem}.overlay.jpg"
        (self._folder / name).write_bytes(jpeg(draw(result.image, result.faces)))
