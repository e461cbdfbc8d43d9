"""CSV: a row for each object, with `image`, optionally `person` and `session`, and `x_0`, `y_0`, ..."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from calibration.data.labels.sample import (
    Sample,
    checked_points,
    find_image,
    parse_number,
    read_text,
    relative_name,
)
from tracker.errors import HaartrackError
from tracker.files.spreadsheet import guarded

_HEADER_WITHIN = 50  # lines; titles and notes may come first
_IMAGE_COLUMNS = ("image", "imagename", "imagepath", "file", "filename", "path", "name")
_HIDDEN = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_NO_TEXT = {"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "-"}  # `Na` and `Nan` are names
_THOUSANDS = re.compile(r"-?[1-9][.,]\d{3}")


def read_table(path: Path) -> Iterator[Sample]:
    lines = io.StringIO(read_text(path), newline="")
    header_line, separator, names = _header(lines, path)
    image_column, coordinate_columns = _columns(names, f"{path}:{header_line}")
    coordinates, last_column = itemgetter(*coordinate_columns), max(image_column, *coordinate_columns)
    text_columns = [names.index(name) if name in names else None for name in ("person", "session")]
    rows, numbers = csv.reader(lines, delimiter=separator, skipinitialspace=True), _Numbers()
    folders = path.parent, path.parent / "images"
    try:
        for row in rows:
            origin = f"{path}:{header_line + rows.line_num}"
            is_note = len(row) < 7 and "".join(row).lstrip().startswith("#")
            if not any(map(str.strip, row)) or _names(row[:3]) == names[:3] or is_note:
                continue
            if len(row) <= last_column or any(map(str.strip, row[len(names) :])):
                raise HaartrackError(f"{origin}: {len(row)} cells, but the header has {len(names)}")
            points = checked_points(numbers.parse(coordinates(row), origin), origin)
            image, person, session = (_text(row, column) for column in (image_column, *text_columns))
            yield Sample(find_image(image, folders, origin), points, person or None, session or None, origin)
    except csv.Error as error:
        raise HaartrackError(f"{path}:{header_line + rows.line_num}: {error}") from error
    if numbers.doubt:
        raise HaartrackError(f"{numbers.doubt} may have a thousands separator; save the numbers without one")


class _Numbers:
    """Parses a table's numbers, which have a decimal point or a decimal comma throughout."""

    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._has_decimals = False
        self.doubt = ""  # the first number like 1,234, until another shows that the mark is decimal

    def parse(self, cells: Sequence[str], origin: str) -> ArrayLike:
        joined = "".join(cells)
        self._marks.update(mark for mark in ".," if mark in joined)
        if len(self._marks) > 1:
            raise HaartrackError(f"{origin}: numbers have both . and , in them; use one decimal mark only")
        for cell in () if self._has_decimals or not self._marks else cells:
            if _THOUSANDS.fullmatch(cell.strip()):
                self.doubt = self.doubt or f"{origin}: {cell.strip()}"
            elif "." in cell or "," in cell:
                self._has_decimals, self.doubt = True, ""
                break
        if "," in joined:
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            return [
                np.nan if cell.strip().lower() in _HIDDEN else parse_number(cell, origin) for cell in cells
            ]


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def _header(lines: io.StringIO, path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
            names = _names(cells)
            if any(re.fullmatch(r"x\d{1,4}", name) for name in names):
                return number, separator, names
    raise HaartrackError(f"{path}:1: no header with the columns image, x_0, y_0, x_1, ...")


def _columns(names: list[str], origin: str) -> tuple[int, list[int]]:
    """The image's column, and the coordinates' in the order x, y, x, y."""
    image = next((name for name in _IMAGE_COLUMNS if name in names), None)
    if image is None:
        raise HaartrackError(f"{origin}: no column is named image")
    places: dict[tuple[int, str], int] = {}
    for column, name in enumerate(names):
        match = re.fullmatch(r"([xy])(\d{1,4})", name)
        repeated = name in (image, "person", "session") and name in names[:column]
        if repeated or (match and places.setdefault((int(match[2]), match[1]), column) != column):
            raise HaartrackError(f"{origin}: two columns are named {name}")
    wanted = [(index, axis) for index in range(min(min(places)[0], 1), max(places)[0] + 1) for axis in "xy"]
    for index, axis in wanted:
        if (index, axis) not in places:
            raise HaartrackError(f"{origin}: the column {axis}_{index} is missing")
    return names.index(image), [places[key] for key in wanted]


def _text(row: list[str], column: int | None) -> str:
    text = row[column].strip() if column is not None and column < len(row) else ""
    if text in _NO_TEXT:
        return ""
    return text[1:] if guarded(text[1:]) == text else text


def write_table(samples: Sequence[Sample], folder: Path) -> str:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    axes = [f"{axis}_{index}" for index in range(len(samples[0].points)) for axis in "xy"]
    rows.writerow(["image", "person", "session", *axes])
    for sample in samples:
        numbers = ["" if np.isnan(value) else f"{value:.3f}" for value in sample.points.ravel()]
        names = relative_name(sample, folder), sample.person or "", sample.session or ""
        rows.writerow([*map(guarded, names), *numbers])
    return text.getvalue()
