"""Whole commands and long runs: time from start to exit, and memory."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks import scenes, scoring
from benchmarks.contenders import MESH_FACES
from benchmarks.data import Setup, cached_file, pictures, shapes_of
from benchmarks.processes import Usage, measure, one_core, peer_python
from benchmarks.results import Result, Row
from benchmarks.suites.exact import face_scenes
from benchmarks.suites.speed import news_clips

TURNS = 5
DECODE_ONLY = "import av, sys\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"
MEDIAPIPE_SCRIPT = "import sys; from benchmarks.contenders import mediapipe_script as m; m(*sys.argv[1:])"


def _looped(clip: Path, seconds: float) -> Path:
    """The clip's own packets, repeated up to this length. With 0, its first frame."""
    length = ["-t", str(seconds)] if seconds else ["-frames:v", "1"]
    ffmpeg = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", str(clip), "-an", "-c", "copy", *length]
    name = f"loops/{clip.stem}-{clip.stat().st_size}-{seconds}.mp4"
    return cached_file(name, lambda path: subprocess.run([*ffmpeg, path], check=True))


def track_command(
    setup: Setup, source: Path, *options: object, output: str = "--out", **environment: str
) -> Usage:
    model = ["--model", setup.model_path] if setup.model_path else []
    with TemporaryDirectory() as folder:
        command = [
            Path(sys.executable).with_name("haartrack"),
            "track",
            source,
            output,
            Path(folder, "out.csv"),
        ]
        return measure([*command, *model, *options], **environment)


def decode_seconds(clip: Path) -> float:
    return measure([sys.executable, "-c", DECODE_ONLY, clip]).seconds


def _mediapipe(clip: Path, max_faces: int) -> float:
    with TemporaryDirectory() as folder:
        return measure(
            [peer_python(), "-c", MEDIAPIPE_SCRIPT, clip, Path(folder, "out.csv"), max_faces]
        ).seconds


def _talking_clip(setup: Setup, height: int) -> Path:
    return next(clip.path for clip in setup.clips("talking") if clip.height == height)


def command(setup: Setup) -> Iterator[Result]:
    """`haartrack track`: a minute of 720p news, start-up and memory."""
    clip, seconds = news_clips(setup)[-1].path, 5 if setup.quick else 60
    frame, minute = _looped(clip, 0), _looped(clip, seconds)
    with av.open(minute) as container:
        frames = container.streams.video[0].frames
    with one_core():
        track_command(setup, minute, "--end", 2)  # fills the caches
        start_s = np.median([track_command(setup, frame).seconds for _ in range(3)])
        with TemporaryDirectory() as empty:
            cold = track_command(setup, frame, NUMBA_CACHE_DIR=empty)
        yield Row("Start to exit on a one-frame clip, warm caches", start_s, " s")
        yield Row("The first time, compiling", cold.seconds, " s")

        turns = [
            (track_command(setup, minute).seconds, decode_seconds(minute), decode_seconds(frame))
            for _ in range(1 if setup.quick else TURNS)
        ]
        ours, decode, decode_start = np.median(turns, axis=0)
        yield Row(f"{seconds} s of a 720p newsreader to CSV, start-up included", frames / ours, " fps")
        yield Row("Speed against a MediaPipe script", _mediapipe(minute, MESH_FACES) / ours, "×")
        yield Row("Share of the decode-only rate", 100 * decode / ours, "%")
        share = 100 * (decode - decode_start) / (ours - start_s)
        yield Row("The same with both start-ups taken off", share, "%")
    yield Row(
        "Peak memory at 1080p, on all cores", track_command(setup, _talking_clip(setup, 1080)).peak_mb, " MB"
    )


def archive(setup: Setup) -> Iterator[Result]:
    """Many clips: two workers against one, and ten times the clips."""
    clip, few = _looped(_talking_clip(setup, 240), 4 if setup.quick else 60), 2 if setup.quick else 4

    def run(count: int, jobs: int) -> Usage:
        with TemporaryDirectory() as folder:
            for index in range(count):
                shutil.copy(clip, Path(folder, f"{index}.mp4"))
            return track_command(setup, Path(folder), "--jobs", jobs, output="--out-dir")

    track_command(setup, clip, "--end", 2)  # fills the caches
    small, large, serial = run(few, 2), run(10 * few, 2), run(10 * few, 1)
    yield Row(f"{10 * few} clips of 240p with two workers", large.seconds, " s")
    yield Row("Speed against one worker", serial.seconds / large.seconds, "×")
    yield Row(f"Time against {few} clips", large.seconds / small.seconds, "×")
    yield Row(f"Memory of the largest process against {few} clips", large.peak_mb / small.peak_mb, "×")


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak(setup: Setup) -> Iterator[Result]:
    """A million frames through one tracker, and an hour of video through the command."""
    video = face_scenes(setup, scenes.moving_face, "expression")[0]
    frames = list(pictures(video.path))
    order = [*range(len(frames)), *range(len(frames) - 2, 0, -1)]  # there and back, so that nothing jumps
    laps = -(-(5_000 if setup.quick else 1_000_000) // len(order))
    tracker, lost, ids, probes = setup.tracker(), 0, set(), []
    for lap in range(laps):
        results = [tracker.update(frames[i], n / scenes.RATE) for n, i in enumerate(order, lap * len(order))]
        lost += sum(not faces for faces in results)
        ids |= {face.id for faces in results for face in faces}
        if lap in (laps // 100 + 1, laps - 1):
            shapes = scoring.matched([shapes_of(faces) for faces in results], video.truth[order, 0])
            probes.append((shapes, _resident_mb()))
    (early, early_mb), (late, late_mb) = probes
    yield Row(f"Memory gained over the last 99% of {laps * len(order):,} frames", late_mb - early_mb, " MB")
    for name, shapes in (("near the start", early), ("at the end", late)):
        yield Row(f"Error {name}", scoring.face_errors(shapes, video.truth[order, 0]).mean())
    yield Row(
        "Drift: the points' distance between those two laps",
        np.linalg.norm(late - early, axis=2).mean(),
        " px",
    )
    yield Row("Frames without the face", lost)
    yield Row("Ids given", len(ids))

    clip, minutes = _talking_clip(setup, 240), 2 if setup.quick else 60
    short_mb, long_mb = (
        track_command(setup, _looped(clip, seconds)).peak_mb for seconds in (60, 60 * minutes)
    )
    yield Row(f"Peak memory for {minutes} minutes of 240p to CSV against 1", long_mb / short_mb, "×")
