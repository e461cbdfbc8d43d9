import json
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path, PureWindowsPath

import cv2
import pytest

from tests.io.support import CLIP_FRAMES, COMMAND, frames_in, frames_of, rows_of, running, wait_until
from tracker.archive.clip import Clip
from tracker.archive.job import Job, Outcome
from tracker.archive.names import name_clips
from tracker.archive.search import common_folders, search
from tracker.archive.workers import on_cores
from tracker.files.atomic import Staged
from tracker.sinks.outputs import Outputs


@pytest.fixture
def track(haartrack, monkeypatch):
    """Runs an archive in this process, which saves starting workers. Returns the tally and stderr."""
    monkeypatch.setattr("tracker.cli.archive.on_cores", lambda job, clips, _: (job.run(c, 1) for c in clips))

    def run(*arguments, code=0):
        exit_code, _, err = haartrack("track", "--end", "0.05", *arguments)
        assert exit_code == code, err
        return err.rpartition(" s: ")[2].partition(";")[0], err

    return run


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and ".haartrack" not in path.parts
    }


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


def test_a_rerun_skips_only_what_is_unchanged(track, archive):
    def rerun(*options):
        # The results lie among the clips, and must not be taken for more of them.
        return track(archive, "--out-dir", archive, "--format", "csv,mp4,crops", *options)[0]

    assert rerun() == "3 done"
    assert rerun() == "3 skipped"
    os.utime(archive / "a" / "clip.mp4", (0, 0))
    (archive / "b" / "clip.csv").unlink()
    assert rerun() == "2 done, 1 skipped"
    assert rerun("--no-smooth") == "3 done"


def test_a_rerun_keeps_what_the_user_wrote(track, clip, tmp_path):
    arguments = [clip, "--out-dir", "out", "--format", "csv,crops"]
    track(*arguments)
    table, crop = tmp_path / "out/clip.csv", tmp_path / "out/clip.crops/face_000_frame_000001.jpg"
    original = table.read_bytes()
    table.write_bytes(original.replace(b"frame", b"FRAME"))
    crop.write_text("retouched")
    (tmp_path / "out/clip.html").write_text("mine")
    before = files_in(tmp_path / "out")
    tally, err = track(*arguments, "--format", "html")
    after = files_in(tmp_path / "out")
    assert tally == "1 done" and "clip.new.html" in err
    assert before.items() < after.items() and after["clip.new.csv"] == original
    assert "clip.crops/new/face_000_frame_000001.jpg" in after
    assert track(*arguments, "--format", "html")[0] == "1 skipped"
    assert track(*arguments, "--no-smooth")[0] == "1 done"
    assert before.items() < files_in(tmp_path / "out").items()
    assert files_in(tmp_path / "out").keys() == after.keys()
    table.unlink()
    assert track(*arguments, "--no-smooth")[0] == "1 done" and table.exists()


def test_a_format_made_with_other_options_is_not_taken_for_finished(track, clip):
    track(clip, "--out-dir", "out")
    track(clip, "--out-dir", "out", "--format", "npz", "--mirror")
    assert track(clip, "--out-dir", "out", "--mirror")[0] == "1 done"
    assert track(clip, "--out-dir", "out", "--format", "npz,csv", "--mirror")[0] == "1 skipped"


def test_a_damaged_clip_is_reported_each_time_but_tracked_once(track, clip, tmp_path):
    (tmp_path / "in/frames").mkdir(parents=True)
    (tmp_path / "in/cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 4 // 5])
    cv2.imwrite("in/frames/1.png", frames_of(clip, end_s=0.01)[0].image)
    (tmp_path / "in/frames/2.png").write_text("not an image")
    times = []
    for options in ([], [], ["--no-smooth"]):
        tally, err = track("in", "--out-dir", "out", "--end", "9", *options, code=1)
        assert (tally, set(files_in(tmp_path / "out"))) == ("2 incomplete", {"cut.csv", "frames.csv"})
        assert "breaks off" in err and "1 damaged" in err
        times.append((tmp_path / "out/frames.csv").stat().st_mtime_ns)
    assert times[0] == times[1] != times[2]


def test_a_clip_that_was_cut_short_since_does_not_replace_its_whole_results(track, clip, tmp_path):
    shutil.copy(clip, "a.mp4")
    track("a.mp4", "--out-dir", "out", "--end", "9")
    os.truncate("a.mp4", clip.stat().st_size * 4 // 5)
    track("a.mp4", "--out-dir", "out", "--end", "9", code=1)
    tables = tables_in(tmp_path / "out")
    assert tables["a.csv"] == CLIP_FRAMES > tables["a.incomplete.csv"]


def test_a_later_run_never_takes_another_files_name(track, archive, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "clip.csv").write_text("mine")
    for folder in "ab":
        track(archive / folder / "clip.mp4", "--out-dir", "out", "--end", "0.01")
    assert sorted(tables_in(tmp_path / "out").values()) == [0, 1, 1]


def copy_with_new_times(source, target):
    shutil.copytree(source, target, copy_function=shutil.copy)


@pytest.mark.parametrize(
    ("move", "moved", "clips", "results"),
    [
        (shutil.move, "old", "new/in", "new/out"),
        (copy_with_new_times, "old", "new/in", "new/out"),
        (shutil.move, "old/in", "new", "old/out"),
        (shutil.move, "old/out", "old/in", "new"),
    ],
)
def test_moved_clips_and_results_keep_their_names(track, archive, tmp_path, move, moved, clips, results):
    shutil.copytree(archive, "old/in")
    track("old/in", "--out-dir", "old/out")
    names = files_in(tmp_path / "old/out").keys()
    move(moved, "new")
    assert track(clips, "--out-dir", results)[0] == "3 skipped"
    assert track(clips, "--out-dir", results, "--end", "0.01")[0] == "3 done"
    assert files_in(tmp_path / results).keys() == names


def test_another_clip_at_a_moved_clips_old_path_gets_its_own_results(track, clip, tmp_path):
    Path("old").mkdir()
    shutil.copy(clip, "old/a.mp4")
    track("old/a.mp4", "--out-dir", "old/out")
    Path("old").rename("new")
    Path("old").mkdir()
    Path("old/a.mp4").write_bytes(clip.read_bytes() + bytes(8))
    track("old/a.mp4", "--out-dir", "new/out", "--end", "0.01")
    assert track("new/a.mp4", "--out-dir", "new/out")[0] == "1 skipped"
    assert sorted(tables_in(tmp_path / "new/out").values()) == [1, 2]


def test_records_of_the_first_release_count_after_a_move(track, clip, tmp_path):
    """The record has the fields that 0.1.0 writes. One table has been edited since, and kept its size."""
    (tmp_path / "out/.haartrack").mkdir(parents=True)
    for stem in "ab":
        status = Path(shutil.copy(clip, f"{stem}.mp4")).stat()
        for name in (f"{stem}.csv", f"{stem}.overlay.mp4"):
            (tmp_path / "out" / name).write_text("0.1.0")
        record = {
            "clip": f"/where/it/was/{stem}.mp4",
            "stem": stem,
            "recipe": "db350cb5",
            "input": [status.st_size, status.st_mtime_ns],
            "written": {"csv": [f"{stem}.csv", 5], "mp4": [f"{stem}.overlay.mp4", 5]},
            "counts": [4, 4, 1],
            "broke": None,
        }
        (tmp_path / f"out/.haartrack/{stem * 20}.json").write_text(json.dumps(record))
    os.utime("out/b.csv", (time.time() + 9,) * 2)
    assert track(".", "--out-dir", "out")[0] == "2 done"
    assert tables_in(tmp_path / "out") == {"a.csv": 2, "b.csv": 0, "b.new.csv": 2}


def test_the_search_follows_links_and_leaves_out_only_results(haartrack, clip, tmp_path):
    for name in ("in/a.gif", "in/poster.jpg", "in/frames/1.png", "in/.hidden/b.mp4", "elsewhere/c.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for link, target in (("linked", "elsewhere"), ("frames/loop", "in"), ("up", ".")):
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    haartrack("track", clip, "--end", "0.01", "--video", "in/drawn.mkv", "--crops", "in/faces")
    found = search([Path("in")])
    assert sorted(found.clips.values()) == ["a", "frames", "linked/c"]
    passed_over = sorted(path.name for paths in found.passed_over.values() for path in paths)
    assert passed_over == ["drawn.mkv", "faces", "poster.jpg"]
    (tmp_path / "out/.haartrack").mkdir(parents=True)
    assert list(search([Path("in/a.gif"), Path("in/drawn.mkv"), Path("out")]).clips.values()) == ["in/a"]


def test_clips_on_two_drives_have_a_root_each():
    folders = map(PureWindowsPath, ("C:/clips/a/x", "D:/news/b", "C:/clips/b"))
    assert set(common_folders(list(folders)).values()) == set(map(PureWindowsPath, ("C:/clips", "D:/news/b")))


def test_a_name_that_the_terminal_cannot_show_is_escaped(track, clip, monkeypatch):
    shutil.copy(clip, "日本.mp4")
    with Path("stdout.txt").open("w", encoding="cp1252") as stdout, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", stdout)
        assert track("日本.mp4", "--out-dir", "out")[0] == "1 done"
    assert r"\u65e5\u672c" in Path("stdout.txt").read_text("cp1252")


def test_two_runs_at_once_give_no_name_twice(tmp_path):
    def name(run):
        (tmp_path / run).mkdir()
        for n in range(20):
            (tmp_path / f"{run}/{n}.mp4").touch()
        return name_clips({tmp_path / f"{run}/{n}.mp4": str(n) for n in range(20)}, tmp_path / "out")

    with ThreadPoolExecutor(2) as pool:
        assert len({clip.stem for clips in pool.map(name, "ab") for clip in clips}) == 40


def test_a_second_run_waits_for_a_clip_and_leaves_its_partial_files(clip, tmp_path):
    (named,) = name_clips({clip: "a"}, tmp_path)
    job = Job.of(["csv"], {"end_s": 0.01}, {"model": None, "cascade": None, "persons": ()}, None)
    with ThreadPoolExecutor(1) as pool:
        with named.locked(), Staged(tmp_path / "a.csv") as first:
            second = pool.submit(job.run, named, 1)
            assert not wait([second], 0.3).done and first.partial.exists()
        assert second.result().status == "done"


class CrashingJob:
    def run(self, clip, _):
        if clip.stem == "bad":
            Staged(clip.output("csv").path)
            os._exit(1)
        return Outcome(clip, "done")


def test_a_clip_that_crashes_the_only_worker_fails_alone(tmp_path):
    clips = [Clip(tmp_path / stem, tmp_path, stem, stem) for stem in ("bad", "good")]
    outcomes = {outcome.clip.stem: outcome.status for outcome in on_cores(CrashingJob(), clips, 1)}
    assert (outcomes, files_in(tmp_path)) == ({"bad": "failed", "good": "done"}, {})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_archive_leaves_no_worker_and_no_partial_file(convert, tmp_path, number):
    clips = [convert(name, "-c copy", before="-stream_loop 999") for name in ("a.mp4", "b.mp4")]
    arguments = ["track", *clips, "--out-dir", tmp_path / "out", "--jobs", "2", "--format", "csv,crops"]
    with running(*COMMAND, *arguments, start_new_session=True) as process:
        wait_until(lambda: len(list(tmp_path.glob("out/*.csv.*.partial"))) == 2)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        err = process.communicate(timeout=20)[1]  # ends when the workers too have closed stderr
    assert "Traceback" not in err and process.returncode in (128 + number, -number)
    assert not files_in(tmp_path / "out") and not list(tmp_path.rglob("*.partial"))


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
            "track",
            archive,
            "--out-dir",
            "out",
            "--format",
            "csv,tracks",
            "--scheduler",
            cluster.scheduler_address,
        )
    assert (tmp_path / "killed").exists()
    assert code == 0, err
    assert [row["person_id"] for row in rows_of(tmp_path / "out" / "tracks.csv")] == ["0"] * 3
    (tmp_path / "out" / "tracks.csv").unlink()
    assert list(tables_in(tmp_path / "out").values()) == [CLIP_FRAMES] * 3
    assert not list((tmp_path / "out").rglob("*.partial"))
