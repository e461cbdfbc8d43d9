"""The records that 0.1.0 wrote, which know a result only by its size."""

from pathlib import Path
from typing import Any

from tracker.archive.clip import FORMATS, Clip
from tracker.files.ledger import WHOLE, Fingerprint, write_record
from tracker.sinks.outputs import is_our_picture


def upgraded(clip: Clip, record: dict[str, Any]) -> dict[str, Any]:
    """Rewrites such a record. It was written after its results, so a file that is newer has been edited."""
    if "written" not in record:
        return record
    ledger, recorded_ns, intact = clip.ledger(), clip.record_path.stat().st_mtime_ns, {}
    for format, (name, size) in record["written"].items():
        place = clip.out_dir / name
        if place.is_dir():  # its size is its number of files
            files = {path.name: path for path in place.iterdir() if is_our_picture(path)}
        else:
            files = {"": place} if place.is_file() and place.stat().st_size == size else {}
        prints = {name: Fingerprint.of(path, hashed=False) for name, path in files.items() if path.is_file()}
        ours = {name: [known] for name, known in prints.items() if known.modified_ns <= recorded_ns}
        ledger.enter(FORMATS[format][0], place, ours, record["counts"][0] if record["broke"] else WHOLE)
        if len(ours) == (size if place.is_dir() else 1):
            intact[format] = Path(name).as_posix()
    run = {key: record[key] for key in ("recipe", "input", "counts", "broke")} | {"written": intact}
    record = {"clip": record["clip"], "stem": record["stem"], "run": run}
    write_record(clip.record_path, record)
    return record
