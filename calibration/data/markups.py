"""The markups that are known by name, users' markup files, and the choice between them."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from calibration.data.labels.sample import Sample, read_text
from tracker.arrays import MAX_POINTS, Array
from tracker.errors import HaartrackError
from tracker.face.face import FACE_68
from tracker.model.markup import Contour, Markup

# A set's mean shape is this near its own mirror image, over its size, if the mirror pairs are right.
# MUCT, two thirds of which is seen from one side, has 0.05; unrelated points have about 1.
MAX_ASYMMETRY = 0.3
_LEAST_PUPIL_DISTANCE = 0.3  # of the extent of a face's points; a frontal one has over 0.4
_MAX_FILE_BYTES = 1 << 20
_KEYS = {
    "name": str, "points": int, "unit": list, "open": list, "closed": list, "mirror": list,
    "closing": list, "rigid": bool, "face": bool,
}  # fmt: skip


def _contour(first: int, last: int, closed: bool = False) -> Contour:
    return Contour(tuple(range(first, last + 1)), closed)


def _facing(first: int, last: int, count: int) -> tuple[tuple[int, int], ...]:
    """`count` pairs, going inward from both ends of a run of points."""
    return tuple((first + step, last - step) for step in range(count))


IBUG_68 = Markup(
    name=FACE_68,
    point_count=68,
    contours=(
        *(_contour(*ends) for ends in ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35))),
        *(_contour(*ends, closed=True) for ends in ((36, 41), (42, 47), (48, 59), (60, 67))),
    ),
    unit=((36,), (45,)),
    mirror_pairs=(
        *_facing(0, 16, 8), *_facing(17, 26, 5), *_facing(31, 35, 2), *_facing(36, 45, 4),
        *_facing(40, 47, 2), *_facing(48, 54, 3), *_facing(55, 59, 2), *_facing(60, 64, 2), (65, 67),
    ),
    closing_pairs=((37, 41), (38, 40), (43, 47), (44, 46)),
    opening=tuple(range(60, 68)),
    least_unit=0.5,  # a frontal face has about 0.62
    is_face=True,
)  # fmt: skip

MUCT_76 = Markup(
    name="muct76",
    point_count=76,
    contours=(
        _contour(0, 14), _contour(37, 45),
        *(_contour(*ends, closed=True) for ends in ((15, 20), (21, 26), (48, 59))),
        Contour((27, 68, 28, 69, 29, 70, 30, 71), True), Contour((32, 72, 33, 73, 34, 74, 35, 75), True),
        Contour((48, 60, 61, 62, 54, 63, 64, 65), True),
    ),
    unit=((31,), (36,)),
    least_unit=_LEAST_PUPIL_DISTANCE,
    mirror_pairs=(
        *_facing(0, 14, 7), *((n, n + 6) for n in range(15, 21)), *((n, n + 5) for n in range(27, 32)),
        *_facing(37, 45, 4), (46, 47), *_facing(48, 54, 3), *_facing(55, 59, 2), (60, 62), (63, 65),
        *((n, n + 4) for n in range(68, 72)),
    ),
    is_face=True,
)  # fmt: skip

BIOID_20 = Markup(
    name="bioid20",
    point_count=20,
    contours=(
        _contour(4, 5), _contour(6, 7), Contour((9, 0, 10), False), Contour((11, 1, 12), False),
        Contour((15, 14, 16), False), Contour((2, 17, 3, 18), True),
    ),
    unit=((0,), (1,)),
    least_unit=_LEAST_PUPIL_DISTANCE,
    mirror_pairs=((0, 1), (2, 3), *_facing(4, 7, 2), *_facing(8, 13, 3), (15, 16)),
    is_face=True,
)  # fmt: skip

# Its unit runs from the wrist to the tip of the middle finger.
HAND_56 = Markup("hand56", 56, (_contour(0, 55),), unit=((0, 55), (27,)))

MARKUPS = {markup.name: markup for markup in (IBUG_68, MUCT_76, BIOID_20, HAND_56)}


def choose_markup(samples: Sequence[Sample], name: str | None = None) -> Markup:
    """A known markup, one from a file, or with no `name` the one that suits the labels."""
    if name is None:
        return default_markup(samples)
    if name.lower() not in MARKUPS and not Path(name).exists():
        raise HaartrackError(f"{name}: neither a markup file nor one of {', '.join(MARKUPS)}")
    markup = MARKUPS.get(name.lower()) or read_markup(Path(name))
    check_point_count(samples, markup)
    if markup.mirror_pairs and not _is_symmetric(_mean_shape(samples), markup):
        raise HaartrackError(
            f"{name}: its mirror pairs don't mirror the labelled shapes; correct or remove them"
        )
    return markup


def check_point_count(samples: Sequence[Sample], markup: Markup) -> None:
    for sample in samples:
        if len(sample.points) != markup.point_count:
            raise HaartrackError(
                f"{sample.origin or sample.image_path}: {len(sample.points)} points, "
                f"but the markup {markup.name} has {markup.point_count}"
            )


def default_markup(samples: Sequence[Sample]) -> Markup:
    """A face markup if its count and its symmetry both match, as a count alone could be chance.

    Otherwise loose points that may deform, measured in the distance between the farthest two.
    """
    mean = _mean_shape(samples)
    for markup in MARKUPS.values():
        if markup.point_count == len(mean) and markup.mirror_pairs and _is_symmetric(mean, markup):
            return markup
    first, second = divmod(int(np.abs(mean[:, None] - mean).argmax()), len(mean))
    return Markup(f"points{len(mean)}", len(mean), (), unit=((first,), (second,)))


def _mean_shape(samples: Sequence[Sample]) -> Array:
    """(N,) complex: the mean of the shapes, each centred, scaled and turned onto the most complete one."""
    shapes = np.array([sample.points for sample in samples]) @ np.array([1, 1j])
    labelled = ~np.isnan(shapes)
    if (never := np.flatnonzero(~labelled.any(0))).size:
        raise HaartrackError(f"point {never[0]} is hidden in every image, so it can't be learned")
    shapes = np.nan_to_num(shapes - np.nanmean(shapes, axis=1, keepdims=True))
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-9
    turns = np.angle(shapes.conj() @ shapes[labelled.sum(1).argmax()])
    mean = (shapes * np.exp(1j * turns)[:, None]).sum(0) / labelled.sum(0)
    return mean - mean.mean()


def _is_symmetric(mean: Array, markup: Markup) -> bool:
    likeness = abs(mean @ mean[markup.mirror_order]) / (np.vdot(mean, mean).real + 1e-9)
    return bool(1 - likeness**2 < MAX_ASYMMETRY**2)


def read_markup(path: Path) -> Markup:
    """A markup from a TOML file, as docs/calibration.md describes it."""
    text = read_text(path, _MAX_FILE_BYTES)
    try:
        fields = {key.lower(): value for key, value in tomllib.loads(text).items()}
    except (ValueError, RecursionError) as error:
        raise HaartrackError(f"{path}: bad TOML: {error}") from error
    parsed: dict[str, Any] = {"name": path.stem, "open": (), "closed": (), "mirror": (), "closing": ()}
    for key, value in fields.items():
        try:
            if key not in _KEYS:
                raise HaartrackError(f"is not one of {', '.join(_KEYS)}")
            if type(value) is not _KEYS[key]:
                raise HaartrackError(f"must be of type {_KEYS[key].__name__}")
            parsed[key] = _point_lists(value) if isinstance(value, list) else value
        except HaartrackError as error:
            match = re.search(rf"^[ \t]*{re.escape(key)}[ \t]*=", text, re.MULTILINE | re.IGNORECASE)
            line = text.count("\n", 0, match.start() if match else 0) + 1
            raise HaartrackError(f"{path}:{line}: {key} {error}") from error
    if missing := [key for key in ("points", "unit") if key not in parsed]:
        raise HaartrackError(f"{path}: the key {missing[0]} is missing")
    mirrored = [index for pair in parsed["mirror"] for index in set(pair)]
    if len(mirrored) != len(set(mirrored)):
        raise HaartrackError(f"{path}: a point is in two mirror pairs")
    try:
        return Markup(
            parsed["name"] or path.stem,
            parsed["points"],
            tuple(
                Contour(points, kind == "closed") for kind in ("open", "closed") for points in parsed[kind]
            ),
            parsed["unit"],
            parsed["mirror"],
            parsed["closing"],
            rigid=parsed.get("rigid", False),
            is_face=parsed.get("face", False),
            least_unit=_LEAST_PUPIL_DISTANCE * parsed.get("face", False),
        )
    except HaartrackError as error:
        raise HaartrackError(f"{path}: {error}") from error


def _point_lists(entries: list[Any]) -> tuple[tuple[int, ...], ...]:
    """Each entry is a point, a list of points, or a run such as "0-16"."""
    if len(entries) > MAX_POINTS:
        raise HaartrackError(f"has over {MAX_POINTS} entries")
    lists = []
    for entry in entries:
        if isinstance(entry, str) and (run := re.fullmatch(r"\s*(\d{1,3})\s*[-–]\s*(\d{1,3})\s*", entry)):
            first, last = map(int, run.groups())
            step = 1 if last >= first else -1
            entry = list(range(first, last + step, step))
        points = tuple(entry) if isinstance(entry, list) else (entry,)
        if not points or any(type(index) is not int for index in points):
            raise HaartrackError(
                f'holds {str(entry)[:40]}, not a point, a list of points or a run like "0-16"'
            )
        lists.append(points)
    return tuple(lists)
