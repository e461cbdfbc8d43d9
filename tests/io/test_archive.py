import os
import shutil
import signal

import pytest

from tests.io.support import CLIP_FRAMES, frames_in
from tracker.archive.clips import Clip
from tracker.archive.job import Outcome
from tracker.archive.workers import on_cores
from tracker.sinks.outputs import Outputs


@pytest.fixture
def archive(clip, tmp_path):
    for name in ("in/a/clip.mp4", "in/a/clip.MOV", "in/b/clip.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    (tmp_path / "in" / "notes.txt").touch()
    return tmp_path / "in"


def tables_in(folder):
    return {str(path.relative_to(folder)): frames_in(path) for path in folder.rglob("*.csv")}


def test_one_bad_clip_stops_nothing_and_names_do_not_collide(haartrack, archive, tmp_path):
    (archive / "[bad].mp4").write_text("not a video")
    code, out, err = haartrack("track", archive, "--out-dir", "out", "--jobs", "2")
    tables = tables_in(tmp_path / "out")
    assert code == 1
    assert "[bad].mp4: not a video" in err
    assert "3 done, 1 failed" in err
    assert "[bad]" in out
    assert {"a/clip.csv", "b/clip.csv"} < set(tables)
    assert list(tables.values()) == [CLIP_FRAMES] * 3
    haartrack("track", archive / "b" / "clip.mp4", "-o", "alone.csv")
    assert (tmp_path / "alone.csv").read_bytes() == (tmp_path / "out" / "b" / "clip.csv").read_bytes()


def test_a_rerun_skips_only_what_is_unchanged(haartrack, archive):
    def rerun(*options):
        # The results lie among the clips, and must not be taken for more of them.
        common = ["--out-dir", archive, "--jobs", "1", "--end", "0.1", "--format", "csv,mp4"]
        code, _, err = haartrack("track", archive, *common, *options)
        assert code == 0
        return err.partition(" s: ")[2].partition(";")[0]

    assert rerun() == "3 done"
    assert rerun() == "3 skipped"
    os.utime(archive / "a" / "clip.mp4", (0, 0))
    (archive / "b" / "clip.csv").write_text("cut short")
    assert rerun() == "2 done, 1 skipped"
    assert rerun("--no-smooth") == "3 done"


def test_a_truncated_clip_is_reported_each_time_but_tracked_once(haartrack, clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 4 // 5])
    for _ in range(2):
        code, _, err = haartrack("track", "cut.mp4", "--out-dir", "out")
        assert (code, list(tables_in(tmp_path / "out"))) == (1, ["cut.csv"])
        assert "breaks off" in err


def test_a_later_run_never_takes_another_files_name(haartrack, archive, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "clip.csv").write_text("mine")
    for folder in "ab":
        haartrack("track", archive / folder / "clip.mp4", "--out-dir", "out", "--end", "0.01")
    assert sorted(tables_in(tmp_path / "out").values()) == [0, 1, 1]


class CrashingJob:
    def run(self, clip, _):
        if clip.stem == "bad":
            os._exit(1)
        return Outcome(clip, "done")


def test_a_clip_that_crashes_its_worker_fails_alone(tmp_path):
    clips = [Clip(tmp_path / stem, tmp_path, stem) for stem in ("bad", "good")]
    outcomes = {outcome.clip.stem: outcome.status for outcome in on_cores(CrashingJob(), clips, 2)}
    assert outcomes == {"bad": "failed", "good": "done"}


def die_once_in_mid_clip(marker):
    """Runs on a Dask worker: the first worker to reach frame 10 is killed there."""
    write = Outputs.write

    def write_or_die(self, result):
        if result.frame.index == 10 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return write(self, result)

    Outputs.write = write_or_die


def test_a_dask_cluster_finishes_with_a_worker_killed(haartrack, archive, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**settings) as cluster:
        with distributed.Client(cluster) as client:
            client.run(die_once_in_mid_clip, tmp_path / "killed")
        code, _, err = haartrack(
            "track", archive, "--out-dir", "out", "--scheduler", cluster.scheduler_address
        )
    assert (tmp_path / "killed").exists()
    assert code == 0, err
    assert list(tables_in(tmp_path / "out").values()) == [CLIP_FRAMES] * 3
    assert not list((tmp_path / "out").rglob("*.partial"))
