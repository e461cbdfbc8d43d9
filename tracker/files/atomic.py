"""Output that appears whole or not at all: it is written under another name, then moved into place."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from tracker.errors import HaartrackError

PARTIAL = ".partial"
_TAG_BYTES = 3


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Reports the system's errors inside the block as a failure to write `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HaartrackError(f"{path}: can't be written: {error.strerror or error}") from error


class Staged:
    """An empty file or folder, `partial`, whose content is meant for `path`.

    A folder's content is staged inside it and the folder itself stays: it may be a mount, or hold a shell.
    """

    def __init__(self, path: Path, folder: bool = False) -> None:
        self.path, self.is_folder = path, folder
        self._made_folder = folder and not path.exists()
        stem = path / "files" if folder else path
        self.partial = stem.with_name(f"{stem.name}.{secrets.token_hex(_TAG_BYTES)}{PARTIAL}")
        self.partial.parent.mkdir(parents=True, exist_ok=True)
        if folder:
            self.partial.mkdir()
        else:  # no more open to others than the file that it replaces
            self.partial.touch(path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666, False)

    def names(self) -> list[str]:
        """The staged files, relative to `partial`. A file's one name is empty."""
        if not self.is_folder:
            return [""]
        files = (path for path in self.partial.rglob("*") if not path.is_dir())
        return [path.relative_to(self.partial).as_posix() for path in files]

    def commit(self, target: Path) -> None:
        """Replaces `target`, or the files of the same names in it."""
        if not self.is_folder:
            with self.partial.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
        names = self.names()
        for folder in {(target / name).parent for name in names}:
            folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            _keep_permissions(target / name, self.partial / name)
            (self.partial / name).replace(target / name)
        self._made_folder = False
        self.discard()

    def discard(self) -> None:
        _remove(self.partial)
        if self._made_folder:
            with suppress(OSError):  # something else is in it by now
                self.path.rmdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()


def followed(path: str | Path) -> Path:
    """Where a file that the user named really lies, so that writing it keeps a link to it."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise HaartrackError(f"{path}: can't be written: it is a folder or a device")
    return target


@contextmanager
def replacing(path: str | Path, folder: bool = False) -> Iterator[Path]:
    """Yields an empty file that becomes `path`, or a folder whose files go into it, if the block succeeds.

    Its name ends in `.partial`, so give an open file or a format to writers that go by the suffix.
    """
    with writing(path), Staged(Path(path) if folder else followed(path), folder) as staged:
        yield staged.partial
        staged.commit(staged.path)


def check_writable(path: Path) -> None:
    """Fails now if `replacing` would fail after the work."""
    with writing(path):
        Staged(followed(path)).discard()


def clear_partials(path: Path) -> None:
    """Removes what a killed process had staged for `path`. Nobody may be writing it."""
    stem = "*" if path.is_dir() else glob.escape(path.name)
    pattern = f"{stem}.{'[0-9a-f]' * 2 * _TAG_BYTES}{PARTIAL}"
    for partial in (path if path.is_dir() else path.parent).glob(pattern):
        _remove(partial)


def _keep_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):  # there is no old file, or its file system has no permissions
        shutil.copymode(old, new)
        if os.name == "posix":
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)  # only root may


def _remove(partial: Path) -> None:
    if partial.is_dir():
        shutil.rmtree(partial, ignore_errors=True)
    else:
        partial.unlink(missing_ok=True)
