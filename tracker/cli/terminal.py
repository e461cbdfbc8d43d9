"""What the commands tell the user. It all goes to stderr, which leaves stdout to the data."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

INCOMPLETE = 3  # the exit code when part of the input was lost and the rest was kept


def plain(text: object) -> str:
    """Control characters in a file's name can't break the line or steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in str(text))


def say(message: str) -> None:
    with suppress(OSError):  # a closed terminal must not cost the recording
        print(plain(message), file=sys.stderr, flush=True)


def say_error(message: object) -> None:
    say(f"haartrack: {message}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def wrote(paths: Collection[Path]) -> str:
    """The end of a summary line."""
    return f"; wrote {', '.join(map(str, paths))}" if paths else ""


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the amount done and a note. Draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, note: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4, redirect_stdout=False
    )
    with bar:
        task = bar.add_task(plain(label), total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)
