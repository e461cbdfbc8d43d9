import json
import os
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from tests.io.support import CLIP_FRAMES, COMMAND, frames_of, landmarks_of, paced_stream, rows_of
from tracker import Tracker, load_model
from tracker.cli.timing import WARM_UP_FRAMES, Pass
from tracker.footage.stream import FACES_IN_A_FILE
from tracker.source import open_source
from tracker.source.demo import demo_motion


def test_the_demo_follows_its_known_motion(haartrack, tmp_path, monkeypatch):
    monkeypatch.setattr("tracker.sinks.live.window.has_screen", lambda: False)
    code, _, err = haartrack("demo")
    assert (code, len(err.splitlines())) == (0, 1)
    rows = rows_of(tmp_path / "haartrack-demo" / "faces.csv")
    assert {(row["success"], row["face_id"], row["shot"]) for row in rows} == {("1", "0", "0")}
    motions = np.array([demo_motion(float(row["timestamp"])) for row in rows])
    on_portrait = (landmarks_of(rows) - motions[:, None, :, 2]) @ np.linalg.inv(motions[:, :, :2]).mT
    still = on_portrait.mean(axis=0)
    assert np.linalg.norm(on_portrait - still, axis=2).mean() < 0.03 * np.linalg.norm(still[36] - still[45])
    assert len(frames_of(tmp_path / "haartrack-demo" / "overlay.mp4")) == len(rows) == 180


def test_start_and_end_keep_the_sources_numbers(haartrack, clip, tmp_path):
    haartrack("track", clip, "-o", "a.csv", "--start", "0:00.5", "--end", "0.6")
    rows = [(row["frame"], row["timestamp"]) for row in rows_of(tmp_path / "a.csv")]
    assert rows == [("16", "0.500000"), ("17", "0.533333"), ("18", "0.566667")]


def test_tracker_options_reach_the_tracker(haartrack, clip, monkeypatch):
    from tracker.footage import stream

    given, real = [], stream.Tracker
    monkeypatch.setattr(stream, "Tracker", lambda **options: given.append(options) or real())
    haartrack("track", clip, "--end", "0.01")
    options = "--max-faces 2 --model m --group g --person a --person b --adapt --no-smooth"
    options += " --box 1,2,3,4 --cascade c --min-face 50 --signals --fov 70"
    haartrack("track", clip, "--end", "0.01", *options.split())
    assert (given[0]["max_faces"], given[0]["smooth"], given[0]["adapt"]) == (1000, True, False)
    expected = {"max_faces": 2, "model": "m", "group": "g", "persons": ["a", "b"], "cascade": "c"}
    expected |= {"adapt": True, "smooth": False, "box": [1, 2, 3, 4], "min_face": 50}
    expected |= {"signals": True, "fov": 70}
    assert json.loads(json.dumps(given[1], default=str)) == expected


def test_bench_accounts_for_the_time_of_each_step(haartrack, clip, monkeypatch):
    monkeypatch.setattr(sys.modules["tracker.cli.bench"], "_REPEAT_S", 0.3)
    figures = json.loads(haartrack("bench", clip, "--json")[1])
    assert figures["frames"] + figures["warm_up"]["frames"] == CLIP_FRAMES
    assert set(figures["step_ms"]) == {"decode", "locate", "features", "regress", "other", "write"}
    assert min(figures["step_ms"].values()) >= 0 < figures["step_ms"]["regress"]
    assert sum(figures["step_ms"].values()) == pytest.approx(1000 / figures["end_to_end_fps"])
    low, high = figures["spread"]["tracking_fps"]
    assert (low < high, figures["max_faces"], figures["frames_with_faces"]) == (
        True,
        FACES_IN_A_FILE,
        figures["frames"],
    )
    assert figures["versions"]["model"] == load_model().digest


def test_bench_charges_each_frame_of_a_batch_with_its_own_tracking(clip, tmp_path, monkeypatch):
    """On a clock that only the tracker moves: n seconds in its n-th frame."""
    clock, update = [], Tracker.update
    monkeypatch.setattr("tracker.cli.timing.perf_counter", lambda: sum(clock))
    monkeypatch.setattr(Tracker, "update", lambda *given: clock.append(len(clock)) or update(*given))
    with open_source(clip) as source:
        timed = Pass(source, Tracker(), 99, tmp_path / "faces.csv")
    assert timed.steps_ms.tolist() == [[0, 1000 * n, 0] for n in range(WARM_UP_FRAMES, CLIP_FRAMES)]
    assert timed.warm_up_s == sum(range(WARM_UP_FRAMES))


def test_bench_bounds_a_live_run_and_reports_its_rate_apart(haartrack):
    with paced_stream(10**6) as url:
        code, out, _ = haartrack("bench", url, "--seconds", "0.3")
    assert code == 0
    assert "Source's own rate" in out


def test_version_and_calibrate(haartrack):
    assert haartrack("--version")[:2] == (0, f"haartrack {version('haartrack')}\n")
    code, out, _ = haartrack("calibrate", "--help")
    assert code == 0
    assert "train" in out


def test_the_first_run_says_why_it_is_slow(haartrack, clip, monkeypatch):
    monkeypatch.setattr("tracker.kernels.compiled.on_first_compile", lambda tell: tell())
    assert haartrack("track", clip, "--end", "0.01")[2].startswith("Compiling")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4", "missing.mp4: No such file"),
        ("77", "camera 77: not found"),
        ("CLIP --model a.csv.txt", "a.csv.txt"),
        ("CLIP --out b.xlsx", "ends in one of .csv"),
        ("CLIP --out ./a.csv", "another output"),
        ("CLIP --video CLIP", "an input"),
        ("CLIP --video link.mp4", "an input"),
        ("CLIP --report a.csv.txt/b.html", "can't be written"),
        ("CLIP --start 5", "no frames from 5 s on"),
        ("CLIP --start 2 --end 1", "before the end"),
        ("CLIP --start soon", "a time is"),
        ("CLIP --box 1,2,3", "--box takes"),
        ("CLIP --opentrack 127.0.0.1:port", "HOST:PORT"),
        ("CLIP --show", "needs a screen"),
        ("CLIP CLIP", "need --out-dir"),
    ],
)
def test_an_error_is_one_line_and_leaves_files_alone(
    haartrack, clip, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.setattr("tracker.cli.run.has_screen", lambda: False)
    (tmp_path / "a.csv").write_text("earlier")
    (tmp_path / "a.csv.txt").write_text("not a model")
    (tmp_path / "link.mp4").symlink_to(clip)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = haartrack("track", "--out", "a.csv", *arguments.replace("CLIP", str(clip)).split())
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("cv2_source", "remedy"),
    [
        ("raise ImportError('libGL.so.1: cannot open shared object file')", "apt install libgl1"),
        ("__version__ = '5.1.0'", "install opencv-contrib-python"),
    ],
)
def test_a_broken_opencv_is_explained(clip, tmp_path, cv2_source, remedy):
    (tmp_path / "cv2.py").write_text(cv2_source)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = subprocess.run([*COMMAND, "track", clip], env=environment, capture_output=True, text=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert remedy in run.stderr


def test_tracking_loads_no_learning_library(clip, tmp_path):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [*COMMAND, "track", clip, "-o", tmp_path / "a.csv"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"sklearn", "skl2onnx", "matplotlib", "calibration", "joblib", "rich"}
