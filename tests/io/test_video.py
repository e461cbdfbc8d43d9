"""Awkward files give the frames and times that a player shows."""

import cv2
import numpy as np
import pytest

from tests.io.support import CLIP_FRAMES, difference, frames_of, probed_times
from tracker.errors import HaartrackError
from tracker.source import SourceBroke, open_source
from tracker.source.ffmpeg import av
from tracker.source.video import Video

UNEVEN = r"-vf select=not(eq(mod(n\,4)\,1))*not(between(n\,10\,14)) -fps_mode vfr"
SMALL = "-s 160x120"


@pytest.fixture(scope="module")
def original(clip):
    return frames_of(clip)


def assert_looks_like(frame, original):
    assert difference(frame.image, original.image) < 4
    assert frame.pixels.shape == original.pixels.shape
    assert np.corrcoef(frame.pixels.ravel(), original.pixels.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ten bits.mkv", "-pix_fmt yuv420p10le"),
        ("лицо 顔: 100%d.mp4", "-c copy"),
        ("broadcast.ts", "-c copy"),
        ("raw.264", ""),
        ("narrow.mp4", "-vf scale=320:480,setsar=2"),
        ("flat.mp4", "-vf scale=640:240,setsar=1/2"),
        ("rgb.avi", "-c:v rawvideo -pix_fmt bgr24"),
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
    ],
)
def test_a_copy_shows_the_original(convert, original, name, options):
    frames = frames_of(convert(name, options))
    assert [frame.index for frame in frames] == list(range(CLIP_FRAMES))
    assert [frame.timestamp_s for frame in frames] == pytest.approx(np.arange(CLIP_FRAMES) / 30, abs=0.002)
    assert_looks_like(frames[20], original[20])


@pytest.mark.parametrize("turn", [(90,), (180,), (270,), (0, True), (90, False, True)])
def test_display_matrix_is_applied_as_ffmpeg_applies_it(convert, original, tmp_path, turn):
    tagged = tmp_path / "tagged.mp4"
    with av.open(tagged, "w") as container:
        stream = container.add_stream("libx264", 30, width=640, height=480)
        stream.set_display_rotation(*turn)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(original[0].image, "bgr24")) + stream.encode())
    shown = frames_of(convert("shown.mp4", "-crf 10", source=tagged))[0]
    assert_looks_like(frames_of(tagged)[0], shown)
    assert difference(frames_of(tagged, mirror=True)[0].image, cv2.flip(shown.image, 1)) < 4


def test_grey_video_of_odd_size(convert, original):
    frame = frames_of(convert("grey.mkv", "-vf format=gray,crop=333:251:0:0 -c:v ffv1 -frames:v 1"))[0]
    expected = cv2.cvtColor(original[0].image, cv2.COLOR_BGR2GRAY)[:251, :333]
    assert difference(frame.pixels, expected) < 2
    assert frame.image.shape == (251, 333, 3)


def test_interlaced_video_shows_each_first_field_without_combs(convert, original):
    frames = frames_of(
        convert("fields.ts", "-vf interlace=lowpass=0 -flags +ilme+ildct -c:v mpeg2video -q:v 2")
    )
    assert [frame.timestamp_s for frame in frames] == pytest.approx(
        np.arange(CLIP_FRAMES // 2) / 15, abs=0.002
    )
    woven = original[8].image.copy()
    woven[1::2] = original[9].image[1::2]
    assert difference(frames[4].image, original[8].image) < 0.6 * difference(woven, original[8].image)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("uneven.mp4", f"{UNEVEN} -preset veryfast"),
        ("browser.webm", f"{UNEVEN} -c:v libvpx -deadline realtime -live 1"),
        ("late.ts", f"{UNEVEN} -output_ts_offset 500"),
        ("b-frames.avi", "-c:v libx264 -preset veryfast -bf 3"),
        ("xvid.avi", "-c:v mpeg4 -bf 2"),
        ("dvd.mpg", "-c:v mpeg2video -bf 2"),
    ],
)
def test_times_are_ffprobes(convert, name, options):
    path = convert(name, f"{SMALL} {options}")
    times, expected = np.array([frame.timestamp_s for frame in frames_of(path)]), probed_times(path)
    known = np.isfinite(expected)
    assert known.sum() > 15
    assert times[known] == pytest.approx(expected[known], abs=0.002)
    assert (np.diff(times) > 0).all()


@pytest.mark.parametrize(
    ("name", "options", "skips"),
    [
        ("closed.mp4", "-preset veryfast -g 6", True),
        ("open.mkv", f"{UNEVEN} -preset veryfast -g 6 -x264-params open-gop=1", True),
        ("open.ts", "-c:v mpeg2video -bf 2 -g 6", True),
        ("xvid.avi", "-c:v mpeg4 -bf 2 -g 6", False),
    ],
)
def test_a_part_equals_that_part_of_the_whole(convert, monkeypatch, name, options, skips):
    path = convert(name, f"{SMALL} {options}")
    expected = [frame for frame in frames_of(path) if 0.75 <= frame.timestamp_s < 0.9]
    decoded, decode = [], Video._decode
    monkeypatch.setattr(Video, "_decode", lambda self, packet: decoded.append(1) or decode(self, packet))
    part = frames_of(path, start_s=0.75, end_s=0.9, threads=1)
    assert [(f.index, f.timestamp_s) for f in part] == [(f.index, f.timestamp_s) for f in expected]
    assert all(
        np.array_equal(ours.pixels, theirs.pixels) for ours, theirs in zip(part, expected, strict=True)
    )
    assert (len(decoded) < part[-1].index) == skips


def test_a_size_change_keeps_the_first_size(convert, original, tmp_path):
    parts = convert("a.ts", "-frames:v 5"), convert("b.ts", "-s 320x240 -output_ts_offset 0.2")
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = frames_of(tmp_path / "joined.ts")
    assert len(frames) == len(probed_times(tmp_path / "joined.ts")) > CLIP_FRAMES
    assert frames[-1].pixels.shape == original[-1].pixels.shape
    assert difference(*(cv2.blur(frame.image, (5, 5)) for frame in (frames[-1], original[-1]))) < 4


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-movflags faststart"),
        ("a.mkv", ""),
        ("a.avi", "-c:v mpeg4"),
        ("a.flv", "-c:v flv"),
        ("a.ts", ""),
        ("a.mpg", "-c:v mpeg2video"),
    ],
)
def test_a_truncated_file_gives_its_frames_then_says_where_it_ends(convert, name, options):
    path = convert(name, f"{SMALL} -g 1 {options}")
    assert len(frames_of(path)) == CLIP_FRAMES
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
    frames = []
    with open_source(path) as source, pytest.raises(SourceBroke) as broke:
        frames.extend(source)
    assert 10 < len(frames) < 25
    assert f"after frame {len(frames)}, at {frames[-1].timestamp_s:.2f} s" in str(broke.value)


def test_damage_in_the_middle_is_counted_and_passed_over(convert):
    path = convert("a.mp4", "-g 5 -movflags faststart")
    data = bytearray(path.read_bytes())
    middle = len(data) // 2
    data[middle : middle + len(data) // 10] = bytes(len(data) // 10)
    path.write_bytes(data)
    with open_source(path) as source:
        assert list(source)[-1].timestamp_s == pytest.approx((CLIP_FRAMES - 1) / 30)
    assert source.damaged


def test_files_that_are_not_video_are_named_with_the_cause(convert, clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("These are words, which FFmpeg would gladly draw.\n" * 200)
    (tmp_path / "noise.mp4").write_bytes(np.random.default_rng(0).bytes(20_000))
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(1000))
    convert(
        "song.mp3",
        f"-i {clip} -map 0 -map 1 -t 1 -c:v mjpeg -frames:v 1",
        source="sine=d=1",
        before="-f lavfi",
    )
    causes = {
        "missing.mp4": "No such file",
        "empty.mp4": "empty",
        "notes.txt": "not a video",
        "noise.mp4": "not a video",
        "huge.y4m": "over the limit",
        "song.mp3": "audio only",
    }
    for name, cause in causes.items():
        with pytest.raises(HaartrackError, match=f"{name}: .*{cause}"):
            frames_of(tmp_path / name)


def test_a_start_past_the_end_is_an_error(clip):
    with pytest.raises(HaartrackError, match="no frames from 5 s on"):
        frames_of(clip, start_s=5)


def test_real_clips_have_ffprobes_times_and_are_whole(real_data, convert):
    for name in (
        "derived_streamed_vfr_webcam.webm",
        "phone_rotation_selfie.mov",
        "webcam_changing_light.wmv",
    ):
        path = real_data / "clips" / "hard" / name
        assert [frame.timestamp_s for frame in frames_of(path)] == pytest.approx(
            probed_times(path), abs=0.002
        )


@pytest.mark.parametrize(
    ("options", "bytes_a_pixel"),
    [("-pix_fmt yuv420p", 1.5), ("-pix_fmt yuv444p", 3), ("-pix_fmt yuv420p10le", 3 + 1)],
)
def test_a_frame_knows_the_memory_that_holding_it_takes(convert, options, bytes_a_pixel):
    """Backward following keeps to its budget by this."""
    frame = frames_of(convert("a.mkv", options), end_s=0.01)[0]
    assert frame.nbytes == bytes_a_pixel * frame.pixels.size
