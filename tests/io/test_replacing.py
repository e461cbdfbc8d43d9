"""What a run may replace."""

import shutil
import stat
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.io.support import frames_in, rows_of
from tracker.files.atomic import Staged
from tracker.files.ledger import Ledger
from tracker.source.demo import demo_frames

BRIEFLY = "--end", "0.05"


def contents(folder, pattern="*.jpg"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(pattern)}


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, step in (("a", 1), ("b", -1)):
        cv2.imwrite(str(tmp_path / "photos" / f"{name}.png"), next(demo_frames())[::2, :: 2 * step])
    return tmp_path / "photos"


def test_another_sources_crops_go_beside_those_in_the_folder(haartrack, clip):
    haartrack("track", clip, "--crops", "c", *BRIEFLY)
    first, other = contents("c"), shutil.copy(clip, "other.mp4")
    for end, count in (("0.1", 3), ("0.01", 1)):
        code, _, err = haartrack("track", other, "--crops", "c", "--mirror", "--end", end)
        assert (code, contents("c"), len(contents("c/other"))) == (0, first, count)
        assert "the new result is in c/other" in err


def test_another_recording_under_the_same_name_is_another_source(haartrack, clip):
    haartrack("track", shutil.copy(clip, "00001.mp4"), "--crops", "c", *BRIEFLY)
    first = contents("c")
    Path("00001.mp4").write_bytes(clip.read_bytes() + bytes(8))
    haartrack("track", "00001.mp4", "--crops", "c", "--mirror", *BRIEFLY)
    assert contents("c") == first != contents("c/00001") != {}


def test_drawings_replace_only_unchanged_drawings_of_the_same_photos(haartrack, photos):
    Path("photos/d").mkdir()
    Path("photos/d/2024_party.overlay.jpg").write_text("mine")
    haartrack("fit", "photos", "--crops", "photos/d")
    crops = contents("photos/d")
    for _ in range(2):  # nor are the results taken for more photos
        assert "in 2 images; wrote photos/d\n" in haartrack("fit", "photos", "--draw", "photos/d")[2]
    Path("photos/d/0001_a.overlay.jpg").write_text("retouched")
    Path("photos/a.png").unlink()
    haartrack("fit", "photos", "--draw", "photos/d")
    assert contents("photos/d").keys() - crops.keys() == {"0001_a.overlay.jpg", "0001_b.overlay.jpg"}
    assert crops.items() < contents("photos/d").items()


def test_a_longer_list_of_photos_renews_the_drawings(haartrack, photos):
    haartrack("fit", "photos/b.png", "--draw", "d")
    haartrack("fit", "photos/a.png", "photos/b.png", "--draw", "d")
    assert contents("d", "**/*.jpg").keys() == {"0001_a.overlay.jpg", "0002_b.overlay.jpg"}


def test_a_commit_that_is_cut_short_loses_nothing_and_is_mended_by_the_next(tmp_path, monkeypatch):
    def commit(text, names):
        with Staged(tmp_path / "c", folder=True) as staged:
            for name in names:
                (staged.partial / name).write_text(text)
            return Ledger(tmp_path, "tag").commit(staged, "crops")

    def fail_at_the_second(path, target, moved=[], replace=Path.replace):  # noqa: B006
        if Path(target).parent.name == "c" and (moved.append(path) or len(moved) == 2):
            raise KeyboardInterrupt
        return replace(path, target)

    commit("old", "abc")
    monkeypatch.setattr(Path, "replace", fail_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        commit("new", "ab")
    assert sorted(contents(tmp_path / "c", "*").values()) == [b"new", b"old", b"old"]
    assert commit("newer", "ab") == tmp_path / "c"
    assert contents(tmp_path / "c", "*") == {"a": b"newer", "b": b"newer"}


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv"])
def test_only_our_own_video_is_replaced(haartrack, clip, name):
    shutil.copy(clip, name)
    code, _, err = haartrack("track", "--video", name, clip)
    assert (code, Path(name).read_bytes(), len(err.splitlines())) == (1, clip.read_bytes(), 1)
    Path(name).unlink()
    for _ in range(2):
        assert haartrack("track", clip, "--video", name, "--end", "0.01")[2].endswith(f"wrote {name}\n")


def test_the_demo_keeps_the_users_files(haartrack, monkeypatch):
    monkeypatch.setattr("tracker.source.demo.DEMO_RATE", 1)
    for name in ("demo.mp4", "faces.csv"):
        Path(name).write_text("mine")
    for _ in range(2):
        assert haartrack("demo", "--out-dir", ".", "--no-show")[0] == 0
    files = contents(".", "[!.]*")
    assert (files.pop("demo.mp4"), files.pop("faces.csv")) == (b"mine", b"mine")
    assert files.keys() == {"demo.new.mp4", "faces.new.csv", "overlay.mp4", "report.html"}


def test_unreadable_images_make_a_run_incomplete(haartrack, photos):
    haartrack("track", photos, "-o", "a.csv")
    (photos / "a.png").write_text("not an image")
    assert haartrack("track", photos, "-o", "a.csv")[0] == 3
    assert (frames_in(Path("a.csv")), frames_in(Path("a.incomplete.csv"))) == (2, 1)


def test_a_failed_rename_costs_no_output(haartrack, clip, monkeypatch):
    monkeypatch.setattr("tracker.cli.run._Progress.write", lambda *_: Path("b.csv").mkdir(exist_ok=True))
    code, _, err = haartrack("track", clip, "-o", "a.csv", "-o", "b.csv", "-o", "c.csv", *BRIEFLY)
    (kept,) = Path.cwd().glob("b.csv.*.partial")
    assert (code, len(err.splitlines())) == (1, 1)
    assert f"kept as {kept}; wrote a.csv, c.csv" in err
    assert [frames_in(path) for path in (Path("a.csv"), kept, Path("c.csv"))] == [2, 2, 2]


def test_a_private_file_stays_private(haartrack, clip, monkeypatch):
    arguments = "track", clip, "-o", "a.csv", "--crops", "c", *BRIEFLY
    haartrack(*arguments)
    files, seen = [Path("a.csv"), *Path("c").glob("*.jpg")], []
    for path in files:
        path.chmod(0o600)
    partial_modes = lambda *_: seen.extend(p.stat().st_mode for p in Path().glob("*.partial"))  # noqa: E731
    monkeypatch.setattr("tracker.cli.run._Progress.write", partial_modes)
    haartrack(*arguments)
    assert seen and {stat.S_IMODE(mode) for mode in (*seen, *(p.stat().st_mode for p in files))} == {0o600}


def test_a_photo_gets_all_its_faces_and_a_limit_that_is_reached_is_named(haartrack):
    face = cv2.resize(next(demo_frames())[40:400, 140:500], (180, 180), interpolation=cv2.INTER_AREA)
    cv2.imwrite("crowd.png", np.tile(face, (3, 4, 1)))
    assert "limit" not in haartrack("fit", "crowd.png", "-o", "a.csv")[2]
    assert len(rows_of(Path("a.csv"))) == 12
    for command in ("fit", "track"):
        assert "--max-faces 3 was reached" in haartrack(command, "crowd.png", "--max-faces", "3")[2]
