"""--tracks, --clips, and an archive's index, on a programme of photos."""

import re
import shutil
import subprocess

import av
import cv2
import numpy as np
import pytest

from tests.core.support import COLLINS, HOPPER, scene
from tests.io.support import frames_of, needs, paced_stream, rows_of
from tracker import Tracker, list_tracks
from tracker.footage.glances import Glances
from tracker.sinks.video.encoder import H264Writer
from tracker.source import Frame

RATE, SHOT = 25, 15


def video_of(path, frames):
    path.parent.mkdir(exist_ok=True)
    writer = H264Writer(path, ".mp4", RATE, marked=False)
    for index, frame in enumerate(frames):
        writer.write(frame, index / RATE)
    writer.finish()
    return path


def shot(*places, backdrop=90):
    return [scene(*places, backdrop=backdrop)[0]] * SHOT


@pytest.fixture(scope="module")
def programme(tmp_path_factory):
    """Hopper; Collins; Hopper in another framing."""
    shots = (
        shot((150, 180, 110))
        + shot((470, 170, 110, COLLINS), backdrop=220)
        + shot((200, 200, 80), backdrop=10)
    )
    return video_of(tmp_path_factory.mktemp("news") / "=news.mp4", shots)


def test_each_track_has_a_row_and_a_returning_person_keeps_their_number(haartrack, programme, tmp_path):
    shutil.copy(programme, tmp_path)
    assert haartrack("track", programme.name, "--tracks", "t.csv", "--report", "t.html")[0] == 0
    rows, records = rows_of(tmp_path / "t.csv"), list_tracks(programme.name)
    assert list(rows[0]) == list(records[0]._fields) and rows[0]["source"] == "'=news.mp4"
    assert [[float(row[name]) for name in list(row)[5:]] for row in rows] == [[*each[5:]] for each in records]
    assert [each[1:5] for each in records] == [(0, 0, 0, None), (1, 1, 1, None), (2, 2, 0, None)]
    np.testing.assert_allclose(
        [each[5:8] for each in records], [(n * 0.6, n * 0.6 + 0.6, 0.6) for n in range(3)]
    )
    (truth,) = scene((150, 180, 110))[1]
    np.testing.assert_allclose(records[0][8:12], [*truth.min(axis=0), *np.ptp(truth, axis=0)], atol=8)
    assert all(each.still and each.speaking_seconds == 0 for each in records)
    page = (tmp_path / "t.html").read_text()
    assert (page.count("class=row"), page.count('title="On screen')) == (2, 3)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["=news.mp4", "t.csv", "t.html"]


def test_a_photo_is_still_however_it_is_moved_and_a_face_that_blinks_is_not():
    def still(blinks):
        glances, rng = Glances(0, ()), np.random.default_rng(0)
        for step in range(5):
            frame, (points,) = scene((250 + 20 * step, 180, 90 + 6 * step, HOPPER))
            if blinks and step % 2:
                for eye in points[36:48].reshape(2, 6, 2).mean(axis=1).astype(int).tolist():
                    cv2.circle(frame, eye, 7, frame[eye[1] + 16, eye[0]].tolist(), -1)
            frame = np.uint8((frame * (1 - step / 20) + rng.normal(0, 2, frame.shape)).clip(0, 255))
            glances.take(Frame(step, step, frame), Tracker().fit(frame)[0])
        return glances.still

    assert still(False) and not still(True)


def test_a_live_stream_gets_scores_tracks_and_clips(haartrack, tmp_path):
    with paced_stream(100) as url:
        outputs = ["--speaking", "-o", "a.csv", "--tracks", "t.csv", "--clips", "clips"]
        assert haartrack("track", f"{url}?key=secret", "--end", 1, *outputs)[0] == 0
    (track,), rows = rows_of(tmp_path / "t.csv"), rows_of(tmp_path / "a.csv")
    assert "secret" not in track["source"] and float(track["speaking_seconds"]) == 0
    assert 0 <= float(rows[-1]["speaking"]) < 0.5 and frames_of(tmp_path / "clips" / "face_000.mp4")


def sound_onset_s(path):
    with av.open(path) as container:
        for block in container.decode(audio=0):
            if len(loud := np.flatnonzero(np.abs(block.to_ndarray()[0]) > 0.1)):
                return block.time + loud[0] / block.sample_rate


@needs("ffmpeg")
@pytest.mark.parametrize("container", ["mp4", "ts"])
def test_a_clip_is_steady_bridges_a_gap_and_has_its_sound_in_step(haartrack, tmp_path, container):
    frames = []
    for index in range(75):  # a face comes at frame 8, is hidden for a while, and a lamp lights at frame 65
        x = 150 + 3 * index
        frame = scene((x, 180, 100), (570, 90, 60, COLLINS))[0]  # she stays, so the shot goes on
        if index < 8 or 45 <= index < 53:
            frame[120:245, x - 60 : x + 60] = 140
        frames.append(cv2.circle(frame, (x + 85, 255), 14, (255 * (index >= 65),) * 3, -1))
    beep = ["-f", "lavfi", "-i", "aevalsrc='gte(t,2.6)*sin(4000*t)/2':d=3"]
    inputs = ["-i", video_of(tmp_path / "mute.mp4", frames), *beep]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "copy", f"a.{container}"], check=True)
    assert haartrack("track", f"a.{container}", "--start", 0.2, "--clips", "clips")[0] == 0
    (_, row), cut = rows_of(tmp_path / "clips" / "tracks.csv"), frames_of(tmp_path / "clips" / "face_001.mp4")
    assert len(cut) == round((float(row["end"]) - float(row["start"])) * RATE) >= 60
    assert float(row["seconds"]) < len(cut) / RATE - 0.2
    lit_s = next(frame.timestamp_s for frame in cut if (frame.pixels[170:, 170:] > 225).sum() > 100)
    assert lit_s == pytest.approx(2.6 - float(row["start"]), abs=0.001)
    assert sound_onset_s(tmp_path / "clips" / "face_001.mp4") == pytest.approx(lit_s, abs=0.015)
    for frame in (cut[2], cut[-9], cut[-1]):
        assert Tracker().fit(frame.image)[0].landmarks.mean(axis=0) == pytest.approx(111.5, abs=12)


def test_a_rerun_of_clips_spares_an_edited_video(haartrack, programme, tmp_path, monkeypatch):
    haartrack("track", programme, "--clips", "clips")
    assert sorted(path.name for path in (tmp_path / "clips").glob("*.mp4")) == [
        f"face_00{n}.mp4" for n in range(3)
    ]
    (tmp_path / "clips" / "face_001.mp4").write_text("mine")
    assert "not this run's to replace" in haartrack("track", programme, "--clips", "clips")[2]
    assert (tmp_path / "clips" / "face_001.mp4").read_text() == "mine"
    monkeypatch.setattr("tracker.sinks.video.face_clips.MOST_AT_ONCE", 1)
    two = video_of(tmp_path / "two.mp4", shot((150, 180, 110), (470, 170, 90, COLLINS)))
    assert "some are missing" in haartrack("track", two, "--clips", "few")[2]
    assert len(list((tmp_path / "few").glob("*.mp4"))) == 1


def test_an_archives_index_joins_old_clips_with_new_and_costs_nothing_of_the_users(
    haartrack, programme, tmp_path
):
    def run(*sources):
        code, out, err = haartrack(
            "track", *sources, "--out-dir", "out", "--format", "tracks,html", "--jobs", 1
        )
        assert code == 0
        return out, err

    out = tmp_path / "out"
    run(shutil.copy(programme, tmp_path / "index.mp4"))
    (out / "tracks.csv").write_text("mine")
    assert "tracks.new.csv" in run(video_of(tmp_path / "<b> #2.mp4", shot((300, 170, 100, COLLINS))))[1]
    assert (out / "tracks.csv").read_text() == "mine"
    rows = rows_of(out / "tracks.new.csv")
    assert [(row["source"][-6:], row["person_id"]) for row in rows] == [
        ("#2.mp4", "0"), ("ex.mp4", "1"), ("ex.mp4", "0"), ("ex.mp4", "1"),
    ]  # fmt: skip
    page = (out / "index.html").read_text()
    assert "clips: 2 · tracks: 4 · people: 2" in page and "<b>" not in page
    assert {re.sub("-[0-9a-f]{8}", "", link) for link in re.findall('href="([^"]*)', page)} == {
        "index.html", "%3Cb%3E%20%232.html",
    }  # fmt: skip
    assert run("index.mp4", "<b> #2.mp4")[0].count("skipped") == 2
    assert (out / "index.html").read_text() == page
    (out / "<b> #2.tracks").write_text("damaged")
    assert "Left out of the index" in run("index.mp4")[1]
