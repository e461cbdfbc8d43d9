"""Which clips and images a run uses, and the folder that keeps what is slow to make."""

import csv
import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from calibration.data.evenly import evenly
from calibration.data.labels import Sample, read_labels
from calibration.data.people import split_validation
from tracker import Face, Model, Tracker, load_model, track_source
from tracker.files.atomic import replacing
from tracker.source import open_source

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "haartrack" / "benchmarks"


class Clip(NamedTuple):
    path: Path
    height: int


@dataclass(frozen=True)
class Setup:
    data: Path
    split: str  # "tune" or "report"
    model_path: Path | None = None
    quick: bool = False

    @cached_property
    def model(self) -> Model:
        return load_model(self.model_path)

    def tracker(self, **options: Any) -> Tracker:
        return Tracker(model=self.model, **options)

    def some[Item](self, items: Sequence[Item], count: int) -> Sequence[Item]:
        """All the items, or `count` of them in a quick run."""
        return evenly(items, count) if self.quick else items

    def clips(self, kind: str, both_splits: bool = False) -> list[Clip]:
        """Odd rows of clips.csv are for tuning, even rows for reporting."""
        folder = self.data / "clips"
        with (folder / "clips.csv").open(encoding="utf-8", newline="") as table:
            rows = list(csv.DictReader(table))
        rows = rows if both_splits else rows[self.split == "report" :: 2]
        return [
            Clip(folder / row["file"], int(row["height"])) for row in rows if row["file"].startswith(kind)
        ]

    @cached_property
    def image_sets(self) -> dict[str, list[Sample]]:
        """The split's 68-point images."""
        folder = self.data / "stills" / "300w"
        if self.split == "tune":
            return {"validation": list(split_validation(read_labels(folder / "train"))[1])}
        return {name: list(read_labels(folder / f"test_{name}")) for name in ("common", "challenging")}

    @property
    def images(self) -> list[Sample]:
        return [sample for samples in self.image_sets.values() for sample in samples]


def cached_file(name: str, write: Callable[[Path], object]) -> Path:
    """The path of a file in the cache, which `write` makes if it isn't there."""
    path = CACHE / name
    if not path.exists():
        with replacing(path.parent, folder=True) as partial:  # the writers go by the file's suffix
            write(partial / path.name)
    return path


def read_clip(path: Path) -> Generator[tuple[np.ndarray, float]]:
    """BGR frames as a player shows them, with their times."""
    with open_source(path) as source:
        for frame in source:
            yield frame.image, frame.timestamp_s


def pictures(path: Path) -> Generator[np.ndarray]:
    return (frame for frame, _ in read_clip(path))


def track_file(setup: Setup, path: Path) -> list[list[Face]]:
    """With the default options."""
    return [result.faces for result in track_source(path, model=setup.model)]


def track_clip(tracker: Tracker, path: Path) -> list[list[Face]]:
    return [tracker.update(*frame) for frame in read_clip(path)]


def shapes_of(faces: Sequence[Face]) -> np.ndarray:
    """(faces, 68, 2)."""
    return np.reshape([face.landmarks for face in faces], (-1, 68, 2))
