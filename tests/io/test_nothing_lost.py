"""Runs that end badly."""

import json
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.io.support import (
    CLIP_FRAMES,
    COMMAND,
    frames_in,
    frames_of,
    paced_stream,
    rows_of,
    running,
    wait_until,
)
from tracker.errors import HaartrackError
from tracker.files.atomic import replacing

resource = pytest.importorskip("resource", reason="these tests send POSIX signals")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def has_partial_rows(folder):
    return any(path.read_bytes().count(b"\n") > 5 for path in folder.glob("*.csv.*.partial"))


def test_replacing_changes_the_file_only_on_success(tmp_path):
    target = tmp_path / "new" / "a.txt"
    with replacing(target) as partial:
        partial.write_text("first")
    with (
        pytest.raises(HaartrackError, match=r"a\.txt: can't be written: No space"),
        replacing(target) as partial,
    ):
        partial.write_text("second")
        raise OSError(28, "No space left on device")
    assert (target.read_text(), names_in(target.parent)) == ("first", ["a.txt"])


def test_a_clip_that_breaks_off_keeps_its_rows_but_replaces_nothing(haartrack, clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 4 // 5])
    code, _, err = haartrack("track", "cut.mp4", "-o", "a.csv")
    rows = rows_of(tmp_path / "a.csv")
    assert code == 3
    assert 0 < int(rows[-1]["frame"]) < CLIP_FRAMES
    assert f"cut.mp4: breaks off after frame {rows[-1]['frame']}" in err
    (tmp_path / "a.csv").write_text("earlier")
    assert "wrote a.incomplete.csv" in haartrack("track", "cut.mp4", "-o", "a.csv")[2]
    assert (tmp_path / "a.csv").read_text() == "earlier"
    assert rows_of(tmp_path / "a.incomplete.csv") == rows


@contextmanager
def full_disk():
    """No file may pass 20 kB."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("output", ["--out a.csv", "--out a.npz", "--video a.mp4"])
def test_a_full_disk_leaves_earlier_output_and_nothing_else(haartrack, clip, tmp_path, output):
    option, name = output.split()
    haartrack("track", clip, option, name, "--end", "0.01")
    earlier = (tmp_path / name).read_bytes()
    with full_disk():
        code, _, err = haartrack("track", clip, option, name)
    assert (code, len(err.splitlines())) == (1, 1)
    assert f"{name}: can't be written: File too large" in err
    assert (names_in(tmp_path), (tmp_path / name).read_bytes()) == ([name], earlier)


def test_a_full_disk_keeps_a_live_recordings_rows(haartrack, tmp_path):
    with paced_stream(10**6) as url, full_disk():
        code, _, err = haartrack("track", url, "-o", "a.csv")
    (partial,) = tmp_path.iterdir()
    assert code == 1
    assert f"the rows so far are in {partial}" in err
    assert has_partial_rows(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_ending_a_live_recording(tmp_path, number):
    outputs = ["-o", tmp_path / "a.csv", "--video", tmp_path / "a.mp4"]
    with paced_stream(10**6) as url, running(*COMMAND, "track", url, *outputs) as process:
        wait_until(lambda: has_partial_rows(tmp_path))
        process.send_signal(number)
        err = process.communicate(timeout=60)[1]
    if number == signal.SIGKILL:
        assert {path.suffix for path in tmp_path.iterdir()} == {".partial"}
        assert next(tmp_path.glob("a.csv*")).read_text().endswith("\n")
    else:
        assert (process.returncode, names_in(tmp_path)) == (0, ["a.csv", "a.mp4"])
        assert len(frames_of(tmp_path / "a.mp4")) == frames_in(tmp_path / "a.csv") >= 5
        assert "latency" in err


@pytest.mark.parametrize(("number", "kept"), [(signal.SIGINT, ["a.incomplete.csv"]), (signal.SIGTERM, [])])
def test_a_signal_during_a_file_replaces_nothing(haartrack, clip, tmp_path, monkeypatch, number, kept):
    def signal_at_frame_5(self, result):
        if result.frame.index == 4:
            signal.raise_signal(number)

    monkeypatch.setattr("tracker.cli.run._Progress.write", signal_at_frame_5)
    (tmp_path / "a.csv").write_text("earlier")
    assert haartrack("track", clip, "-o", "a.csv")[0] == 128 + number
    assert (names_in(tmp_path), (tmp_path / "a.csv").read_text()) == (["a.csv", *kept], "earlier")
    assert [frames_in(tmp_path / name) for name in kept] == [5] * len(kept)


def test_a_closed_pipe_ends_quietly():
    with (
        paced_stream(10**6) as url,
        running(*COMMAND, "track", url, "-o", "-", stdout=subprocess.PIPE) as process,
    ):
        assert json.loads(process.stdout.readline())["frame"] == 1
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_closed_pipe_does_not_cut_the_files_short(clip, tmp_path):
    with running(
        *COMMAND, "track", clip, "-o", "-", "-o", tmp_path / "a.csv", stdout=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.wait(90) == 0
    assert frames_in(tmp_path / "a.csv") == CLIP_FRAMES
