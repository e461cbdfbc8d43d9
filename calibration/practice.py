"""A rigid object to practise on: a stove in rendered kitchens, with exact labels.

`python -m calibration.practice DIR` writes the files that docs/tutorial.md uses.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from calibration.data.labels import Sample, write_labels
from tracker.arrays import Array, Image, Points
from tracker.model.markup import Contour, Markup
from tracker.sinks.pictures import jpeg

STOVE = Markup(
    "stove",
    28,
    (Contour(tuple(range(16)), True), Contour(tuple(range(16, 24)), True)),
    ((0,), (4,)),
    rigid=True,
)
SIZE, RATE = (320, 240), 25
_WALL = 900  # pixels across the kitchen's flat wall, with the stove in its middle
# Lengths on the wall, from its middle.
_BODY, _WINDOW = np.array([[-100, -110], [100, 110]]), np.array([[-70, -20], [70, 70]])
_KNOBS = np.array([[x, -80] for x in (-66, -22, 22, 66)])
# How far a view strays: x and y in pixels, the scale's logarithm, roll in radians, and two tilts.
_STRAY = np.array([45, 20, 0.25, 0.15, 8e-4, 5e-4])


def _rim(corners: Array, each_side: int) -> Array:
    (left, top), (right, bottom) = corners
    ring = np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])
    return np.linspace(ring[:-1], ring[1:], each_side, endpoint=False, axis=1).reshape(-1, 2)


_POINTS = np.vstack([_rim(_BODY, 4), _rim(_WINDOW, 2), _KNOBS]) + _WALL / 2


def _kitchen(rng: Generator) -> Image:
    wall = cv2.resize(rng.integers(40, 220, (5, 5, 3), np.uint8), (_WALL, _WALL))

    def panel(corners: Array, colour: Array | int) -> None:
        first, second = (corners + _WALL // 2).tolist()
        cv2.rectangle(wall, first, second, np.broadcast_to(colour, 3).tolist(), cv2.FILLED)
        cv2.rectangle(wall, first, second, (40, 40, 40), 2)

    for corner in rng.integers(-_WALL // 2, _WALL // 2, (70, 2)):  # cupboards and tiles
        panel(np.array([corner, corner + rng.integers(10, 160, 2)]), rng.integers(30, 230, 3))
    panel(_BODY, int(rng.integers(170, 230)))
    panel(_WINDOW, rng.integers(50, 100, 3))
    panel(np.array([[-75, -45], [75, -37]]), 110)  # the handle
    for knob in (_KNOBS + _WALL // 2).tolist():
        cv2.circle(wall, knob, 11, (30, 30, 30), cv2.FILLED, cv2.LINE_AA)
    return cv2.GaussianBlur(wall, (0, 0), 1)


def _photograph(wall: Image, stray: Array, rng: Generator) -> tuple[Image, Points]:
    x, y, zoom, roll, tilt_x, tilt_y = stray * _STRAY
    a, b = 0.5 * np.exp(zoom) * np.cos(roll), 0.5 * np.exp(zoom) * np.sin(roll)
    to_frame = np.array([[a, -b, SIZE[0] / 2 + x], [b, a, SIZE[1] / 2 + y], [0, 0, 1]])
    tilted = np.array([[1, 0, 0], [0, 1, 0], [tilt_x, tilt_y, 1]])
    view = to_frame @ tilted @ np.array([[1, 0, -_WALL / 2], [0, 1, -_WALL / 2], [0, 0, 1]])
    image = cv2.warpPerspective(wall, view, SIZE, borderMode=cv2.BORDER_REFLECT)
    light = np.linspace(0.85 - 0.25 * stray[0], 0.85 + 0.25 * stray[1], SIZE[0], dtype=np.float32)[:, None]
    noisy = image * light + 4 * rng.standard_normal((*image.shape[:2], 1), np.float32)
    return noisy.clip(0, 255).astype(np.uint8), cv2.perspectiveTransform(_POINTS[None], view)[0].astype(
        np.float32
    )


def write_photos(folder: Path, count: int, seed: int) -> list[Sample]:
    """Each in a kitchen of its own, with a `landmarks.csv`."""
    folder.mkdir(parents=True)
    rng, samples = np.random.default_rng(seed), []
    for number in range(count):
        image, points = _photograph(_kitchen(rng), rng.uniform(-1, 1, len(_STRAY)), rng)
        samples.append(Sample(folder / f"{number:03}.jpg", points))
        samples[-1].image_path.write_bytes(jpeg(image))
    write_labels(samples, folder, "csv", STOVE)
    return samples


def clip_frames(count: int, seed: int) -> Iterator[tuple[Image, Points]]:
    """A camera that sways before one stove, starting square on and at rest."""
    rng = np.random.default_rng(seed)
    wall, hertz = _kitchen(rng), rng.uniform(0.2, 0.6, len(_STRAY))
    times = np.arange(count) / RATE
    return (_photograph(wall, min(t, 1) * np.sin(2 * np.pi * hertz * t), rng) for t in times)


def write_practice(folder: Path) -> None:
    write_photos(folder / "photos", 40, seed=0)
    write_photos(folder / "unseen", 10, seed=1)
    video = cv2.VideoWriter(str(folder / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), RATE, SIZE)
    for image, _ in clip_frames(3 * RATE, seed=2):
        video.write(image)
    video.release()


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("usage: python -m calibration.practice NEW_FOLDER")
    write_practice(Path(sys.argv[1]))
