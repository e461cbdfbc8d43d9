"""Joins, tracks, aspects and colours come out as in a player, and frames can go to other processes."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from operator import attrgetter
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.io.support import CLIP_FRAMES, difference, frames_of, probe, probed_times
from tracker.errors import HaartrackError
from tracker.source import open_source
from tracker.source.ffmpeg import av

SMALL = "-s 160x120"
BEEP = "-f lavfi -i sine=440:d=0.2,adelay=500,apad=whole_dur=1"  # from 0.5 to 0.7 s


def joined(*parts):
    path = parts[0].with_stem("joined")
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def beeps(path):
    """When each begins, in seconds."""
    with av.open(path) as container:
        sound = np.hstack([block.to_ndarray()[0] for block in container.decode(audio=0)])
        loud = np.flatnonzero(np.abs(sound) > 0.02) / container.streams.audio[0].cctx.rate
    return loud[np.diff(loud, prepend=-1) > 0.1]


@pytest.mark.parametrize(
    ("suffix", "options", "later"),
    [
        (".ts", "-preset veryfast -g 6", ""),
        (".ts", "-preset veryfast -g 6", "-output_ts_offset 3600 -bf 0"),
        (".mpg", "-c:v mpeg2video -bf 2 -g 6", ""),
    ],
)
def test_times_and_sound_go_on_across_a_join(convert, haartrack, tmp_path, suffix, options, later):
    first = convert(f"a{suffix}", f"{BEEP} {SMALL} {options}")
    path = joined(first, convert(f"b{suffix}", f"{BEEP} {SMALL} {options} {later}"), first)
    times = np.array([frame.timestamp_s for frame in frames_of(path)])
    assert len(times) == 3 * CLIP_FRAMES and (np.diff(times) > 0.03).all()
    assert times == pytest.approx(np.arange(3 * CLIP_FRAMES) / 30, abs=0.07)
    part = [(frame.index, frame.timestamp_s) for frame in frames_of(path, start_s=2.5)]
    assert part == [(index, time) for index, time in enumerate(times) if time >= 2.5]
    assert haartrack("track", path, "--video", "out.mp4")[0] == 0
    assert probed_times(tmp_path / "out.mp4") == pytest.approx(times, abs=0.002)
    assert beeps(tmp_path / "out.mp4") == pytest.approx(times[15::CLIP_FRAMES], abs=0.04)


@pytest.mark.parametrize(("suffix", "gap_s"), [(".ts", 5), (".mkv", 60)])
def test_a_real_pause_is_kept(convert, suffix, gap_s):
    path = convert(f"a{suffix}", rf"{SMALL} -vf setpts=PTS+gte(N\,15)*{gap_s}/TB -fps_mode vfr")
    assert frames_of(path)[15].timestamp_s == pytest.approx(gap_s + 0.5, abs=0.002)


def test_the_default_tracks_are_taken_or_else_the_largest(convert, haartrack, tmp_path):
    videos = "-map 0:v -map 0:v -map 0:v -s:v:0 80x60 -s:v:1 320x240 -s:v:2 160x120"
    assert frames_of(convert("a.ts", videos))[0].pixels.shape == (240, 320)
    marks = "-disposition:v:0 0 -disposition:v:1 0 -disposition:v:2 default -disposition:a:1 default"
    path = convert("a.mkv", f"-f lavfi -i anullsrc=d=1 {BEEP} {videos} -map 1 -map 2 {marks}")
    assert haartrack("track", path, "--video", "out.mp4")[0] == 0
    assert probe(tmp_path / "out.mp4", "stream=width")[0]["width"] == 160
    assert beeps(tmp_path / "out.mp4") == pytest.approx([0.5], abs=0.04)


def test_surround_sound_is_mixed_down(convert, haartrack, tmp_path):
    path = convert("a.mov", f"{BEEP} {SMALL} -ac 8 -c:a pcm_s24le -preset ultrafast")
    assert haartrack("track", path, "--video", "out.mp4")[0] == 0
    assert beeps(tmp_path / "out.mp4") == pytest.approx([0.5], abs=0.04)


def test_one_tile_is_never_taken_for_a_photo(tmp_path):
    (tmp_path / "photo").write_bytes(Path(__file__).with_name("tiles.heic").read_bytes())
    with pytest.raises(HaartrackError, match="a photo in tiles"):
        open_source(tmp_path / "photo")


@pytest.mark.parametrize("codec", ["-preset veryfast", "-c:v mpeg2video -bf 2"])
@pytest.mark.parametrize("threads", [1, 4])
def test_a_change_of_aspect_takes_effect_at_its_frame(convert, codec, threads):
    parts = [
        convert(f"{n}.ts", f"{SMALL} -aspect {shape} {codec}") for n, shape in enumerate(("4:3", "16:9"))
    ]
    frames = frames_of(joined(*parts, parts[0]), threads=threads)
    assert {frame.image.shape for frame in frames} == {(120, 160, 3)}
    barred = [not frame.image[:14].any() for frame in frames]
    assert barred == [False] * CLIP_FRAMES + [True] * CLIP_FRAMES + [False] * CLIP_FRAMES


@pytest.mark.parametrize(
    ("colours", "format"),
    [
        ("t=arib-std-b67:p=2020:m=2020_ncl", "yuv420p10le"),
        ("t=smpte2084:p=2020:m=2020_ncl", "yuv420p10le"),
        ("t=smpte2084:p=2020:m=ictcp", "yuv444p10le"),
        ("tin=linear:t=2020_10:m=2020_cl", "yuv422p10le"),
        ("m=ycgco:r=full", "yuv420p"),
    ],
)
def test_hdr_and_rare_matrices_look_like_the_original(convert, clip, colours, format):
    original = frames_of(clip, end_s=0.01)[0].image
    coding = f"zscale=tin=709:pin=709:min=709:t=709:p=709:npl=203:{colours},format={format}"
    if "linear" in colours:  # zscale would start from a screen's light, where the standard has the camera's
        light = r"pow((val/65535+0.099)/1.099\,1/0.45)*65535"
        coding = f"format=gbrp16le,lutrgb={light}:{light}:{light},{coding.replace(':min=709', '')}"
    (frame,) = frames_of(convert("a.mkv", f"-vf {coding} -frames:v 1 -crf 5"))
    assert difference(frame.image, original) < 3.5
    if "smpte2084" in colours:
        assert difference(frame.pixels, cv2.cvtColor(original, cv2.COLOR_BGR2GRAY)) < 4


def test_hdr_highlights_keep_their_detail(convert):
    ramp = "nullsrc=s=512x16,format=yuv420p10le,geq=lum=200+X:cb=512:cr=512"  # 1 to 1000 nits
    path = convert("a.mkv", "-frames:v 1 -color_trc smpte2084 -c:v ffv1", source=ramp, before="-f lavfi")
    greys = frames_of(path)[0].image[0, ::64, 1].astype(int)
    assert (np.diff(greys) > 0).all() and greys[-1] > 240


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-vf scale=330:250,setsar=2 -colorspace bt709 -color_range pc"),
        ("a.mkv", "-pix_fmt yuv420p10le -color_trc arib-std-b67"),
        ("a.avi", "-c:v rawvideo -pix_fmt bgr24"),
        ("a.mov", "-c:v png -pix_fmt pal8"),
    ],
)
def test_a_pickled_frame_is_the_same_frame(convert, name, options):
    frame = frames_of(convert(name, f"-frames:v 2 {options}"), mirror=True)[1]
    copy = pickle.loads(pickle.dumps(frame))
    assert (copy.index, copy.timestamp_s) == (1, frame.timestamp_s)
    assert difference(copy.pixels, frame.pixels) < 1 and np.array_equal(copy.image, frame.image)
    frame.image[:10] = 7
    assert np.array_equal(pickle.loads(pickle.dumps(frame)).image, frame.image)


def test_a_frame_goes_small_to_another_process(clip):
    (frame,) = frames_of(clip, end_s=0.01)
    assert len(pickle.dumps(frame)) < 1.7 * frame.pixels.size
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert np.array_equal(pool.submit(attrgetter("image"), frame).result(), frame.image)
