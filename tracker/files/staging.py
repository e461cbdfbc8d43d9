"""An output under another name until its run ends. An incomplete one never replaces an earlier one."""

import re
import shutil
from itertools import count
from pathlib import Path

from tracker.files.atomic import move_into_place, partial_path, prepare_target


class StagedFile:
    def __init__(self, path: Path) -> None:
        self.path, self.target = path, prepare_target(path)
        self.partial = partial_path(self.target)
        self.partial.touch(exist_ok=False)

    def commit(self, complete: bool) -> Path:
        if not complete and self.target.exists():
            self.path = self.target = _spare_name(self.path)
        move_into_place(self.partial, self.target)
        return self.path

    def discard(self) -> None:
        self.partial.unlink(missing_ok=True)


class StagedFolder:
    """Replaces an earlier run's pictures, known by their names, and touches nothing else in the folder."""

    def __init__(self, path: Path, kind: str, file_name: re.Pattern[str]) -> None:
        self.path, self.partial, self._is_new = path, partial_path(path / kind), not path.exists()
        self._kind, self._file_name = kind, file_name
        self.partial.mkdir(parents=True)

    def commit(self, complete: bool) -> Path:
        earlier = [path for path in self.path.iterdir() if self._file_name.fullmatch(path.name)]
        self._is_new = False
        if earlier and not complete:
            return self.partial.rename(_spare_name(self.path / self._kind))
        for path in earlier:
            path.unlink()
        for path in self.partial.iterdir():
            path.replace(self.path / path.name)
        return self.path

    def discard(self) -> None:
        shutil.rmtree(self.partial, ignore_errors=True)
        if self._is_new:
            self.path.rmdir()


def _spare_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.incomplete{f'-{n}' if n > 1 else ''}") for n in count(1))
    return next(name for name in names if not name.exists())
