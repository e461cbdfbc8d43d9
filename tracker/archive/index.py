"""The one table of tracks and the one page of people for a whole archive."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tracker.archive.clip import Clip
from tracker.archive.names import known_clips
from tracker.errors import HaartrackError
from tracker.files.atomic import Staged, clear_partials, writing
from tracker.files.ledger import ledger_for
from tracker.sinks.outputs import THUMBNAIL_SIZES, diversion

TABLE, PAGE = "tracks.csv", "index.html"
OWN_STEMS = ("tracks", "index")  # no clip's results may go under these


def write_index(out_dir: Path) -> list[str]:
    """Covers the clips of earlier runs too, from what they stored. Returns what to tell the user."""
    from tracker.footage.people import join_people
    from tracker.footage.tracks import track_records
    from tracker.sinks.report.index import Listed, index_page
    from tracker.sinks.tables.tracks import read_histories, write_tracks

    footages, listed, notes = [], [], []
    with writing(out_dir), ledger_for(out_dir, [["the index"]]) as ledger:
        for clip, record in sorted(known_clips(out_dir).items(), key=lambda item: item[0].stem):
            if (place := _result(clip, record, "tracks")) is None:
                continue
            try:
                footages.append(read_histories(place, str(clip.path)))
            except HaartrackError as error:
                notes.append(f"Left out of the index: {error}")
                continue
            report = _result(clip, record, "html")
            link = report.relative_to(clip.out_dir).as_posix() if report else None
            listed.append(Listed(clip.stem, link, bool(record.get("run", {}).get("broke"))))
        people = join_people(footages)
        page = index_page(out_dir.resolve().name, listed, people, THUMBNAIL_SIZES["histories"])
        writers: dict[str, Callable[[Path], object]] = {
            TABLE: lambda path: write_tracks(path, track_records(footages, people)),
            PAGE: lambda path: path.write_text(page, "utf-8", "replace"),
        }
        for name, write in writers.items():
            clear_partials(out_dir / name)
            with Staged(out_dir / name) as staged:
                write(staged.partial)
                notes += diversion(out_dir / name, ledger.commit(staged, "index"))
    return notes


def _result(clip: Clip, record: dict[str, Any], format: str) -> Path | None:
    """Where it is, if it is ours. A later run with other formats or options drops it from the record."""
    output, written = clip.output(format), record.get("run", {}).get("written", {})
    if format in written and (place := clip.out_dir / written[format]).exists():
        return place
    return output.path if clip.ledger().is_intact(output.kind, output.path) else None
