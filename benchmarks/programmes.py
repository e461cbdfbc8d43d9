"""Programmes spliced from clips, so that every join is known."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.arrays import Image, Points

WIDTH, HEIGHT, RATE = 640, 360, 25
SHOT_FRAMES = 70  # with its share of the joins on either side
JOIN_FRAMES = (8, 12, 18, 25)  # a gradual join's, in turn
# Where the footage goes: left, top, width and height.
WINDOWS = {
    "whole picture": (0, 0, WIDTH, HEIGHT),
    "faces aligned": (0, 0, WIDTH, HEIGHT),
    "between black bars": (220, 0, 200, HEIGHT),
    "in a frame of graphics": (300, 50, 300, 200),
}
ALIGNED_FACE = 0.4  # of the window's height
TICKER_HEIGHT, TICKER_SPEED = 30, 4  # pixels, and pixels a frame


class Shot(NamedTuple):
    frames: Sequence[Image]  # grey
    face: Points  # in the first


def _dissolve(before: Image, after: Image, share: float) -> Image:
    return cv2.addWeighted(before, 1 - share, after, share, 0)


def _fade(before: Image, after: Image, share: float) -> Image:
    return cv2.convertScaleAbs(before if share < 0.5 else after, alpha=abs(2 * share - 1))


JOINS: dict[str, Callable[[Image, Image, float], Image] | None] = {
    "cuts": None,
    "dissolves": _dissolve,
    "fades": _fade,
}


def programme(shots: Sequence[Shot], layout: str, join: str) -> Iterator[tuple[Image, float]]:
    """Each frame, with the number of its shot: a fraction during a join."""
    left, top, width, height = WINDOWS[layout]
    surround = _graphics() if "graphics" in layout else np.zeros((HEIGHT, WIDTH), np.uint8)
    for content, number in _spliced([_framed(shot, layout) for shot in shots], JOINS[join]):
        surround[-TICKER_HEIGHT:] = np.roll(
            surround[-TICKER_HEIGHT:], -TICKER_SPEED * ("graphics" in layout), axis=1
        )
        frame = surround.copy()
        frame[top : top + height, left : left + width] = content
        yield frame, number


def _spliced(
    shots: Sequence[list[Image]], mix: Callable[[Image, Image, float], Image] | None
) -> Iterator[tuple[Image, float]]:
    tail: list[Image] = []
    for number, frames in enumerate(shots):
        for index, before in enumerate(tail):
            assert mix
            share = (index + 1) / (len(tail) + 1)
            yield mix(before, frames[index], share), number - 1 + share
        end = len(frames) - (JOIN_FRAMES[number % len(JOIN_FRAMES)] if mix else 0)
        yield from ((frame, number) for frame in frames[len(tail) : end])
        tail = frames[end:]


def _framed(shot: Shot, layout: str) -> list[Image]:
    """Filling the window, with the face as near its middle as the clip allows, or just there."""
    window, size = np.array(WINDOWS[layout][2:]), np.array(shot.frames[0].shape[::-1])
    aligned = layout == "faces aligned"
    scale = ALIGNED_FACE * window[1] / np.ptp(shot.face[:, 1]) if aligned else (window / size).max()
    shift = window / 2 - scale * shot.face.mean(0)
    motion = np.column_stack([scale * np.eye(2), shift if aligned else shift.clip(window - scale * size, 0)])
    return [
        cv2.warpAffine(frame, motion, window.tolist(), borderMode=cv2.BORDER_REPLICATE)
        for frame in shot.frames
    ]


def _graphics() -> Image:
    picture = np.tile(np.linspace(40, 150, WIDTH).astype(np.uint8), (HEIGHT, 1))
    picture[265:315], picture[-TICKER_HEIGHT:] = 230, 20
    lines = [("THE WEATHER", 90, 255), ("AT SIX", 140, 255), ("More rain is on its way", 300, 10)]
    for text, y, grey in [*lines, ("Markets steady as ports open again", HEIGHT - 6, 240)]:
        cv2.putText(picture, text, (20, y), cv2.FONT_HERSHEY_SIMPLEX, 1.0, (grey,), 2)
    return picture
