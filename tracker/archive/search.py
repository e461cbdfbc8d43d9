"""Which clips an archive's files and folders hold."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from tracker.archive.clip import FORMATS
from tracker.errors import HaartrackError
from tracker.files.ledger import RECORDS
from tracker.files.mark import is_marked_video
from tracker.sinks.outputs import is_our_picture
from tracker.source.images import IMAGE_SUFFIXES

_VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .m2t .m2ts .m2v .m4v .mjpeg "  # noqa: SIM905
    ".mjpg .mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .rm .rmvb .ts .vob .webm .wmv .wtv .y4m".split()
)
_RESULTS, _LOOSE_IMAGES = "haartrack's own results", "images that lie among videos"


class Found(NamedTuple):
    clips: dict[Path, str]  # each one's real path, and the name that mirrors its folders
    passed_over: dict[str, list[Path]]  # by the reason


def search(sources: list[Path]) -> Found:
    sources = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    roots = common_folders([source if source.is_dir() else source.parent for source in sources])
    found = Found({}, defaultdict(list))
    for source in sources:
        paths = list(_clips_in(source, (), found.passed_over)) if source.is_dir() else [source]
        # A shell's `*` takes in the last run's results.
        if len(sources) > 1 and (_is_result(source) or (not paths and (source / RECORDS).is_dir())):
            found.passed_over[_RESULTS].append(source)
            continue
        if not paths:
            raise HaartrackError(f"{source}: no clips in this folder")
        for path in paths:
            root = roots[path.anchor]
            name = path.relative_to(root.parent if path == root else root)
            found.clips.setdefault(
                path.resolve(), (name if path.is_dir() else name.with_suffix("")).as_posix()
            )
    return found


def common_folders(folders: Sequence[PurePath]) -> dict[str, PurePath]:
    """The deepest folder that holds them all, for each drive."""
    roots: dict[str, PurePath] = {}
    for folder in folders:
        root = roots.get(folder.anchor, folder)
        roots[folder.anchor] = next(above for above in (root, *root.parents) if folder.is_relative_to(above))
    return roots


def _clips_in(folder: Path, above: tuple[Path, ...], passed_over: dict[str, list[Path]]) -> Iterator[Path]:
    """Videos, and folders of images with no video. Links are followed, but not back up."""
    real = Path(os.path.realpath(folder))
    if any(visited.is_relative_to(real) for visited in above):
        return
    try:
        entries = sorted((e for e in os.scandir(folder) if e.name[0] != "."), key=lambda entry: entry.name)
    except OSError:
        yield folder  # fails as a clip, with the cause
        return
    videos, images, results = list[Path](), list[Path](), list[Path]()
    for path in (Path(entry) for entry in entries if not os.path.isdir(entry)):  # noqa: PTH112
        if path.suffix.lower() in _VIDEO_SUFFIXES:
            (results if _is_result(path) else videos).append(path)
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            images.append(path)
    if images and above and all(map(is_our_picture, images)):
        results.append(folder)
    elif images and videos:
        passed_over[_LOOSE_IMAGES] += images
    elif images:
        yield folder
    if results:
        passed_over[_RESULTS] += results
    yield from videos
    for entry in sorted(filter(os.path.isdir, entries), key=os.DirEntry.is_symlink):
        yield from _clips_in(Path(entry), (*above, real), passed_over)


def _is_result(video: Path) -> bool:
    """0.1.0 tagged no videos, so those of its archives are known by their names."""
    if video.name.endswith(FORMATS["mp4"][1]) and any((above / RECORDS).is_dir() for above in video.parents):
        return True
    return video.is_file() and is_marked_video(video)
