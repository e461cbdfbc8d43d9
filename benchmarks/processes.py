"""Runs each contender in a process of its own, and remembers the peers' landmarks."""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import contenders
from benchmarks.data import CACHE, cached_file
from tracker.errors import HaartrackError

# Later MediaPipes lack Face Mesh, its faster tracker, and this one has no build for our Python.
PEER_PYTHON = "3.11"
PEER_PACKAGES = ("mediapipe==0.10.21", "dlib-bin==20.0.1.post1", "av")
ROOT = Path(__file__).parents[1]
# A child's peak memory starts at its parent's, so a small launcher stands between us and the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
sys.exit(code)
"""


@cache
def peer_python() -> Path:
    """The peers' interpreter, made on first use. Their NumPy and OpenCV clash with ours."""
    python = CACHE / "peers" / "bin" / "python"
    if not python.exists():
        subprocess.run(
            ["uv", "venv", "-q", "--no-project", "--python", PEER_PYTHON, CACHE / "peers"], check=True
        )
    subprocess.run(["uv", "pip", "install", "-q", "--python", python, *PEER_PACKAGES], check=True)
    return python


@contextmanager
def contender(name: str, **options: Any) -> Iterator[Callable[..., Any]]:
    """Gives `run(function, *arguments)`, which calls a function of `contenders` in its own process."""
    python = sys.executable if name == "haartrack" else peer_python()
    command = [python, "-c", "from benchmarks.contenders import serve; serve()"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        requests, replies = process.stdin, process.stdout
        assert requests and replies

        def run(function: Callable[..., Any], *arguments: Any) -> Any:
            try:
                pickle.dump((function, arguments), requests, contenders.PICKLE_PROTOCOL)
                requests.flush()
                return pickle.load(replies)
            except EOFError, BrokenPipeError:
                log.seek(0)
                raise HaartrackError(f"{name} stopped: {log.read().strip().rpartition(chr(10))[2]}") from None

        pickle.dump((name, options), requests, contenders.PICKLE_PROTOCOL)
        yield run


@cache
def _resident(name: str, **options: Any) -> Callable[..., Any]:
    """A contender that lives as long as we do: starting one takes longer than most clips."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(contender(name, **options))


def peer_landmarks(
    name: str, files: Sequence[Path], frames_bgr: Iterable[np.ndarray], **options: Any
) -> list[np.ndarray]:
    """A peer's (faces, points, 2) in each of the frames, which come from `files` and are read only once."""
    key = hashlib.sha256(repr((name, options, PEER_PACKAGES)).encode())
    for file in files:
        key.update(file.read_bytes())

    def write(path: Path) -> None:
        run = _resident(name, **options)
        found = [run(contenders.landmarks, frame, index == 0) for index, frame in enumerate(frames_bgr)]
        np.savez(path, shapes=np.concatenate(found), counts=[len(shapes) for shapes in found])

    with np.load(cached_file(f"landmarks/{key.hexdigest()[:20]}.npz", write)) as saved:
        return np.split(saved["shapes"], np.cumsum(saved["counts"])[:-1])


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and the processes that it starts, to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class Usage(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


def measure(command: Sequence[object], **environment: str) -> Usage:
    """Run a command to its end."""
    launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise HaartrackError(f"{Path(str(command[0])).name} failed: {' '.join(done.stderr.split())[-300:]}")
    return Usage(*map(float, done.stdout.split()))
