"""How a source is known again, also after it has been moved or copied."""

import hashlib
import os
from pathlib import Path

_SAMPLE_BYTES = 16 << 10


def content_key(path: Path) -> str | None:
    """A hash of a file's size, start, middle and end, or of those of a folder's first, middle and last file.

    Footage is too large to hash whole. A pipe, a device or a missing file has no key.
    """
    try:
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
            ends = [content_key(files[i]) for i in (0, len(files) // 2, -1) if files]
            return hashlib.sha256(repr([len(files), ends]).encode()).hexdigest()
        if not path.is_file():
            return None
        size = path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with path.open("rb") as file:
            for start in (0, size // 2, max(0, size - _SAMPLE_BYTES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    except OSError:
        return None
    return digest.hexdigest()


def way_to(path: Path, start: Path) -> str:
    """The relative path, which holds when the two are moved together. Between two drives there is none."""
    return os.path.relpath(path, start) if path.anchor == start.anchor else str(path)


def source_keys(path: Path, root: Path) -> list[str]:
    """For `ledger_for`. A file is known by its name and content; a folder, which may grow, by its place."""
    if path.is_dir():
        return [str(path.resolve()), way_to(path.resolve(), root.resolve())]
    key = content_key(path)
    return [f"{path.name} {key}"] if key else []
