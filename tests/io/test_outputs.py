"""Each output holds what the tracker found."""

import base64
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests.io.support import (
    CLIP_FRAMES,
    difference,
    frames_of,
    landmarks_of,
    needs,
    probe,
    probed_times,
    rows_of,
)
from tracker import Tracker, draw, track_source
from tracker.footage.result import Result
from tracker.model.markup import Contour
from tracker.sinks.outputs import list_outputs
from tracker.sinks.recording import record
from tracker.source import open_source
from tracker.source.demo import demo_frames


@pytest.fixture(scope="module")
def results(clip):
    results = list(track_source(clip, max_faces=1))
    assert [len(result.faces) for result in results] == [1] * CLIP_FRAMES
    return results


@pytest.fixture
def haartrack(haartrack):
    """Holds one face, as `results` does."""
    return lambda *arguments: haartrack(*arguments, "--max-faces", "1")


@pytest.fixture
def album(tmp_path):
    """A face, then nobody."""
    (tmp_path / "album").mkdir()
    cv2.imwrite(str(tmp_path / "album" / '=1+1, "a".png'), next(demo_frames()))
    cv2.imwrite(str(tmp_path / "album" / "wall.png"), np.full((480, 640), 90, np.uint8))
    return tmp_path / "album"


def test_every_table_holds_the_trackers_values(haartrack, clip, results, tmp_path):
    code, out, _ = haartrack("track", clip, "-o", "a.csv", "-o", "a.JSONL", "-o", "a.npz", "-o", "-")
    assert code == 0
    assert out == (tmp_path / "a.JSONL").read_text()
    rows, arrays = rows_of(tmp_path / "a.csv"), np.load(tmp_path / "a.npz")
    assert ",".join(rows[0]).startswith(
        "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz,x_0,x_1,"
    )
    assert [int(row["frame"]) for row in rows] == arrays["frame"].tolist() == list(range(1, CLIP_FRAMES + 1))
    for index, (result, row, line) in enumerate(
        zip(results, rows, map(json.loads, out.splitlines()), strict=True)
    ):
        face, (described,) = result.faces[0], line["faces"]
        for written in (landmarks_of([row])[0], described["landmarks"], arrays["landmarks"][index]):
            np.testing.assert_allclose(written, face.landmarks, atol=0.006)
        for written in (row["timestamp"], line["timestamp"], arrays["timestamp"][index]):
            assert float(written) == pytest.approx(result.timestamp_s, abs=1e-6)
        for written in (row["pose_Rz"], described["pose"]["rz"], arrays["pose"][index, 5]):
            assert float(written) == pytest.approx(face.pose.rz, abs=1e-4)
        for name, value in face.expression._asdict().items():
            assert float(row[name]) == described["expression"][name] == pytest.approx(value, abs=1e-4)
        assert float(row["shape_1"]) == pytest.approx(face.shape_parameters[1], abs=1e-3)
        assert float(row["visible_30"]) == pytest.approx(face.point_confidence[30], abs=0.006)
        assert row["group"] == described["group"] == arrays["group"][index] == face.group


def test_a_frame_with_no_face_has_a_row_and_names_stay_text(haartrack, album, tmp_path):
    assert haartrack("track", album, "-o", "a.csv", "-o", "a.npz")[0] == 0
    found, empty = rows_of(tmp_path / "a.csv")
    assert (found["success"], found["shot"], found["image"]) == ("1", "0", '\'=1+1, "a".png')
    filled = {name: value for name, value in empty.items() if value != "" and name != "shot"}
    assert filled == {
        "frame": "2",
        "timestamp": "0.040000",
        "confidence": "0",
        "success": "0",
        "image": "wall.png",
    }
    arrays = np.load(tmp_path / "a.npz")
    assert (arrays["success"].tolist(), arrays["face_id"].tolist()) == ([True, False], [0, -1])
    assert np.isnan(arrays["landmarks"][1]).all()


def test_the_same_file_gives_the_same_bytes_whatever_else_is_written(haartrack, clip, tmp_path):
    haartrack("track", clip, "-o", "a.csv", "-o", "a.npz")
    haartrack("track", clip, "-o", "b.csv", "-o", "b.npz", "--video", "b.mp4", "--crops", "b")
    for suffix in (".csv", ".npz"):
        assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("options", "step"), [("-vf scale=320:480,setsar=2", 1), ("-vf interlace -flags +ilme+ildct", 2)]
)
def test_a_squeezed_or_interlaced_copy_gives_nearly_the_same_landmarks(convert, results, options, step):
    ours = np.array(
        [result.faces[0].landmarks for result in track_source(convert("a.mp4", options), max_faces=1)]
    )
    original = np.array([result.faces[0].landmarks for result in results[::step]])
    eye_distance = np.linalg.norm(original[0, 36] - original[0, 45])
    assert np.linalg.norm(ours - original, axis=2).mean() < 0.03 * eye_distance


def test_crops_undo_the_motion_and_replace_only_earlier_crops(haartrack, clip, tmp_path):
    crops = tmp_path / "crops"
    haartrack("track", clip, "--crops", crops)
    first, tilted = (cv2.imread(str(crops / f"face_000_frame_{frame:06d}.jpg")) for frame in (1, 24))
    assert first.shape == (224, 224, 3)
    assert difference(first, tilted) < 0.5 * difference(first, np.roll(first, 12, axis=0))
    (crops / "mine.jpg").touch()
    haartrack("track", clip, "--crops", crops, "--end", "0.01")
    assert sorted(path.name for path in crops.glob("[!.]*")) == ["face_000_frame_000001.jpg", "mine.jpg"]


def test_draw_marks_the_contours_on_a_copy(results):
    image, faces = results[0].image, results[0].faces
    before = image.copy()
    changed = (draw(image, faces) != image).any(axis=2)
    assert np.array_equal(image, before)
    assert all(changed[y, x] for x, y in faces[0].landmarks.round().astype(int))
    assert changed.mean() < 0.05
    assert draw(results[0].frame.pixels, faces).shape == image.shape


def loudness_onset_s(path):
    command = ["ffmpeg", "-v", "error", "-i", path, "-ac", "1", "-ar", "8000", "-f", "f32le", "-"]
    return np.argmax(np.abs(np.frombuffer(subprocess.check_output(command), np.float32)) > 0.05) / 8000


@pytest.mark.parametrize(("codec", "start_s"), [("pcm_s16le -ac 6", 0), ("mp2", 0.3)])
def test_the_overlay_keeps_timing_and_sound(haartrack, convert, tmp_path, codec, start_s):
    beep_at_600_ms = "-itsoffset 0.6 -f lavfi -i sine=d=0.3"
    uneven_and_odd = r"-vf select=not(between(n\,12\,16)),scale=321:241,setsar=1 -fps_mode vfr -c:v ffv1"
    source = convert("a.mkv", f"{beep_at_600_ms} {uneven_and_odd} -c:a {codec} -output_ts_offset 7")
    assert haartrack("track", source, "--video", "b.mp4", "--start", start_s)[0] == 0
    overlay, times = tmp_path / "b.mp4", probed_times(source) - start_s
    assert probed_times(overlay) == pytest.approx(times[times > -0.001], abs=0.002)
    assert loudness_onset_s(overlay) == pytest.approx(0.6 - start_s, abs=0.015)
    (stream,) = probe(overlay, "stream=codec_name,pix_fmt,width,height,level")
    assert stream.pop("level") <= 31
    assert stream == {"codec_name": "h264", "pix_fmt": "yuv420p", "width": 322, "height": 242}
    below_the_face = np.s_[170:241, :321]
    assert difference(*(frames_of(path)[-1].image[below_the_face] for path in (overlay, source))) < 6


def test_the_report_is_self_contained_and_names_stay_text(haartrack, clip, tmp_path):
    haartrack("track", shutil.copy(clip, tmp_path / "<b>a&b.mp4"), "--report", "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "<h1>&lt;b&gt;a&amp;b.mp4</h1>" in page
    assert "On screen 1.0 s (100%)" in page
    assert page.count("<figure>") == 3
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    thumbnail = base64.b64decode(re.search(r'base64,([^"]*)', page)[1])
    assert cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_COLOR).std() > 20


@needs("chromium")
def test_a_browser_shows_the_report_and_plays_the_overlay(haartrack, clip, tmp_path):
    haartrack("track", clip, "--report", "a.html", "--video", "a.mp4")
    check = """<video src=a.mp4 preload=auto></video><script>onload = () => {
        const video = document.querySelector("video"), width = s => document.querySelector(s).offsetWidth;
        document.title = JSON.stringify([video.videoWidth, video.duration, document.images[0].naturalWidth,
            width(".bars i") / width(".bars"),
            document.querySelector("figure path").getBBox().width > 900]) }</script>"""
    with (tmp_path / "a.html").open("a") as page:
        page.write(check)
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", *offline]
    shown = subprocess.run(
        [*browser, "--dump-dom", tmp_path / "a.html"], capture_output=True, text=True, timeout=90
    )
    assert json.loads(re.search("<title>(.*)</title>", shown.stdout)[1]) == [640, 1, 128, 1, True]


def test_fit_goes_on_past_a_bad_photo(haartrack, album, tmp_path):
    code, out, err = haartrack("fit", "missing.jpg", album)
    lines = [json.loads(line) for line in out.splitlines()]
    assert code == 1
    assert "haartrack: missing.jpg: No such file" in err
    assert [len(line["faces"]) for line in lines] == [1, 0]
    expected = Tracker().fit(next(demo_frames()))[0].landmarks
    np.testing.assert_allclose(lines[0]["faces"][0]["landmarks"], expected, atol=0.006)
    assert haartrack("fit", album, "--draw", "drawn")[0] == 0
    assert len(list((tmp_path / "drawn").glob("*.overlay.jpg"))) == 2


def test_outputs_follow_a_markup_of_five_points(clip, tmp_path):
    points = np.array([[300, 200], [340, 200], [340, 240], [300, 240], [320, 220]], np.float32)
    model = SimpleNamespace(
        markup=SimpleNamespace(name="square", point_count=5, contours=[Contour((0, 1, 2, 3), True)]),
        shape_model=SimpleNamespace(mean=points / 40, mode_count=1),
        appearance=None,
    )
    measures = {"shape_parameters": [0.5], "point_confidence": np.ones(5), "pose": None, "expression": None}
    measures |= {"speaking": None, "_looks": None}
    square = SimpleNamespace(
        id=0, landmarks=points, confidence=1.0, group="g", person="<i>", **vars(model), **measures
    )
    tables = [tmp_path / name for name in ("a.csv", "a.jsonl", "a.npz")]
    outputs = list_outputs(
        tables, video=tmp_path / "a.mp4", report=tmp_path / "a.html", crops=tmp_path / "crops"
    )
    with open_source(clip, end_s=0.01) as source:
        record(source, (Result(frame, [square]) for frame in source), model, outputs)
    (row,) = rows_of(tables[0])
    assert len(row) == 5 + 10 + 1 + 5 + 3
    assert landmarks_of([row]).tolist() == np.load(tables[2])["landmarks"].tolist() == [points.tolist()]
    assert "pose" not in json.loads(tables[1].read_text())["faces"][0]
    page = (tmp_path / "a.html").read_text()
    assert (page.count("<figure>"), page.count("&lt;i&gt;")) == (1, 2)
    blue, green, red = frames_of(tmp_path / "a.mp4")[0].image[220, 320]  # the point on no contour is a dot
    assert green > blue > red
