"""The name that each clip's results go under. A clip keeps it, wherever clips and results are moved."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from tracker.archive.clip import FORMATS, Clip, stamp_of
from tracker.archive.first_records import upgraded
from tracker.files.identity import content_key, way_to
from tracker.files.ledger import RECORDS, locked, read_record

type Record = dict[str, Any]


def name_clips(wishes: dict[Path, str], out_dir: Path, reserved: Iterable[str] = ()) -> list[Clip]:
    """Each clip's earlier name, or else its wish. A name that is taken gets a tag."""
    out_dir = out_dir.resolve()
    with locked(out_dir):
        records = dict(_records(out_dir))
        taken = {clip.stem.casefold() for clip in records} | {*reserved}
        clips = _recognised(records, wishes)
        for path, wish in wishes.items():
            if path not in clips:
                clips[path] = _new_clip(path, out_dir, wish, taken)
                taken.add(clips[path].stem.casefold())
        return [_settled(clips[path], path, records.get(clips[path], {})) for path in wishes]


def known_clips(out_dir: Path) -> dict[Clip, Record]:
    """Every clip that any run has given a name in this folder."""
    return dict(_records(out_dir.resolve()))


def _records(out_dir: Path) -> Iterator[tuple[Clip, Record]]:
    for file in sorted((out_dir / RECORDS).glob("*.json")):
        record = read_record(file)
        if isinstance(record.get("clip"), str) and isinstance(record.get("stem"), str):
            clip = Clip(Path(record["clip"]), out_dir, record["stem"], file.stem)
            yield clip, upgraded(clip, record)


def _recognised(records: dict[Clip, Record], wishes: dict[Path, str]) -> dict[Path, Clip]:
    """The recorded clip that each path is: moved along with the results, in its place, or moved alone."""
    known: dict[Path, Clip] = {}
    absent: dict[str, dict[object, list[Clip]]] = defaultdict(lambda: defaultdict(list))
    for clip, record in records.items():
        home = _home(clip, record, wishes)
        if home != clip.path:
            known[home] = clip
        elif home in wishes:
            known.setdefault(home, clip)
        else:  # by the best that its record knows of it
            absent[home.name][record.get("content") or _stamp_in(record)[0] or clip.stem].append(clip)
    claimed: set[Clip] = set()
    for path, wish in wishes.items():
        if path not in known and (namesakes := absent.get(path.name)):
            size, time = stamp_of(path) or (None, None)
            alike = (clip for key in (content_key(path), size, wish) for clip in namesakes.get(key, ()))
            moved = [c for c in alike if c not in claimed and _has_moved(c, records[c], wish, time)]
            if moved:
                known[path] = min(moved, key=lambda clip: clip.stem != wish)
                claimed.add(known[path])
    return known


def _home(clip: Clip, record: Record, wishes: dict[Path, str]) -> Path:
    """After a move or a copy, the way from the results and the full path lead to different places."""
    along = Path(os.path.normpath(clip.out_dir / record.get("relative", clip.path)))
    if along == clip.path or not record.get("content"):
        return clip.path
    both = sorted((along, clip.path), key=lambda path: path not in wishes)
    return next((path for path in both if content_key(path) == record["content"]), clip.path)


def _has_moved(clip: Clip, record: Record, wish: str, time: int | None) -> bool:
    gone, then = not os.path.lexists(clip.path), _stamp_in(record)[1]
    if record.get("content") or then is None:
        return gone
    # 0.1.0 kept only a size and a time, and two clips of raw video may well have one size.
    return gone + (time == then) + (clip.stem == wish) >= 2


def _stamp_in(record: Record) -> list[Any]:
    return record.get("run", {}).get("input") or [None, None]


def _new_clip(path: Path, out_dir: Path, wish: str, taken: set[str]) -> Clip:
    for attempt in count():
        stem = f"{wish}-{_hash(f'{path}{attempt}')[:8]}" if attempt else wish
        clip = Clip(path, out_dir, stem, _hash(stem))
        if stem.casefold() not in taken and not any(os.path.lexists(clip.output(f).path) for f in FORMATS):
            break
    return clip


def _settled(clip: Clip, path: Path, record: Record) -> Clip:
    """Records where the clip is now, which also holds its name for later runs."""
    facts: Record = {"clip": str(path), "stem": clip.stem, "relative": way_to(path, clip.out_dir)}
    if "content" in record and path != clip.path:
        facts["run"] = record["run"] | {"input": stamp_of(path)}  # a copy has a new time
    elif "content" not in record and _stamp_in(record) == stamp_of(path):
        facts["content"] = content_key(path)
    if not facts.items() <= record.items():
        clip.update_record(**facts)
    return Clip(path, clip.out_dir, clip.stem, clip.tag)


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]
