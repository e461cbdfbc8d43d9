"""Checks a caller's frame, and puts it in the layout that the kernels read."""

import numpy as np

from tracker.arrays import Image
from tracker.errors import HaartrackError

MAX_SIDE = 16384  # also keeps byte offsets inside the kernels' 32 bits
_MAX_SPAN_BYTES = 1 << 31
_BYTE = np.dtype(np.uint8)


def checked_frame(frame: Image) -> Image:
    """(height, width, 1, 3 or 4) uint8, at least 2×2, with adjacent channels. Usually not a copy."""
    if not isinstance(frame, np.ndarray):
        raise HaartrackError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype != _BYTE:
        raise HaartrackError(f"a frame must be uint8 (0 to 255), not {frame.dtype}")
    pixels = frame[:, :, None] if frame.ndim == 2 else frame
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise HaartrackError(
            f"a frame must be grey, BGR or BGRA, with rows first, not of shape {frame.shape}"
        )
    height, width, channels = pixels.shape
    if height > MAX_SIDE or width > MAX_SIDE:
        raise HaartrackError(f"a frame of {width}×{height} is over the limit of {MAX_SIDE} pixels a side")
    if height < 2 or width < 2:
        return np.ascontiguousarray(
            np.pad(pixels, ((0, int(height < 2)), (0, int(width < 2)), (0, 0)), "edge")
        )
    row_bytes, pixel_bytes, channel_bytes = pixels.strides
    interleaved = channels == 1 or (channel_bytes == 1 and pixel_bytes >= channels)
    if interleaved and abs(row_bytes) * height + abs(pixel_bytes) * width < _MAX_SPAN_BYTES:
        return pixels
    return np.ascontiguousarray(pixels)
