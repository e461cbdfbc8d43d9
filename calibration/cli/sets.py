"""The sets that `calibrate train` is given, with the options that name one of them."""

import re
from pathlib import Path

from calibration.data.labels import read_labels
from calibration.data.labels.signals import read_signals
from calibration.data.sets import LabelledSet
from tracker.errors import HaartrackError

MAX_WEIGHT = 1e6


def read_sets(paths: list[Path], weights: list[str], covers: list[str]) -> list[LabelledSet]:
    if len({path.resolve() for path in paths}) < len(paths):
        raise HaartrackError("a set is named twice; to draw it more often, give it a --weight")
    weight_of, cover_of = _by_set("--weight", weights, paths), _by_set("--covered", covers, paths)
    sets = []
    for path in paths:
        weight, samples = _weight(weight_of.get(path, "1")), read_labels(path)
        covered = _points(cover_of[path], len(samples[0].points)) if path in cover_of else ()
        sets.append(LabelledSet(samples, weight, covered, read_signals(path, samples)))
        if (count := len(samples[0].points)) != (first := len(sets[0].samples[0].points)):
            raise HaartrackError(
                f"{path}: {count} points, where {paths[0]} has {first}; "
                "sets share one markup, so leave the points that a set lacks empty"
            )
    return sets


def _by_set(option: str, settings: list[str], paths: list[Path]) -> dict[Path, str]:
    known, values = {path.resolve(): path for path in paths}, {}
    for setting in settings:
        name, _, value = setting.rpartition("=")
        if not name or Path(name).resolve() not in known:
            raise HaartrackError(f"{option} takes one of the sets, then = and its value, not {setting!r}")
        values[known[Path(name).resolve()]] = value
    return values


def _weight(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text.strip()) and 0 < float(text) <= MAX_WEIGHT):
        raise HaartrackError(f"a --weight is a number above 0 and at most {MAX_WEIGHT:,.0f}, not {text!r}")
    return float(text)


def _points(text: str, count: int) -> tuple[int, ...]:
    points: list[int] = []
    for part in text.split(","):
        run = re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part)
        if not run or not int(run[1]) <= int(run[2] or run[1]) < count:
            raise HaartrackError(
                f"--covered takes points and runs from 0 to {count - 1}, such as 3-13,30, not {part!r}"
            )
        points += range(int(run[1]), int(run[2] or run[1]) + 1)
    return tuple(points)
