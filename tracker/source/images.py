"""Photos, and folders of them."""

import re
from collections.abc import Generator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tracker.errors import HaartrackError
from tracker.source.base import DEFAULT_RATE, Frame, Source, SourceOptions
from tracker.source.limits import MAX_IMAGE_PIXELS, check_size

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
# Named so that no file reaches a Pillow plug-in that runs another program, as EPS does.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF")
# Pillow refuses at twice its limit and warns below that, so its default would turn away real photos.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, 2 * MAX_IMAGE_PIXELS)


def read_image(path: str | Path, grey: bool = False) -> np.ndarray:
    """A photo as a viewer shows it: uint8, (H, W, 3) BGR or (H, W) grey, turned by its EXIF tag."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_size(path, *image.size, MAX_IMAGE_PIXELS)
            ImageOps.exif_transpose(image, in_place=True)
            shown = _opaque_8_bits(image)
            if grey:
                return np.array(shown.convert("L"))
            return np.ascontiguousarray(np.asarray(shown.convert("RGB"))[..., ::-1])
    except HaartrackError:
        raise
    except Image.UnidentifiedImageError:
        cause = "not an image" if Path(path).stat().st_size else "the file is empty"
    except Image.DecompressionBombError:
        cause = f"over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels"
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or f"damaged image ({error})"
    raise HaartrackError(f"{path}: {cause}")


def _opaque_8_bits(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):  # `convert` would clip these at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = max(values.max(), 1.0) if image.mode == "F" else 65535
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:  # what lies under transparent pixels is not part of the picture
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def list_images(folder: Path) -> list[Path]:
    """The folder's images in counting order: 2.png before 10.png. Hidden files are left out."""
    images = (p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and p.name[0] != ".")
    return sorted(images, key=lambda path: (_counting_key(path.name), path.name))


def _counting_key(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", name))]


class ImageSequence(Source):
    """A folder's images, or one image, as the frames of a video."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(str(path), options)
        self.paths = list_images(path) if path.is_dir() else [path]
        if not self.paths:
            raise HaartrackError(f"{path}: no images in this folder; a folder of videos needs --out-dir")
        self.rate = options.rate or DEFAULT_RATE
        self.duration_s = len(self.paths) / self.rate

    def _read(self) -> Generator[Frame, None, None]:
        for index, path in enumerate(self.paths):
            timestamp_s = index / self.rate
            if timestamp_s < self.options.start_s:
                continue
            try:
                image = read_image(path)
            except HaartrackError:
                if len(self.paths) == 1:
                    raise
                self.damaged += 1
                continue
            if self.options.mirror:
                image = np.ascontiguousarray(image[:, ::-1])
            yield Frame(index, timestamp_s, image, name=path.name)
