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
    table = Table(path, r"x\d{1,4}", "image, x_0, y_0, x_1, ...")
    names = table.names
    text_columns = [names.index(name) if name in names else None for name in ("person", "session")]
    for origin, row, numbers in table.rows(_coordinate_columns(names, table.origin)):
        points = checked_points(numbers, origin)
        image, person, session = (table.text(row, column) for column in (table.image_column, *text_columns))
        image_path = find_image(image, table.image_folders, origin)
        yield Sample(image_path, points, person or None, session or None, origin)


class Table:
    """Numbers about images, as spreadsheets save them. The header has a name that matches `sign`."""

    def __init__(self, path: Path, sign: str, example: str) -> None:
        self._path, self._lines = path, io.StringIO(read_text(path), newline="")
        self._header_line, self._separator, self.names = _header(self._lines, path, sign, example)
        self.origin, self.image_folders = f"{path}:{self._header_line}", (path.parent, path.parent / "images")
        image = next((name for name in _IMAGE_COLUMNS if name in self.names), None)
        if image is None:
            raise HaartrackError(f"{self.origin}: no column is named image")
        for name in (image, "person", "session"):
            if self.names.count(name) > 1:
                raise HaartrackError(f"{self.origin}: two columns are named {name}")
        self.image_column = self.names.index(image)

    def rows(self, columns: Sequence[int]) -> Iterator[tuple[str, list[str], ArrayLike]]:
        """Each row's origin, its cells, and the numbers in those `columns`."""
        names, cells, last_column = self.names, itemgetter(*columns), max(self.image_column, *columns)
        rows, numbers = csv.reader(self._lines, delimiter=self._separator, skipinitialspace=True), _Numbers()
        try:
            for row in rows:
                origin = f"{self._path}:{self._header_line + rows.line_num}"
                is_note = len(row) < 7 and "".join(row).lstrip().startswith("#")
                if not any(map(str.strip, row)) or plain_names(row[:3]) == names[:3] or is_note:
                    continue
                if len(row) <= last_column or any(map(str.strip, row[len(names) :])):
                    raise HaartrackError(f"{origin}: {len(row)} cells, but the header has {len(names)}")
                yield origin, row, numbers.parse(cells(row), origin)
        except csv.Error as error:
            raise HaartrackError(f"{self._path}:{self._header_line + rows.line_num}: {error}") from error
        if numbers.doubt:
            raise HaartrackError(
                f"{numbers.doubt} may have a thousands separator; save the numbers without one"
            )

    @staticmethod
    def text(row: list[str], column: int | None) -> str:
        text = row[column].strip() if column is not None and column < len(row) else ""
        if text in _NO_TEXT:
            return ""
        return text[1:] if guarded(text[1:]) == text else text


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


def plain_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def _header(lines: io.StringIO, path: Path, sign: str, example: str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
            names = plain_names(cells)
            if any(re.fullmatch(sign, name) for name in names):
                return number, separator, names
    raise HaartrackError(f"{path}:1: no header with the columns {example}")


def _coordinate_columns(names: list[str], origin: str) -> list[int]:
    """In the order x, y, x, y."""
    places: dict[tuple[int, str], int] = {}
    for column, name in enumerate(names):
        match = re.fullmatch(r"([xy])(\d{1,4})", name)
        if match and places.setdefault((int(match[2]), match[1]), column) != column:
            raise HaartrackError(f"{origin}: two columns are named {name}")
    wanted = [(index, axis) for index in range(min(min(places)[0], 1), max(places)[0] + 1) for axis in "xy"]
    for index, axis in wanted:
        if (index, axis) not in places:
            raise HaartrackError(f"{origin}: the column {axis}_{index} is missing")
    return [places[key] for key in wanted]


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
