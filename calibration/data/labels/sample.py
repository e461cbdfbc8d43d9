"""A labelled image, and what the readers of all formats share."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from tracker.arrays import MAX_POINTS, Points
from tracker.errors import HaartrackError

# dlib's XML for all of 300-W, mirror images included, has about 25 MB.
MAX_FILE_BYTES = 256 << 20
MAX_COORDINATE = 1e6
# Labelling tools put a point that they can't place at one of these, on both axes.
_NOWHERE = (0, -1)


@dataclass(frozen=True, eq=False)
class Sample:
    image_path: Path
    points: Points  # 0-based; NaN where a point is hidden
    person: str | None = None
    session: str | None = None
    origin: str = ""  # the file and line that it came from
    number: int = 0  # its place among the objects in its image


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise HaartrackError(f"{path}: over the limit of {limit >> 20} MB")
        if not path.is_file():
            raise HaartrackError(f"{path}: not a file")
        return path.read_bytes()
    except OSError as error:
        raise HaartrackError(f"{path}: {error.strerror}") from error


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HaartrackError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from error


def parse_number(text: str, origin: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise HaartrackError(f"{origin}: {text[:40]!r} is not a number") from None


def checked_points(coordinates: ArrayLike, origin: str, first_centre: float = 0.0) -> Points:
    """`first_centre` is the format's coordinate for the centre of the first pixel."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not 3 <= len(points) <= MAX_POINTS:
        raise HaartrackError(f"{origin}: a shape has 3 to {MAX_POINTS} points, not {len(points)}")
    if points.min() > max(_NOWHERE) and points.max() <= MAX_COORDINATE:  # most shapes, at half the cost
        return (points - first_centre).astype(np.float32)
    if (halves := np.flatnonzero(np.isnan(points).sum(1) == 1)).size:
        raise HaartrackError(f"{origin}: point {halves[0]} has only one of x and y")
    if (np.abs(points) > MAX_COORDINATE).any():
        raise HaartrackError(f"{origin}: a coordinate is beyond {MAX_COORDINATE:,.0f} pixels")
    for mark in _NOWHERE:
        points[(points == mark).all(1)] = np.nan
    return (points - first_centre).astype(np.float32)


def find_image(name: str, folders: Iterable[Path], origin: str) -> Path:
    name = name.strip().replace("\\", "/")
    if not name:
        raise HaartrackError(f"{origin}: the image's name is missing")
    # macOS stores an accent as a character of its own, and finds the file by either spelling.
    for folder, spelling in product(folders, (name, normalize("NFC", name), normalize("NFD", name))):
        if os.path.isfile(path := folder / spelling):  # noqa: PTH113 (unlike Path.is_file, it takes any name)
            return path
    raise HaartrackError(f"{origin}: can't find the image {name[:200]!r}")


def folded(name: str) -> str:
    """The same for names that differ only in case, spacing, or how their accents are stored."""
    return " ".join(normalize("NFKC", name).casefold().split())


def relative_name(sample: Sample, folder: Path) -> str:
    return Path(os.path.relpath(sample.image_path, folder)).as_posix()
