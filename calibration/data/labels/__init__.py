"""Reads and writes labelled images: `.pts`, CSV, dlib's XML and COCO keypoints."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path

import numpy as np

from calibration.data.labels.coco import read_coco, write_coco
from calibration.data.labels.dlib_xml import read_dlib_xml, write_dlib_xml
from calibration.data.labels.pts import read_pts, write_pts
from calibration.data.labels.sample import MAX_FILE_BYTES, Sample, folded, read_bytes
from calibration.data.labels.table import read_table, write_table
from tracker.errors import HaartrackError
from tracker.files.atomic import replacing
from tracker.model.markup import Markup

__all__ = ["IMAGE_FOLDERS", "Sample", "holds_labels", "read_labels", "write_labels"]

# For each format that can be written, where its tools look for the images.
IMAGE_FOLDERS = {"coco": "images/default", "csv": "images", "dlib": "images", "pts": ""}
_READERS = {".csv": read_table, ".tsv": read_table, ".xml": read_dlib_xml, ".json": read_coco}
_SIGNS = {
    read_table: re.compile(rb"\by[ _.-]?[03]\b", re.IGNORECASE),  # a box has only y1 and y2
    read_dlib_xml: re.compile(rb"<part\s[^>]*\bx\s*="),
    read_coco: re.compile(rb'"keypoints"\s*:\s*\[\s*[-\d]'),
}
_TABLE = "landmarks.csv"


def read_labels(path: str | PathLike[str]) -> list[Sample]:
    """The samples of a label file, or of a folder with one such file or with `.pts` files."""
    path = Path(path)
    if not path.exists():
        raise HaartrackError(f"{path}: no such file or folder")
    files = _label_files(path) or _last_resort(path) if path.is_dir() else [path]
    suffix = files[0].suffix.lower()
    if suffix not in (".pts", *_READERS):
        hint = "unpack it first" if suffix == ".zip" else f"labels end in .pts, {', '.join(_READERS)}"
        raise HaartrackError(f"{path}: not a label file; {hint}")
    found = read_pts(files) if suffix == ".pts" else _READERS[suffix](files[0])
    samples = [sample for sample in found if not np.isnan(sample.points).all()]
    if not samples:
        raise HaartrackError(f"{path}: no labelled points in it")
    ((usual, _),) = Counter(len(sample.points) for sample in samples).most_common(1)
    for sample in samples:
        if len(sample.points) != usual:
            raise HaartrackError(f"{sample.origin}: {len(sample.points)} points, where others have {usual}")
        if np.isfinite(sample.points[:, 0]).sum() < 2:
            raise HaartrackError(f"{sample.origin}: only one point is labelled; label more, or none")
    return _identified(samples)


def _identified(samples: list[Sample]) -> list[Sample]:
    """Numbers each image's objects. `Anna` and `anna` are one person, who stays on one side of a split."""
    numbers: dict[Path, Iterator[int]] = defaultdict(count)
    first: dict[tuple[str, str], str] = {}

    def usual(field: str, name: str | None) -> str | None:
        return first.setdefault((field, folded(name)), name.strip()) if name else None

    return [
        replace(
            sample,
            person=usual("person", sample.person),
            session=usual("session", sample.session),
            number=next(numbers[sample.image_path]),
        )
        for sample in samples
    ]


def holds_labels(path: Path) -> bool:
    """Whether it is a label file, or a folder that `read_labels` finds some in."""
    return bool(_label_files(path)) if path.is_dir() else path.suffix.lower() in (".pts", *_READERS)


def _ending_in(files: Iterable[Path], *suffixes: str) -> list[Path]:
    return sorted(
        file for file in files if file.suffix.lower() in suffixes and file.name[0] != "." and file.is_file()
    )


def _entries(folder: Path) -> list[Path]:
    return [*folder.iterdir(), *folder.glob("annotations/*")]


def _is_stray(file: Path) -> bool:
    """Folders of photos also hold sidecars, notes and lists of boxes."""
    if file.stat().st_size > MAX_FILE_BYTES:  # its reader names the limit
        return False
    content = read_bytes(file).replace(b"\0", b"")  # so that UTF-16 gets its reader's message too
    return not _SIGNS[_READERS[file.suffix.lower()]].search(content)


def _last_resort(folder: Path) -> list[Path]:
    """A lone file that might have been labels, so that its reader says why it is not."""
    if len(lists := _ending_in(_entries(folder), *_READERS)) != 1:
        raise HaartrackError(f"{folder}: no .pts, .csv, .xml or .json labels in this folder")
    return lists


def _label_files(folder: Path) -> list[Path]:
    entries = _entries(folder)
    points, lists = _ending_in(entries, ".pts"), _ending_in(entries, *_READERS)
    tables = [file for file in lists if file.name.lower() == _TABLE]
    choices = tables + points[:1] or [file for file in lists if not _is_stray(file)]
    if len(choices) > 1:
        names = ", ".join(str(file.relative_to(folder)) for file in choices[:6])
        raise HaartrackError(f"{folder}: several label files ({names}); name the one to use")
    return choices if choices and not points else _ending_in(folder.rglob("*"), ".pts")


def write_labels(samples: Sequence[Sample], folder: Path, label_format: str, markup: Markup) -> None:
    """Write labels that `read_labels(folder)` reads. `.pts` files go beside their images."""
    if label_format == "pts":
        files = write_pts(samples)
    elif label_format == "csv":
        files = {folder / _TABLE: write_table(samples, folder)}
    elif label_format == "dlib":
        files = {folder / "labels.xml": write_dlib_xml(samples, folder)}
    elif label_format == "coco":
        text = write_coco(samples, folder / IMAGE_FOLDERS["coco"], markup)
        files = {folder / "annotations" / "person_keypoints_default.json": text}
    else:
        raise HaartrackError(f"no label format {label_format!r}: choose from {', '.join(IMAGE_FOLDERS)}")
    for path, text in files.items():
        with replacing(path) as partial:
            partial.write_text(text, "utf-8")
