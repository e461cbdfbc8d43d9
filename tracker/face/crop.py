"""A face cut out upright and at one size."""

import cv2
import numpy as np

from tracker.arrays import Image
from tracker.face.face import Face

CROP_SIZE = 224  # what most face networks take
_FACE_SHARE = 0.7  # of the crop's width: leaves room for the forehead


def aligned_crop(image: Image, face: Face, size: int = CROP_SIZE) -> Image:
    """The face, moved by the similarity that best lays the model's mean shape over it."""
    mean, points = (shape @ np.array([1, 1j]) for shape in (face.shape_model.mean, face.landmarks))
    mean = (mean - mean.mean()) * (_FACE_SHARE * size / np.ptp(face.shape_model.mean, axis=0).max())
    step = np.vdot(mean, points) / np.vdot(mean, mean)  # one crop pixel, in the image
    return cut_out(image, points.mean(), step, size)


def cut_out(image: Image, centre: complex, step: complex, size: int = CROP_SIZE) -> Image:
    """A square around `centre`, whose rows run along `step`. Both are x + iy."""
    fine = max(1, round(abs(step)))  # a large face is sampled finely and averaged down, or it would alias
    step /= fine
    corner = centre - step * (1 + 1j) * (size * fine - 1) / 2
    to_image = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    crop = cv2.warpAffine(image, to_image, (size * fine,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)


def jpeg(image: Image, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
