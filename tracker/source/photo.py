"""One image file, decoded as a viewer shows it."""

import mmap
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin

from tracker.errors import HaartrackError
from tracker.source.geometry import Geometry
from tracker.source.limits import MAX_IMAGE_PIXELS, check_size
from tracker.source.tones import eight_bits

# Named so that no file reaches a Pillow plug-in that runs another program, as EPS does.
_FORMATS = ("PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000")
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_NEW_SUBFILE_TYPE, _REDUCED_OR_MASK = 254, 0b101  # how TIFF marks a page that is not a picture of its own
# Pillow refuses at twice its limit and warns below that, so its default would turn away real photos.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, 2 * MAX_IMAGE_PIXELS)


class _Jpeg(JpegImagePlugin.JpegImageFile):
    """Unlike `Image.open`, it takes no preview or gain map for a second frame."""

    def _read_dpi_from_exif(self) -> None:
        """We need no resolution, and Pillow refuses a photo that has text there."""


def read_image(path: str | Path, grey: bool = False) -> np.ndarray:
    """A photo as a viewer shows it: uint8, (H, W, 3) BGR or (H, W) grey, turned by its EXIF tag."""
    with _opened(path) as (image, file):
        return _shown(image, file, grey)


def read_frames(path: Path) -> Iterator[tuple[np.ndarray, float | None]]:
    """A photo, or each picture of an animation or a TIFF stack, with its seconds on screen if it has any."""
    with _opened(path) as (image, file):
        for _ in _pages(image):
            check_size(path, *image.size, MAX_IMAGE_PIXELS)
            shown = _shown(image, file, grey=False)
            yield shown, image.info.get("duration", 0) / 1000 or None


def count_frames(path: Path) -> int:
    """An unreadable file counts as one."""
    try:
        with _opened(path) as (image, _):
            return sum(1 for _ in _pages(image)) if image.format == "TIFF" else len(_page_numbers(image))
    except HaartrackError:
        return 1


def read_geometry(path: Path) -> Geometry:
    """How the stored pixels are turned to be shown."""
    with _opened(path) as (image, _):
        if isinstance(image, TiffImagePlugin.TiffImageFile):  # its `size` is turned already
            size = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
            return Geometry.of_exif(size, _orientation(image))
        return Geometry.of_exif(image.size, _orientation(image))


@contextmanager
def _opened(path: str | Path) -> Iterator[tuple[Image.Image, BinaryIO]]:
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory with a turned picture's sides swapped.
        with Path(path).open("rb") as file, _identified(file) as image:
            check_size(path, *image.size, MAX_IMAGE_PIXELS)
            yield image, file
        return
    except HaartrackError, MemoryError:
        raise
    except Image.UnidentifiedImageError:
        cause = "not an image" if Path(path).stat().st_size else "the file is empty"
    except Image.DecompressionBombError:
        cause = f"over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels"
    except Exception as error:  # Pillow's plug-ins meet a damaged file with errors of any type
        cause = getattr(error, "strerror", None) or f"damaged image ({' '.join(str(error).split())})"
    raise HaartrackError(f"{path}: {cause}")


def _identified(file: BinaryIO) -> Image.Image:
    """By its content, as names often lie."""
    head = file.read(8)
    file.seek(0)
    if head.startswith(_JPEG_START):
        return _Jpeg(file)
    if head.endswith(b"ftyp"):
        from pi_heif import register_heif_opener

        register_heif_opener()
        return Image.open(file, formats=("AVIF", "HEIF"))
    return Image.open(file, formats=_FORMATS)


def _page_numbers(image: Image.Image) -> range:
    if image.format == "HEIF":  # it opens at its primary image
        return range(image.tell(), image.tell() + 1)
    # An animated PNG may begin with a stand-in for viewers that can't play it.
    return range(int(image.info.get("default_image", 0)), getattr(image, "n_frames", 1))


def _pages(image: Image.Image) -> Iterator[None]:
    """Moves `image` to each of its pictures."""
    for page in _page_numbers(image):
        image.seek(page)
        if not (page and getattr(image, "tag_v2", {}).get(_NEW_SUBFILE_TYPE, 0) & _REDUCED_OR_MASK):
            yield


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except SyntaxError, ValueError, struct.error:  # viewers pass over EXIF that they can't read
        return None


def _shown(image: Image.Image, file: BinaryIO, grey: bool) -> np.ndarray:
    stored = None
    if image.format == "JPEG":
        stored = _sound_jpeg(file, grey)
    elif image.mode in ("RGB", "RGBA") and _is_deep(image):
        stored = _by_pillow(_deep_colour(file, image.tell()), grey)
    if stored is None:
        stored = _by_pillow(image, grey)
    # Both decoders of TIFF turn it themselves.
    geometry = Geometry.of_exif(stored.shape[1::-1], None if image.format == "TIFF" else _orientation(image))
    return geometry.show(stored, geometry.shown_size)


def _sound_jpeg(file: BinaryIO, grey: bool) -> np.ndarray | None:
    """Three times as fast as Pillow, which is left to judge any file that libjpeg finds fault with."""
    file.seek(0)
    try:  # with the end marker supplied, a file is at fault only if pixels are missing too
        pixels = simplejpeg.decode_jpeg(file.read() + _JPEG_END, "GRAY" if grey else "BGR", strict=True)
    except ValueError:
        return None
    return pixels[..., 0] if grey else pixels


def _is_deep(image: Image.Image) -> bool:
    return any(re.search(r";16[BLN]|65535", str(tile.args)) for tile in getattr(image, "tile", ()))


def _deep_colour(file: BinaryIO, page: int) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which is nearly empty if 10 or 12 bits are used."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        _, pages = cv2.imdecodemulti(
            np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED, None, (page, page + 1)
        )
    if not pages:
        raise ValueError("its pixels can't be decoded")
    colour, alpha = pages[0][..., 2::-1], pages[0][..., 3:]
    return Image.fromarray(np.dstack([eight_bits(colour), (alpha // 256).astype(np.uint8)]))


def _by_pillow(image: Image.Image, grey: bool) -> np.ndarray:
    if image.mode == "F" or image.mode.startswith("I"):  # `convert` would clip these at 255
        image = Image.fromarray(eight_bits(np.asarray(image)))
    elif image.has_transparency_data:  # what lies under transparent pixels is not part of the picture
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if grey:
        return np.array(image.convert("L"))
    return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)
