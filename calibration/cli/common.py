"""What the calibration commands share."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tracker.cli.terminal import plain, say
from tracker.errors import HaartrackError
from tracker.files.atomic import check_writable

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", description="Labelled images: a .csv, .xml or .json file, or a folder of labels."
    ),
]
Seed = Annotated[
    int, typer.Option(ge=0, description="The same seed and data give the same result, in one run.")
]


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes a part's name and its share done. A log gets a line for each quarter."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True, compact=True),
    )
    on_screen = sys.stderr.isatty()
    bars = Progress(*columns, console=Console(stderr=True), refresh_per_second=2, disable=not on_screen)
    tasks: dict[str, TaskID] = {}

    def report(part: str, share: float) -> None:
        if part not in tasks:
            tasks[part] = bars.add_task(plain(part), total=1)
        quarters = int(4 * share)
        if not on_screen and quarters > int(4 * bars.tasks[tasks[part]].completed):
            say(f"{part}: {'done' if share >= 1 else f'{25 * quarters}%'}")
        bars.update(tasks[part], completed=share)

    with bars:
        yield report


def check_output(path: Path, kind: str, inputs: Iterable[Path]) -> None:
    """Fail now, not after the work, if `path` is an input or can't be written."""
    from tracker.sinks.outputs import Output, check_outputs

    check_outputs([Output(kind, path)], inputs)
    check_writable(path)


def refuse_other_file(path: Path, suffix: str) -> None:
    """A slip such as `--out landmarks.csv` must not cost the labels."""
    if path.is_file() and path.suffix.lower() != suffix:
        raise HaartrackError(f"{path}: won't be overwritten, as its name doesn't end in {suffix}")
