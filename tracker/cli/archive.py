"""`haartrack track --out-dir`: one progress bar for all the clips, then a table."""

import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from tracker.archive.clip import FORMATS
from tracker.archive.index import OWN_STEMS, write_index
from tracker.archive.job import Job, Outcome
from tracker.archive.names import name_clips
from tracker.archive.search import search
from tracker.archive.workers import on_cluster, on_cores
from tracker.cli.stopping import stop_on_signals
from tracker.cli.terminal import counted, plain, progress_bar, say, say_error
from tracker.errors import HaartrackError
from tracker.files.atomic import writing
from tracker.source import is_camera, is_url


def track_archive(
    sources: list[str],
    out_dir: Path,
    formats: list[str] | None,
    reading: dict[str, Any],
    tracking: dict[str, Any],
    max_faces: int | None,
    workers: int | None,
    scheduler: str | None,
    speaking: bool = False,
) -> int:
    """Returns the exit code."""
    formats = [name.lower().lstrip(".") for names in formats or ["csv"] for name in names.split(",")]
    if unknown := set(formats) - set(FORMATS):
        raise HaartrackError(f"--format is one of {', '.join(FORMATS)}, not {unknown.pop()!r}")
    if any(is_url(source) or (is_camera(source) and not Path(source).is_dir()) for source in sources):
        raise HaartrackError("--out-dir takes files and folders; track a camera or a URL with --out")
    began_s = time.perf_counter()
    job = Job.of(formats, reading, tracking, max_faces, speaking)
    found = search([Path(source) for source in sources])
    for what, paths in found.passed_over.items():
        say(f"Passed over {what}: {paths[0]}" + (f" and {len(paths) - 1:,} more" if paths[1:] else ""))
    with writing(out_dir):
        clips = name_clips(found.clips, out_dir, OWN_STEMS if "tracks" in formats else ())
    outcomes = {clip: outcome for clip in clips if (outcome := job.finished(clip))}
    waiting = [clip for clip in clips if clip not in outcomes]
    running = on_cluster(job, waiting, scheduler) if scheduler else on_cores(job, waiting, workers)
    with stop_on_signals(None), progress_bar("Clips", len(waiting)) as update, closing(running):
        for done, outcome in enumerate(running, 1):
            outcomes[outcome.clip] = outcome
            update(done, f"{done} of {len(waiting)}")
    _print_table([outcomes[clip] for clip in clips])
    for clip in clips:
        for note in outcomes[clip].notes:
            say_error(note)
    if "tracks" in formats:
        for note in write_index(out_dir):
            say(note)
    tally = Counter(outcome.status for outcome in outcomes.values())
    counts = ", ".join(f"{number:,} {status}" for status, number in sorted(tally.items()))
    seconds = time.perf_counter() - began_s
    say(f"{counted(len(clips), 'clip')} in {seconds:.1f} s: {counts}; results in {out_dir}")
    return 1 if tally["failed"] or tally["incomplete"] else 0


def _print_table(outcomes: list[Outcome]) -> None:
    numbers = (Column(name, justify="right") for name in ("Frames", "With a face", "Ids"))
    table = Table(Column("Clip", overflow="fold"), "Status", *numbers, box=box.SIMPLE)
    for outcome in outcomes:
        counts = (f"{count:,}" for count in (outcome.frames, outcome.frames_with_faces, outcome.ids))
        table.add_row(plain(outcome.clip.stem), outcome.status, *(counts if outcome.frames else ()))
    Console(markup=False, emoji=False, highlight=False).print(table)
