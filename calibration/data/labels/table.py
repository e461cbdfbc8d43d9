"""CSV: a row for each object, with `image`, optionally `person` and `session`, and `x_0`, `y_0`, ..."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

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
_THOUSANDS = re.compile(r"-?[1-9][.,]\d{3}")


def read_table(path: Path) -> Iterator[Sample]:
    lines = io.StringIO(read_text(path), newline="")
    header_line, separator, names = _header(lines, path)
    image_column, coordinate_columns = _columns(names, f"{path}:{header_line}")
    rows, origin, marks = csv.reader(lines, delimiter=separator, skipinitialspace=True), "", set()
    has_decimals, like_thousands = False, ""
    try:
        for row in rows:
            origin, cells = f"{path}:{header_line + rows.line_num}", [cell.strip() for cell in row]
            if not any(cells) or _names(cells[:3]) == names[:3] or (cells[0][:1] == "#" and len(row) < 7):
                continue
            if len(cells) <= max(image_column, *coordinate_columns) or any(cells[len(names) :]):
                raise HaartrackError(f"{origin}: {len(cells)} cells, but the header has {len(names)}")
            texts = ["nan" if cells[i].lower() in _HIDDEN else cells[i] for i in coordinate_columns]
            marks |= set(".,") & set("".join(texts))
            if len(marks) > 1:
                raise HaartrackError(
                    f"{origin}: numbers have both . and , in them; use one decimal mark only"
                )
            for text in () if has_decimals else texts:
                if _THOUSANDS.fullmatch(text):
                    like_thousands = like_thousands or f"{origin}: {text}"
                elif "." in text or "," in text:
                    has_decimals = True
            numbers = [parse_number(text.replace(",", "."), origin) for text in texts]
            fields = dict(zip(names, map(_unguarded, cells), strict=False))
            image = find_image(fields[names[image_column]], (path.parent, path.parent / "images"), origin)
            person, session = (fields.get(name) or None for name in ("person", "session"))
            yield Sample(image, checked_points(numbers, origin), person, session, origin)
    except csv.Error as error:
        raise HaartrackError(f"{path}:{header_line + rows.line_num}: {error}") from error
    if like_thousands and not has_decimals:
        raise HaartrackError(f"{like_thousands} may have a thousands separator; save the numbers without one")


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


def _unguarded(text: str) -> str:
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
