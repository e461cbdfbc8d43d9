"""A clip made by moving the US Navy's public-domain portrait of Grace Hopper, which matplotlib ships."""

from collections.abc import Iterator
from importlib.metadata import distribution

import cv2
import numpy as np

from tracker.source.images import read_image

DEMO_RATE = 30
DEMO_SECONDS = 6
DEMO_SIZE = (640, 480)
_FACE_CENTRE = (262.0, 210.0)  # in the portrait
_PORTRAIT_SCALE = 0.75


def portrait() -> np.ndarray:
    # Found through the package's file list, because importing matplotlib takes longer than the demo.
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg")
    return read_image(str(path))


def demo_motion(timestamp_s: float) -> np.ndarray:
    """The (2, 3) map from the portrait to the frame. It repeats after `DEMO_SECONDS`."""
    phase = 2 * np.pi * timestamp_s / DEMO_SECONDS
    scale = _PORTRAIT_SCALE * (1 + 0.2 * np.sin(phase))
    motion = cv2.getRotationMatrix2D(_FACE_CENTRE, 16 * np.sin(2 * phase), scale)
    place = DEMO_SIZE[0] / 2 + 120 * np.sin(phase), DEMO_SIZE[1] * 0.42 + 25 * np.sin(3 * phase)
    motion[:, 2] += np.subtract(place, _FACE_CENTRE)
    return motion


def demo_frames(frame_count: int = DEMO_RATE * DEMO_SECONDS) -> Iterator[np.ndarray]:
    image = portrait()
    for index in range(frame_count):
        yield cv2.warpAffine(image, demo_motion(index / DEMO_RATE), DEMO_SIZE, borderValue=(40, 32, 28))
