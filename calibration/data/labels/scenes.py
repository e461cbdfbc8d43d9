"""Whole photos with a box on every object: a CSV of `image`, `x`, `y`, `width`, `height` and `ignore`."""

import csv
import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from calibration.data.labels.sample import MAX_COORDINATE, find_image, parse_number, read_text
from tracker.arrays import Array
from tracker.errors import HaartrackError

_TABLE, _BOX = "boxes.csv", ("x", "y", "width", "height")


@dataclass(frozen=True, eq=False)
class Scene:
    image_path: Path
    boxes: Array  # (B, 4): x, y, width, height
    ignored: Array  # (B,) bool: neither to be found, nor background


def read_scenes(path: str | PathLike[str]) -> list[Scene]:
    """From such a file, or a folder's `boxes.csv`. A row with an empty box names a photo with no object."""
    path = Path(path, _TABLE) if Path(path).is_dir() else Path(path)
    rows = csv.DictReader(io.StringIO(read_text(path), newline=""), restval="", skipinitialspace=True)
    found: dict[str, tuple[Path, list[list[float]]]] = {}
    try:
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if not {"image", *_BOX} <= set(rows.fieldnames):
            raise HaartrackError(
                f"{path}:1: scenes need the comma-separated columns image, {', '.join(_BOX)}"
            )
        for row in rows:
            origin, name = f"{path}:{rows.line_num}", row["image"]
            if None in row:
                raise HaartrackError(f"{origin}: more cells than the header has")
            if not any(row.values()):
                continue
            if name not in found:
                found[name] = find_image(name, (path.parent, path.parent / "images"), origin), []
            if any(row[field] for field in _BOX):
                texts = [*(row[field] for field in _BOX), row.get("ignore") or "0"]
                numbers = [parse_number(text, origin) for text in texts]
                if not all(abs(number) < MAX_COORDINATE for number in numbers) or min(numbers[2:4]) < 0:
                    raise HaartrackError(f"{origin}: that is no box")
                found[name][1].append(numbers)
    except csv.Error as error:
        raise HaartrackError(f"{path}:{rows.line_num}: {error}") from error
    if not found:
        raise HaartrackError(f"{path}: no photos in it")
    tables = [(image, np.array(boxes, np.float32).reshape(-1, 5)) for image, boxes in found.values()]
    return [Scene(image, table[:, :4], table[:, 4] != 0) for image, table in tables]
