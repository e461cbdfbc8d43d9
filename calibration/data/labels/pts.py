"""iBUG's `.pts`: one file beside each image, with 1-based coordinates."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from unicodedata import normalize

from calibration.data.labels.sample import Sample, checked_points, parse_number, read_text
from tracker.arrays import Points
from tracker.errors import HaartrackError
from tracker.source.images import list_images

_MAX_BYTES = 1 << 20


def read_pts(files: Iterable[Path]) -> Iterator[Sample]:
    @cache
    def images(folder: Path) -> dict[str, list[Path]]:
        by_stem: dict[str, list[Path]] = {}
        for image in list_images(folder):
            by_stem.setdefault(normalize("NFC", image.stem), []).append(image)
        return by_stem

    for file in files:
        points, known = _read_points(file), images(file.parent)
        # Menpo names the further objects in `photo.jpg` `photo_1.pts`, `photo_2.pts`.
        stem = normalize("NFC", file.stem)
        matches = known.get(stem) or known.get(re.sub(r"_\d+$", "", stem), [])
        if len(matches) != 1:
            raise HaartrackError(f"{file}: needs one image of that name beside it, not {len(matches)}")
        yield Sample(matches[0], points, origin=str(file))


def _read_points(file: Path) -> Points:
    head, brace, rest = read_text(file, _MAX_BYTES).partition("{")
    body, closed, tail = rest.partition("}")
    first = len((head + "{").splitlines())
    if not brace:
        raise HaartrackError(f"{file}:1: not a .pts file, as no {{ opens its points")
    points = []
    for number, line in enumerate(body.splitlines(), first):
        if not (line := line.partition("#")[0].strip()):
            continue
        fields = re.split(r"\s*[,;]?\s+|;", line)
        fields = line.split(",") if len(fields) == 1 else fields
        if len(fields) != 2:
            raise HaartrackError(f"{file}:{number}: expected x and y, not {line[:40]!r}")
        points.append([parse_number(field.replace(",", "."), f"{file}:{number}") for field in fields])
    origin = f"{file}:{first + len((body + '}').splitlines()) - 1}"
    if not closed or "{" in tail:
        raise HaartrackError(f"{origin}: expected one list of points, closed by }}")
    declared = re.search(r"n_points\s*:\s*(\d{1,9})", head, re.IGNORECASE)
    if declared and int(declared[1]) != len(points):
        raise HaartrackError(f"{origin}: {len(points)} points, but n_points is {declared[1]}")
    return checked_points(points, origin, first_centre=1)


def write_pts(samples: Sequence[Sample]) -> dict[Path, str]:
    files: dict[Path, str] = {}
    for sample in samples:
        path, number = sample.image_path.with_suffix(".pts"), 0
        while path in files:
            path = path.with_name(f"{sample.image_path.stem}_{(number := number + 1)}.pts")
        lines = "".join(f"{x:.3f} {y:.3f}\n" for x, y in sample.points + 1)
        files[path] = f"version: 1\nn_points: {len(sample.points)}\n{{\n{lines}}}\n"
    return files
