"""An output under another name until its run ends. An incomplete one never replaces an earlier one."""

import re
from itertools import count
from pathlib import Path

from tracker.files.atomic import Staged, followed


class StagedFile:
    def __init__(self, path: Path) -> None:
        self.path, self._staged = path, Staged(followed(path))
        self.partial, self.discard = self._staged.partial, self._staged.discard

    def commit(self, complete: bool) -> Path:
        target = self._staged.path
        if not complete and target.exists():
            self.path = target = _spare_name(self.path)
        self._staged.commit(target)
        return self.path


class StagedFolder:
    """Replaces an earlier run's pictures, known by their names, and touches nothing else in the folder."""

    def __init__(self, path: Path, kind: str, file_name: re.Pattern[str]) -> None:
        self.path, self._staged = path, Staged(path, folder=True)
        self.partial, self.discard = self._staged.partial, self._staged.discard
        self._kind, self._file_name = kind, file_name

    def commit(self, complete: bool) -> Path:
        earlier = {path.name for path in self.path.iterdir() if self._file_name.fullmatch(path.name)}
        if earlier and not complete:
            return self.partial.rename(_spare_name(self.path / self._kind))
        stale = earlier.difference(self._staged.names())
        self._staged.commit(self.path)
        for name in stale:
            (self.path / name).unlink()
        return self.path


def _spare_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.incomplete{f'-{n}' if n > 1 else ''}") for n in count(1))
    return next(name for name in names if not name.exists())
