"""From the pixels that a file stores to the picture that a player shows."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Geometry:
    size: tuple[int, int]  # (width, height) with square pixels, before turning
    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, width: int, height: int, pixel_aspect: float, matrix: bytes | None, mirror: bool) -> Geometry:
        """`matrix` is FFmpeg's display matrix: x′ = a·x + c·y and y′ = b·x + d·y."""
        # The squeezed side is stretched, as browsers do, so no detail is lost.
        size = round(width * max(pixel_aspect, 1)), round(height / min(pixel_aspect, 1))
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        if abs(b) > abs(a):
            return cls(size, True, (c < 0) != mirror, b < 0)
        return cls(size, False, (a < 0) != mirror, d < 0)

    @classmethod
    def of_exif(cls, size: tuple[int, ...], orientation: object) -> Geometry:
        turns = orientation in (5, 6, 7, 8), orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)
        return cls((size[0], size[1]), *turns)

    @property
    def shown_size(self) -> tuple[int, int]:
        return (self.size[1], self.size[0]) if self.transpose else self.size

    def show(self, stored: np.ndarray, canvas: tuple[int, int]) -> np.ndarray:
        """The picture on a canvas of (width, height). It is not copied if nothing has to change."""
        image = stored
        if image.shape[1::-1] != self.size:
            image = cv2.resize(image, self.size, interpolation=cv2.INTER_CUBIC)
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return letterbox(image, canvas)

    def shown_points(self, stored: np.ndarray) -> np.ndarray:
        """Where `show` puts (N, 2) points of a picture of `size`."""
        return self._flipped(stored[:, ::-1] if self.transpose else stored)

    def stored_points(self, shown: np.ndarray) -> np.ndarray:
        return self._flipped(shown)[:, :: -1 if self.transpose else 1]

    def _flipped(self, points: np.ndarray) -> np.ndarray:
        last = np.array(self.shown_size, points.dtype) - 1
        return np.where((self.flip_x, self.flip_y), last - points, points)


def letterbox(image: np.ndarray, canvas: tuple[int, int]) -> np.ndarray:
    """Scales an image to fit (width, height) and centres it on black."""
    height, width = image.shape[:2]
    if (width, height) == canvas:
        return image
    scale = min(canvas[0] / width, canvas[1] / height)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    left, top = (canvas[0] - width) // 2, (canvas[1] - height) // 2
    right, bottom = canvas[0] - width - left, canvas[1] - height - top
    return cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT)
