"""Reads labelled images."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracker.arrays import Points


@dataclass(frozen=True, eq=False)
class Sample:
    image_path: Path
    points: Points  # 0-based; NaN where a point is hidden
    person: str | None = None
    session: str | None = None


def read_labels(path: Path) -> list[Sample]:
    """The samples of a folder of `.pts` files, or of one with a `landmarks.csv`."""
    table = path / "landmarks.csv"
    if not table.exists():
        return [
            Sample(file.with_suffix(".jpg"), np.loadtxt(file, np.float32, "}", skiprows=3) - 1)
            for file in sorted(path.glob("*.pts"))
        ]
    with table.open(newline="") as file:
        return [
            Sample(
                path / row["image"],
                np.array([row[key] for key in row if key[:2] in ("x_", "y_")], np.float32).reshape(-1, 2),
                row.get("person"),
                row.get("session"),
            )
            for row in csv.DictReader(file)
        ]
