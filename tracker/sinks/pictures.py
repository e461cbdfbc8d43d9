"""Folders of pictures: faces cut out upright and at one size, and photos with their faces drawn."""

import re
from pathlib import Path

import cv2
import numpy as np

from tracker.arrays import Image
from tracker.face.face import Face
from tracker.footage.stream import Result
from tracker.sinks.base import Sink
from tracker.sinks.drawing import draw

CROP_SIZE = 224  # what most face networks take
_FACE_SHARE = 0.7  # of the crop's width: leaves room for the forehead


def aligned_crop(image: Image, face: Face, size: int = CROP_SIZE) -> Image:
    """The face, moved by the similarity that best lays the model's mean shape over it."""
    mean, points = (shape @ np.array([1, 1j]) for shape in (face.shape_model.mean, face.landmarks))
    mean = (mean - mean.mean()) * (_FACE_SHARE * size / np.ptp(face.shape_model.mean, axis=0).max())
    step = np.vdot(mean, points) / np.vdot(mean, mean)  # one crop pixel, in the image
    fine = max(1, round(abs(step)))  # a large face is sampled finely and averaged down, or it would alias
    step /= fine
    corner = points.mean() - step * (1 + 1j) * (size * fine - 1) / 2
    to_image = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    crop = cv2.warpAffine(image, to_image, (size * fine,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)


def jpeg(image: Image, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


class Crops(Sink):
    file_name = re.compile(r"face_\d{3,}_frame_\d{6,}\.jpg")

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, result: Result) -> None:
        for face in result.faces:
            name = f"face_{face.id:03d}_frame_{result.frame.index + 1:06d}.jpg"
            (self._folder / name).write_bytes(jpeg(aligned_crop(result.image, face)))


class Drawings(Sink):
    file_name = re.compile(r"\d{4,}_.*\.overlay\.jpg")

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, result: Result) -> None:
        # The number keeps photos of one name from different folders apart.
        name = f"{result.frame.index + 1:04d}_{Path(result.frame.name or '').stem}.overlay.jpg"
        (self._folder / name).write_bytes(jpeg(draw(result.image, result.faces)))
