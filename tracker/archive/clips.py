"""Which clips an archive holds, and the name that each one's results go under."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracker.errors import HaartrackError
from tracker.files.atomic import replacing
from tracker.sinks.outputs import Output
from tracker.source.images import list_images

# Each --format: its kind of output, and what follows the clip's name.
FORMATS = {
    "csv": ("table", ".csv"),
    "jsonl": ("table", ".jsonl"),
    "npz": ("table", ".npz"),
    "mp4": ("video", ".overlay.mp4"),
    "html": ("report", ".html"),
    "crops": ("crops", ".crops"),
}
_VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .h264 .h265 .hevc .m2t .m2ts .m2v .m4v .mjpeg .mjpg "  # noqa: SIM905
    ".mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .rm .rmvb .ts .vob .webm .wmv .wtv .y4m".split()
)
_RECEIPTS = ".haartrack"


@dataclass(frozen=True)
class Clip:
    path: Path  # absolute
    out_dir: Path  # absolute
    stem: str  # within `out_dir`

    def output(self, format: str) -> Output:
        kind, ending = FORMATS[format]
        return Output(kind, self.out_dir / (self.stem + ending))

    @property
    def _receipt_path(self) -> Path:
        return self.out_dir / _RECEIPTS / f"{_tag(self.path)}.json"

    def read_receipt(self) -> dict[str, Any]:
        return _read_receipt(self._receipt_path)

    def write_receipt(self, **facts: Any) -> None:
        """Even with no facts, a receipt holds the name for this clip in later runs."""
        with replacing(self._receipt_path) as partial:
            partial.write_text(json.dumps({"clip": str(self.path), "stem": self.stem, **facts}))


def find_clips(sources: list[Path], out_dir: Path) -> list[Clip]:
    """Results mirror the clips' folders. A name that is taken gets a tag made from the clip's path."""
    out_dir, sources = out_dir.resolve(), [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    receipts = filter(None, map(_read_receipt, (out_dir / _RECEIPTS).glob("*.json")))
    stems = {Path(receipt["clip"]): receipt["stem"] for receipt in receipts}
    ours = {Clip(path, out_dir, stem).output("mp4").path for path, stem in stems.items()}
    taken = {stem.casefold() for stem in stems.values()}
    root = Path(os.path.commonpath([source if source.is_dir() else source.parent for source in sources]))
    clips: dict[Path, Clip] = {}
    for found in (found for source in sources for found in _clips_in(source)):
        path = Path(os.path.realpath(found))
        if path in clips or path in ours:
            continue
        relative = found.relative_to(root.parent if found == root else root)
        clip = Clip(
            path, out_dir, stems.get(path) or str(relative if found.is_dir() else relative.with_suffix(""))
        )
        if path not in stems:
            if clip.stem.casefold() in taken or any(os.path.lexists(clip.output(f).path) for f in FORMATS):
                clip = Clip(path, out_dir, f"{clip.stem}-{_tag(path)[:8]}")
            taken.add(clip.stem.casefold())
            clip.write_receipt()
        clips[path] = clip
    return list(clips.values())


def _clips_in(source: Path) -> Iterator[Path]:
    """The videos in a folder and below it; failing those, its own images are one clip."""
    videos = [
        path
        for path in (source.rglob("*") if source.is_dir() else ())
        if path.suffix.lower() in _VIDEO_SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(source).parts)
    ]
    if source.is_dir() and not videos and not list_images(source):
        raise HaartrackError(f"{source}: no videos in this folder")
    yield from sorted(videos) or [source]


def _tag(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


def _read_receipt(path: Path) -> dict[str, Any]:
    """A missing or damaged receipt is empty, so its clip is tracked again."""
    try:
        receipt = json.loads(path.read_bytes())
        return receipt if isinstance(receipt["clip"], str) and isinstance(receipt["stem"], str) else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
