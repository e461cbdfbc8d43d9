"""Output that appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracker.errors import HaartrackError


def partial_path(target: Path) -> Path:
    """A fresh name beside `target` that no one takes for a finished file."""
    return target.with_name(f"{target.name}.{secrets.token_hex(3)}.partial")


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Reports the system's errors inside the block as a failure to write `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HaartrackError(f"{path}: can't be written: {error.strerror or error}") from error


def prepare_target(path: str | Path) -> Path:
    """Makes the folder for an output file, and returns the file's path with links followed."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise HaartrackError(f"{path}: can't be written: it is a folder or a device")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def move_into_place(partial: Path, target: Path) -> None:
    with partial.open("r+b") as file:
        os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
    partial.replace(target)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yields an empty temporary file that becomes `path` only if the block succeeds.

    Its name ends in `.partial`, so give an open file or a format to writers that go by the suffix.
    """
    with writing(path):
        target = prepare_target(path)
        partial = partial_path(target)
        partial.touch(exist_ok=False)
        try:
            yield partial
            move_into_place(partial, target)
        finally:
            partial.unlink(missing_ok=True)
