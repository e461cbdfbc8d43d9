"""The options that several commands share."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from tracker.errors import HaartrackError


def option(panel: str, description: str, *names: str, **settings: Any) -> Any:
    settings.setdefault("show_default", False)
    return typer.Option(*names, description=description, rich_help_panel=panel, **settings)


Tables = Annotated[
    list[Path] | None,
    option(
        "Outputs",
        "A .csv, .jsonl or .npz file, or - for JSON Lines on stdout. May be repeated.",
        "--out",
        "-o",
        metavar="FILE",
    ),
]
Crops = Annotated[Path | None, option("Outputs", "A folder for aligned face crops.", metavar="DIR")]
MaxFaces = Annotated[
    int | None,
    option(
        "Tracker",
        "The most faces to hold; the largest win. Default: all, up to 1000; 1 when tracking a camera.",
        ge=1,
        metavar="N",
    ),
]
MinFace = Annotated[
    int | None,
    option(
        "Tracker", "The narrowest face to look for; a larger one is faster. Default: 32.", metavar="PIXELS"
    ),
]
ModelPath = Annotated[
    Path | None, option("Tracker", "A model file to use in place of the shipped one.", metavar="FILE")
]
Group = Annotated[
    str, option("Tracker", "auto, generic (no groups), or a group's name.", metavar="NAME", show_default=True)
]
Persons = Annotated[
    list[Path] | None, option("Tracker", "A person profile. May be repeated.", metavar="FILE")
]
Adapt = Annotated[bool, option("Tracker", "Adapt to each face while tracking it.", "--adapt")]
Smooth = Annotated[bool, option("Tracker", "Smooth the landmarks over time.", show_default=True)]
Signals = Annotated[
    bool, option("Tracker", "Add gaze, pupils, blendshapes and blinks to the tables.", "--signals")
]
Fov = Annotated[
    float | None,
    option(
        "Tracker", "The lens's diagonal field of view, for pose from the camera's axis.", metavar="DEGREES"
    ),
]
Box = Annotated[str | None, option("Tracker", "Start in this box, without a detector.", metavar="X,Y,W,H")]
Cascade = Annotated[
    Path | None, option("Tracker", "An OpenCV cascade (XML) that finds the model's object.", metavar="FILE")
]
Size = Annotated[str | None, option("Source", "The size to ask of a camera.", metavar="WxH")]
Rate = Annotated[
    float | None, option("Source", "Frames a second: asked of a camera, or taken for images and raw video.")
]


def tracker_options(
    model: Path | None,
    group: str,
    persons: list[Path] | None = None,
    box: str | None = None,
    cascade: Path | None = None,
    min_face: int | None = None,
    **others: Any,
) -> dict[str, Any]:
    """Keywords for `Tracker`."""
    numbers = _numbers(box, r"[, ]+", 4, "--box takes X,Y,W,H, such as 200,80,160,160")
    if min_face is not None:
        others["min_face"] = min_face
    return {
        "model": model,
        "group": group,
        "persons": tuple(persons or ()),
        "box": numbers,
        "cascade": cascade,
    } | others


def parse_size(text: str | None) -> tuple[int, ...] | None:
    numbers = _numbers(text, "[xX×]", 2, "--size takes WxH, such as 1280x720")
    return tuple(map(round, numbers)) if numbers else None


def parse_time(text: str | None, default: float) -> float:
    """Seconds, M:S or H:M:S."""
    if text is None:
        return default
    parts = _numbers(text, ":", min(3, text.count(":") + 1), "a time is seconds or H:M:S, such as 90 or 1:30")
    return sum(part * 60**place for place, part in enumerate(reversed(parts or ())))


def _numbers(text: str | None, separator: str, count: int, rule: str) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        numbers = tuple(map(float, re.split(separator, text.strip())))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise HaartrackError(f"{rule}, not {text!r}")
    return numbers
