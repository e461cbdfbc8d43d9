"""Videos with exact truth: labelled photos cut out, deformed, moved over a backdrop and degraded."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from benchmarks.data import cached_file
from benchmarks.scoring import eye_distance
from calibration.data.labels import Sample
from calibration.data.mesh import triangulate
from calibration.examples import warp
from tracker.source.images import read_image

RATE = 30
SIZE, CENTRE, FACE_WIDTH, FRAMES = (352, 288), (176, 144), 110, 60  # of a scene with one face
CONDITIONS = ("motion", "expression", "head turns", "noise", "blur", "light", "occlusion", "compression")
SHOT_FRAMES, ENTRY_FRAME, SLIDE_FRAMES = 75, 20, 12  # of a composite
# How far each point stands in front of the head's axis, in face widths: jaw, brows, nose, eyes, mouth.
DEPTH = np.concatenate([
    0.38 * np.sin(np.linspace(0, np.pi, 17)) ** 2,
    [0.30, 0.37, 0.41, 0.43, 0.44, 0.44, 0.43, 0.41, 0.37, 0.30],
    [0.45, 0.49, 0.53, 0.57, 0.45, 0.47, 0.48, 0.47, 0.45],
    [0.33, 0.37, 0.38, 0.37, 0.38, 0.37, 0.37, 0.38, 0.37, 0.33, 0.37, 0.38],
    [0.37, 0.42, 0.45, 0.46, 0.45, 0.42, 0.37, 0.42, 0.45, 0.45, 0.45, 0.42],
    [0.38, 0.44, 0.45, 0.44, 0.38, 0.44, 0.45, 0.44],
])  # fmt: skip
UPPER_LIDS, LOWER_LIDS = [37, 38, 43, 44], [41, 40, 47, 46]
# The share of the jaw's drop that each point follows.
JAW_DROP = np.zeros(68)
JAW_DROP[3:14], JAW_DROP[55:60] = np.sin(np.linspace(0.3, np.pi - 0.3, 11)), [0.8, 1, 1, 1, 0.8]
JAW_DROP[65:68], JAW_DROP[[48, 54, 60, 64]] = 1, 0.35
MOUTH_BGR = (35, 30, 60)

type Frames = Iterator[tuple[np.ndarray, np.ndarray]]  # a BGR picture and its (faces, 68, 2) truth


class Scene(NamedTuple):
    path: Path
    truth: np.ndarray  # (frames, faces, 68, 2)


class Cutout:
    """A labelled head with a soft edge, which hides the photo's other faces. `shape` is centred on 0."""

    def __init__(self, sample: Sample, width: float) -> None:
        oversampling = 1.4  # else interpolation blurs it more in some frames than in others
        scale = float(oversampling * width / np.ptp(sample.points[:, 0]))
        filtering = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        image = cv2.resize(read_image(sample.image_path), None, fx=scale, fy=scale, interpolation=filtering)
        self.points = (sample.points + 0.5) * scale - 0.5
        self.shape = (self.points - self.points.mean(axis=0)) / oversampling
        self.triangles = triangulate(self.points)
        extent = np.ptp(self.points, axis=0).max()
        alpha = np.zeros(image.shape[:2], np.uint8)
        middle = (self.points.min(axis=0) + self.points.max(axis=0)) / 2 - (0, 0.1 * extent)
        cv2.ellipse(alpha, (middle.tolist(), (1.45 * extent, 1.7 * extent), 0), 255, cv2.FILLED)
        alpha = cv2.blur(alpha, (round(0.12 * extent),) * 2)
        alpha[[0, -1]] = alpha[:, [0, -1]] = 0
        self.image = np.dstack([image, alpha])

    def draw(self, canvas: np.ndarray, points: np.ndarray) -> None:
        reach, size = 1.2 * np.ptp(points, axis=0).max(), canvas.shape[1::-1]
        (left, top), (right, bottom) = (
            np.add(points.mean(axis=0), [[-reach], [reach]]).clip(0, size).astype(int)
        )
        if right > left and bottom > top:
            size, view = (right - left, bottom - top), canvas[top:bottom, left:right]
            head = warp.warp(self.image, self.points, points - (left, top), size, self.triangles)
            alpha = head[..., 3] / np.float32(255)
            view[:] = cv2.blendLinear(cv2.cvtColor(head, cv2.COLOR_BGRA2BGR), view, alpha, 1 - alpha)


def clutter(rng: np.random.Generator, size: Sequence[int]) -> np.ndarray:
    """Soft colours under random rectangles and lines."""
    picture = cv2.resize(rng.integers(50, 200, (6, 8, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for index in range(24):
        start = rng.integers(0, size)
        end, colour = (
            start + rng.integers(-max(size) // 4, max(size) // 4, 2),
            rng.integers(20, 235, 3).tolist(),
        )
        draw, thickness = (cv2.rectangle, cv2.FILLED) if index % 2 else (cv2.line, 2)
        draw(picture, start.tolist(), end.tolist(), colour, thickness)
    return cv2.GaussianBlur(picture, (0, 0), 1)


def _placed(shape: np.ndarray, centre: np.ndarray, degrees: float, scale: float = 1) -> np.ndarray:
    return shape @ cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] + centre


def _waves(rng: np.random.Generator, count: int, low_hz: float, high_hz: float) -> np.ndarray:
    """(SHOT_FRAMES, count) sine waves."""
    cycles = np.outer(np.arange(SHOT_FRAMES) / RATE, rng.uniform(low_hz, high_hz, count))
    return np.sin(2 * np.pi * (cycles + rng.random(count)))


def _expressed(shape: np.ndarray, time_s: float) -> tuple[np.ndarray, float]:
    """The shape as it blinks, speaks and raises its brows, and the share of the mouth's gap that is new."""
    shape, up = shape.copy(), (shape[45] - shape[36])[::-1] * (1, -1)  # one eye distance long
    blink = np.exp(-((time_s % 0.9 - 0.45) ** 2) / 0.07**2)  # about a quarter of a second
    shape[UPPER_LIDS] += 0.85 * blink * (shape[LOWER_LIDS] - shape[UPPER_LIDS])
    shape[17:27] += 0.07 * np.sin(np.pi * time_s / 1.3) ** 4 * up
    gap = np.linalg.norm(shape[66] - shape[62]) / eye_distance(shape)
    drop = 0.16 * np.sin(np.pi * 3 * time_s) ** 2  # three syllables a second
    return shape - np.outer(drop * JAW_DROP, up), drop / (drop + gap + 1e-6)


def _with_noise(rng: np.random.Generator, frame: np.ndarray, sigma: float) -> np.ndarray:
    """The same in all channels, so that the grey picture has exactly this sigma."""
    noise = sigma * rng.standard_normal((*frame.shape[:2], 1), np.float32)
    return (frame + noise).round().clip(0, 255).astype(np.uint8)


def _paint_mouth(frame: np.ndarray, points: np.ndarray, strength: float) -> None:
    """Stretched lips don't look parted, so the new gap is darkened."""
    painted = cv2.fillPoly(
        frame.copy(), [(points[60:] * 16).astype(np.int32)], MOUTH_BGR, cv2.LINE_AA, shift=4
    )
    cv2.addWeighted(painted, strength, frame, 1 - strength, 0, dst=frame)


def moving_face(rng: np.random.Generator, samples: Sequence[Sample], condition: str) -> Frames:
    """Every condition has the motion; those after "expression" have that too."""
    head, backdrop, cover = Cutout(samples[0], FACE_WIDTH), clutter(rng, SIZE), clutter(rng, (55, 70))
    for index, (x, y, roll, zoom, turn, light) in enumerate(_waves(rng, 6, 0.3, 0.7)[:FRAMES]):
        shape, parted = (head.shape, 0.0) if condition == "motion" else _expressed(head.shape, index / RATE)
        if condition == "head turns":
            yaw = np.radians(20) * turn
            shape[:, 0] = shape[:, 0] * np.cos(yaw) + FACE_WIDTH * DEPTH * np.sin(yaw)
        points = _placed(shape, np.add(CENTRE, (45 * x, 20 * y)), 12 * roll, 1 + 0.12 * zoom)
        frame = backdrop.copy()
        head.draw(frame, points)
        _paint_mouth(frame, points, parted)
        if condition == "noise":
            frame = _with_noise(rng, frame, 12)
        elif condition == "blur":
            frame = cv2.GaussianBlur(frame, (0, 0), sigmaX=2.5 + 1.5 * light, sigmaY=1.5)
        elif condition == "light":  # the level swings fourfold while a side light crosses over
            gain = 0.6 * 2**light * (1 + 0.8 * turn * np.tanh((np.arange(SIZE[0]) - points[30, 0]) / 40))
            frame = _with_noise(rng, (frame * gain[:, None]).clip(0, 255), 2)
        elif condition == "occlusion" and 15 <= index < 45:  # a card crosses the face in a second
            left, top = (points[30] + ((index - 30) * 5.5 - 27, 25 * turn - 30)).astype(int)
            frame[top : top + len(cover), left : left + cover.shape[1]] = cover
        yield frame, points[None]


def rigid_face(rng: np.random.Generator, samples: Sequence[Sample], motion: str) -> Frames:
    """In noise of σ 3, "still" or "swaying" at 0.5 to 1 Hz by a fifth of its width and 10°."""
    head, backdrop = Cutout(samples[0], FACE_WIDTH), clutter(rng, SIZE)
    for x, roll in _waves(rng, 2, 0.5, 1) * (motion == "swaying"):
        points = _placed(head.shape, np.add(CENTRE, (FACE_WIDTH / 5 * x, 0)), 10 * roll)
        frame = backdrop.copy()
        head.draw(frame, points)
        yield _with_noise(rng, frame, 3), points[None]


def crowd(rng: np.random.Generator, samples: Sequence[Sample], height: str) -> Frames:
    """Six faces in a grid. The even ones are 32 to 48 px wide, and the first and last slide in later."""
    size = np.array([int(height) * 16 // 9, int(height)])
    backdrop, cell = clutter(rng, size.tolist()), size / (3, 2)
    widths = [rng.uniform(55, 0.45 * cell[1]) if slot % 2 else rng.uniform(33, 47) for slot in range(6)]
    heads = [Cutout(sample, width) for sample, width in zip(samples, widths, strict=True)]
    for index, waves in enumerate(_waves(rng, 18, 0.2, 0.6).reshape(-1, 6, 3)):
        frame, truth = backdrop.copy(), []
        outside = np.clip(1 - (index - ENTRY_FRAME) / SLIDE_FRAMES, 0, 1)
        for slot, (head, width, (x, y, roll)) in enumerate(zip(heads, widths, waves, strict=True)):
            centre = cell * (slot % 3 + 0.5, slot // 3 + 0.5) + width * np.array([0.2 * x, 0.08 * y])
            centre[0] += {0: -1, 5: 1}.get(slot, 0) * outside * (cell[0] / 2 + 1.2 * width)
            truth.append(_placed(head.shape, centre, 6 * roll))
            head.draw(frame, truth[-1])
        yield frame, np.array(truth)


def scene(kind: Callable[..., Frames], samples: Sequence[Sample], variant: str) -> Scene:
    """The video of `kind`, rendered once for these photos and this code. The photos alone seed it."""
    photos = hashlib.sha256(
        b"".join(sample.image_path.read_bytes() + sample.points.tobytes() for sample in samples)
    )
    rng = np.random.default_rng(list(photos.digest()))
    photos.update(Path(__file__).read_bytes())
    name = f"scenes/{kind.__name__}-{variant}-{photos.hexdigest()[:16]}"
    # Lossless where the noise is the point; else only as lossy as a good recording.
    quality = "0" if kind is rigid_face or variant == "noise" else "36" if variant == "compression" else "14"

    def write(path: Path) -> None:
        truth: list[np.ndarray] = []
        with av.open(path, "w") as container:
            stream = container.add_stream(
                "libx264", RATE, {"crf": quality, "preset": "superfast", "threads": "1"}
            )
            for frame, points in kind(rng, samples, variant):
                if not truth:
                    stream.cctx.height, stream.cctx.width = frame.shape[:2]
                truth.append(points)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
            container.mux(stream.encode())
        cached_file(f"{name}.npy", lambda path: np.save(path, np.array(truth, np.float32)))

    path = cached_file(f"{name}.mp4", write)
    return Scene(path, np.load(path.with_suffix(".npy")))
