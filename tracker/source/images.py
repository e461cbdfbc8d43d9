"""Folders of photos, and images as the frames of a video."""

import os
import re
from collections.abc import Generator, Iterator
from pathlib import Path

import cv2

from tracker.errors import HaartrackError
from tracker.source.base import DEFAULT_RATE, Frame, Source, SourceBroke, SourceOptions
from tracker.source.photo import count_frames, read_frames, read_image

__all__ = ["IMAGE_SUFFIXES", "ImageSequence", "find_images", "list_images", "read_image"]

IMAGE_SUFFIXES = frozenset(
    ".apng .avif .bmp .gif .heic .heif .hif .j2k .jfif .jp2 .jpe .jpeg .jpf .jpg .jpx .mpo .pbm .pgm .png "  # noqa: SIM905
    ".pnm .ppm .tif .tiff .webp".split()
)


def list_images(folder: Path) -> list[Path]:
    """The folder's images in counting order: 2.png before 10.png. Hidden files are left out."""
    return [Path(entry) for entry in _entries(folder) if _is_image(entry)]


def find_images(folder: Path) -> list[Path]:
    """The images in a folder, then those below it. A folder that links lead to twice is listed once."""
    seen = set()

    def below(folder: Path) -> Iterator[Path]:
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            entries = _entries(folder)
            yield from map(Path, filter(_is_image, entries))
            for entry in sorted(filter(os.DirEntry.is_dir, entries), key=os.DirEntry.is_symlink):
                yield from below(Path(entry))

    return list(below(folder))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    entries = (entry for entry in os.scandir(folder) if entry.name[0] != ".")
    return sorted(entries, key=lambda entry: (_counting_key(entry.name), entry.name))


def _is_image(entry: os.DirEntry[str]) -> bool:
    return Path(entry.name).suffix.lower() in IMAGE_SUFFIXES and not entry.is_dir()


def _counting_key(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", name))]


class ImageSequence(Source):
    """A folder's images, or one file's. An animation on its own keeps its times, unless a rate is given."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(str(path), options)
        self._alone = not path.is_dir()
        self.paths = [path] if self._alone else list_images(path)
        if not self.paths:
            raise HaartrackError(f"{path}: no images in this folder; a folder of videos needs --out-dir")
        self.rate, count = options.rate or DEFAULT_RATE, len(self.paths)
        self._timed = False
        if self._alone and (count := count_frames(path)) > 1 and not options.rate:
            _, first_s = next(read_frames(path))
            if first_s:
                self._timed, self.rate = True, 1 / first_s
        self.duration_s = count / self.rate

    def _read(self) -> Generator[Frame]:
        index, played_s = 0, 0.0
        for path in self.paths:
            if not self._alone and index / self.rate < self.options.start_s:
                after = index + count_frames(path)
                if (after - 1) / self.rate < self.options.start_s:
                    index = after
                    continue
            try:
                for image, shown_s in read_frames(path):
                    timestamp_s = round(played_s, 6) if self._timed else index / self.rate
                    yield Frame(
                        index,
                        timestamp_s,
                        cv2.flip(image, 1) if self.options.mirror else image,
                        name=path.name,
                    )
                    index, played_s = index + 1, played_s + (shown_s or 1 / self.rate)
            except HaartrackError as error:
                if self._alone and index:
                    raise SourceBroke(f"{error}, after frame {index}") from error
                if len(self.paths) == 1:
                    raise
                index, self.damaged = index + 1, self.damaged + 1
