"""Where haartrack picks the names, it replaces only what it wrote, from that source, and nobody changed.

A ledger lists the files that one source gave. Results that would replace anything else go beside it.
"""

import hashlib
import json
import os
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from tracker.files.atomic import Staged, replacing

RECORDS = ".haartrack"  # in the folder that they describe
WHOLE = sys.maxsize  # the reach of a complete run; that of any other is its number of frames


class Fingerprint(NamedTuple):
    size: int
    modified_ns: int
    digest: str | None

    @classmethod
    def of(cls, path: Path, hashed: bool = True) -> Fingerprint:
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, file_digest(path) if hashed else None)

    def fits(self, path: Path, trust_time: bool) -> bool:
        """A copy has a new time and the old content, so the content has the last word."""
        try:
            status = path.stat()
            if status.st_size != self.size:
                return False
            if status.st_mtime_ns == self.modified_ns and (trust_time or not self.digest):
                return True
            return self.digest is not None and file_digest(path) == self.digest
        except OSError:
            return False


class Ledger:
    """One source's results below `root`. The caller holds a lock that keeps other runs from using it."""

    def __init__(self, root: Path, tag: str, spare: str = "new") -> None:
        self._root, self._path, self._spare = root, root / RECORDS / f"{tag}.files", spare
        # For each result: its reach, and for each of its files the fingerprints that are ours.
        self._results: dict[str, dict[str, Any]] = read_record(self._path)

    def is_intact(self, kind: str, place: Path) -> bool:
        """Whether this result is still as it was written."""
        result = self._results.get(self._key(kind, place))
        return result is not None and all(
            _is_ours(place / name, known, trust_time=True) for name, known in result["files"].items()
        )

    def commit(self, staged: Staged, kind: str, reach: int = WHOLE) -> Path:
        """Puts a result in the first place where it costs nothing, and returns that place."""
        new = {name: [Fingerprint.of(staged.partial / name)] for name in staged.names()}
        for place in places(staged.path, staged.is_folder, self._spare if reach == WHOLE else "incomplete"):
            earlier = self._results.get(self._key(kind, place), {"reach": 0, "files": {}})
            ours = {name: known for name, known in earlier["files"].items() if _is_ours(place / name, known)}
            in_the_way = any(name not in ours and os.path.lexists(place / name) for name in new)
            if not (in_the_way or (ours and reach < earlier["reach"])):
                break
        # Old and new are both listed meanwhile, so a kill leaves no file that looks like somebody else's.
        self.enter(kind, place, ours | {name: ours.get(name, []) + new[name] for name in new}, reach)
        staged.commit(place)
        for name in ours.keys() - new.keys():
            (place / name).unlink(missing_ok=True)
        self.enter(kind, place, new, reach)
        return place

    def enter(self, kind: str, place: Path, files: dict[str, list[Fingerprint]], reach: int) -> None:
        self._results[self._key(kind, place)] = {"reach": reach, "files": files}
        write_record(self._path, self._results)

    def _key(self, kind: str, place: Path) -> str:
        return f"{kind} {place.relative_to(self._root).as_posix()}"


def _is_ours(path: Path, known: list[Any], trust_time: bool = False) -> bool:
    return any(Fingerprint(*fields).fits(path, trust_time) for fields in known)


def places(path: Path, folder: bool, spare: str) -> Iterator[Path]:
    """`path`, then other names without end: `a.spare.csv` and `a.spare-2.csv`, or folders inside a folder."""
    words = chain([spare], (f"{spare}-{number}" for number in count(2)))
    others = (path / word if folder else path.with_stem(f"{path.stem}.{word}") for word in words)
    return chain([path], (other for other in others if not (folder and other.is_file())))


@contextmanager
def ledger_for(root: Path, sources: Sequence[Sequence[str]], spare: str = "new") -> Iterator[Ledger]:
    """The ledger of the earlier run in `root` whose sources are all among these, or a new one.

    Each source is a list of keys, any of which identifies it. With no sources, no later run matches.
    """
    with locked(root):
        keys = {key for source in sources for key in source}
        earlier = {path.stem: read_record(path).get("sources") for path in (root / RECORDS).glob("*.sources")}
        covered = {tag: len(was) for tag, was in earlier.items() if was and all(map(keys.intersection, was))}
        tag = max(covered, key=covered.__getitem__, default=secrets.token_hex(10))
        write_record(root / RECORDS / f"{tag}.sources", {"sources": sources})
        yield Ledger(root, tag, spare)


def locked(root: Path, name: str = "folder", wait: bool = True) -> AbstractContextManager[Any]:
    """The system frees the lock when its holder dies. Without `wait`, a held one raises `TimeoutError`."""
    from filelock import FileLock  # slow to import

    (root / RECORDS).mkdir(parents=True, exist_ok=True)
    return FileLock(root / RECORDS / f"{name}.lock", timeout=-1 if wait else 0)


def read_record(path: Path) -> dict[str, Any]:
    """A missing or damaged record is empty, so nothing counts as finished or as ours."""
    with suppress(OSError, ValueError):
        if isinstance(record := json.loads(path.read_bytes()), dict):
            return record
    return {}


def write_record(path: Path, record: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(record))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
