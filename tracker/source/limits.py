"""The largest picture that is decoded."""

from tracker.errors import HaartrackError
from tracker.kernels.frames import MAX_SIDE

# Above the 200-megapixel mode of phone cameras.
MAX_IMAGE_PIXELS = 210_000_000
# Above 8K video (35 megapixels) and 8192 × 8192 dome masters. Decoders hold a dozen frames at once.
MAX_VIDEO_PIXELS = 70_000_000


def check_size(name: object, width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise HaartrackError(f"{name}: {width}×{height} is over the limit of {limit // 10**6} megapixels")
    if max(width, height) > MAX_SIDE:
        raise HaartrackError(f"{name}: {width}×{height} is over the limit of {MAX_SIDE} pixels a side")
