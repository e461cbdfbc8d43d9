"""Learns stages side by side on all cores, and keeps each, so that a second run takes up the first."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from calibration.examples.source import ExampleSource
from calibration.learners.recipe import Learner
from calibration.progress import Report
from tracker.files.bundle import read_bundle, write_bundle
from tracker.model.model_file import FORMAT_VERSION
from tracker.model.parts import Assembler, take_apart
from tracker.model.stage import Stage

_FINISHED, _CHECKPOINT = ".part", ".checkpoint"


class Lesson(NamedTuple):
    """One stage to learn. Its name seeds it, so it comes out the same whatever else is learned."""

    name: str
    learner: Learner
    training: ExampleSource
    validation: ExampleSource


@dataclass(frozen=True)
class Workshop:
    folder: Path
    seed: int
    report: Report

    def learn(self, lessons: Sequence[Lesson]) -> list[Stage]:
        """They start in their order, so the slowest should be the first."""
        paths = [self._path(lesson.name, lesson.learner, lesson.training.fingerprint()) for lesson in lessons]
        waiting = [(lesson, path) for lesson, path in zip(lessons, paths, strict=True) if not path.exists()]
        if waiting:
            self._run(waiting)
        return [_read(Stage, path) for path in paths]

    def kept(self, kind: type, learn: Callable[[], Any], *causes: object) -> Any:
        """Any other slow part of a model. The `causes`' reprs must tell all that decides it."""
        path = self._path(kind.__name__, *causes)
        if not path.exists():
            _write(learn(), path)
        return _read(kind, path)

    def _path(self, *causes: object) -> Path:
        return self.folder / (
            hashlib.sha256(repr((self.seed, *causes)).encode()).hexdigest()[:16] + _FINISHED
        )

    def _run(self, waiting: list[tuple[Lesson, Path]]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            progress = Path(scratch, "progress")
            done = np.memmap(progress, np.float32, "w+", shape=len(waiting))
            workers = ProcessPoolExecutor(min(len(waiting), cpu_count()))
            try:
                jobs = [
                    workers.submit(_learn, *job, self.seed, progress, row) for row, job in enumerate(waiting)
                ]
                finished = False
                while not finished:
                    finished = not wait(jobs, timeout=0.5).not_done
                    for row, (job, (lesson, _)) in enumerate(zip(jobs, waiting, strict=True)):
                        self.report(
                            lesson.name, 1.0 if job.done() and job.result() else min(float(done[row]), 0.99)
                        )
            finally:
                workers.shutdown(kill_workers=True)
                del done  # Windows can't remove a file that is still mapped


def clear_workshop(folder: Path) -> None:
    for path in (*folder.glob(f"*{_FINISHED}"), *folder.glob(f"*{_CHECKPOINT}")):
        path.unlink()
    with suppress(OSError):  # it holds something else too
        folder.rmdir()


def _learn(lesson: Lesson, path: Path, seed: int, progress: Path, row: int) -> bool:
    done, checkpoint = np.memmap(progress, np.float32, "r+")[row : row + 1], path.with_suffix(_CHECKPOINT)
    rng = np.random.default_rng([seed, *lesson.name.encode()])
    cv2.setNumThreads(1)
    with threadpool_limits(1):  # also makes the result the same for any number of cores
        _write(lesson.learner.learn(lesson.training, lesson.validation, rng, done.fill, checkpoint), path)
    checkpoint.unlink(missing_ok=True)
    return True


def _write(part: Any, path: Path) -> None:
    header, members = take_apart(part)
    write_bundle(path, "part", FORMAT_VERSION, {"part": header}, members)


def _read(kind: type, path: Path) -> Any:
    with read_bundle(path, "part", FORMAT_VERSION) as (header, members):
        return Assembler(members).build(kind, header["part"])
