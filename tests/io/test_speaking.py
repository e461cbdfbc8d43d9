"""Made-up speech: a mouth that opens with each burst of a vowel. Real speech is at the end."""

import json
import subprocess
import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.ndimage import gaussian_filter1d

from calibration.specialise.speech import learn_speech, read_take
from tests.core.support import scene
from tests.io.support import frames_of, needs, rows_of
from tracker import HaartrackError, Tracker, list_tracks, load_model
from tracker.footage.result import Result
from tracker.footage.speaking import speech_odds
from tracker.footage.tracks import TrackLog
from tracker.model.model_file import FIRST_SHIPPED_MODEL
from tracker.source import Frame, open_source

pytestmark = needs("ffmpeg")
RATE, SECONDS, SOUND_RATE = 25, 24, 16_000
TICKS = RATE * SECONDS
LOWER_FACE = [6, 7, 8, 9, 10, 55, 56, 57, 58, 59, 65, 66, 67]


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, arguments)], check=True)
    return arguments[-1]


def syllables(seed):
    rng = np.random.default_rng(seed)
    steps = np.repeat(np.arange(TICKS) % 2 * rng.uniform(0.5, 1, TICKS), rng.integers(2, 6, TICKS))
    return gaussian_filter1d(steps[:TICKS], 0.7)


def voice_file(folder, loudness):
    time_s = np.arange(SECONDS * SOUND_RATE) / SOUND_RATE
    vowel = sum(np.sin(2 * np.pi * 130 * n * time_s) / n for n in range(3, 20)) / 5
    wavfile.write(
        folder / "a.wav", SOUND_RATE, np.float32(vowel * np.interp(time_s * RATE, range(TICKS), loudness))
    )
    blank = ["-f", "lavfi", "-i", f"color=s=16x16:r={RATE}:d={SECONDS}"]
    return ffmpeg(*blank, "-i", folder / "a.wav", "-c:a", "flac", folder / "a.mkv")


@cache
def resting_face():
    return Tracker().fit(scene((320, 180, 120))[0])[0]


def faces_at(tick, openings):
    faces = []
    for number, opening in enumerate(openings):
        points = resting_face().landmarks.copy()
        points[LOWER_FACE, 1] += 12 * opening[tick % TICKS]
        faces.append(replace(resting_face(), id=number, landmarks=points))
    return faces


def speaks(path, *openings, model=None, wait=True, **reading):
    """(faces, ticks)."""
    with (
        open_source(path, **reading) as source,
        TrackLog(source, model or load_model(), True, wait=wait) as log,
    ):
        ready = [log.add(Result(frame, faces_at(frame.index, openings))) for frame in source]
        assert wait or all(ready), "a live result must not be held back"
        results = [result for part in (*ready, log.finish()) for result in part]
    return np.array([[face.speaking for face in result.faces] for result in results]).T > 0.5


def test_the_voice_goes_to_the_lips_that_keep_step_with_it(tmp_path):
    first, second, turn = syllables(1), syllables(2), TICKS // 2
    path = voice_file(tmp_path, np.r_[first[:turn], second[turn:]])
    called = speaks(path, first, second)
    assert called[0, : turn - 50].mean() > 0.9 and called[1, turn + 50 :].mean() > 0.9
    assert not called[1, : turn - 50].any() and not called[0, turn + 50 :].any()
    assert speaks(path, first, second, start_s=17)[1].mean() > 0.9


def test_smiling_chewing_and_listening_under_a_voice_are_not_speaking(tmp_path):
    path, time_s = voice_file(tmp_path, syllables(1)), np.arange(TICKS) / RATE
    for opening in (gaussian_filter1d(1.0 * (time_s % 5 > 3), 3), np.sin(9 * time_s) / 3 + 0.4, 0 * time_s):
        assert speaks(path, opening).mean() < 0.05


@pytest.mark.parametrize("kind", ["muted", "no track", "live", "format 1"])
def test_without_sound_the_lips_decide(tmp_path, kind):
    path, model = voice_file(tmp_path, np.zeros(TICKS)), None
    if kind == "format 1":
        model = load_model(FIRST_SHIPPED_MODEL)
    if kind != "muted":
        path = ffmpeg("-i", path, "-an", "-c", "copy", tmp_path / "b.mkv")
    called = speaks(
        path, syllables(1), syllables(2), np.zeros(TICKS), model=model, wait=kind != "live", end_s=6
    )
    assert called[:2].mean(axis=1).min() > 0.85 and not called[2].any()


def test_memory_stays_flat_over_a_long_track(tmp_path):
    opening, pixels, held = syllables(1), np.zeros((360, 640), np.uint8), []
    with open_source(voice_file(tmp_path, opening)) as source, TrackLog(source, load_model()) as log:
        for tick in range(6000):
            if tick == 1000:
                tracemalloc.start()
            log.add(Result(Frame(tick, tick / RATE, pixels), faces_at(tick, [opening])))
            if tick in (2000, 5900):
                held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert held[1] - held[0] < 300_000  # its points alone would be 2 MB


def test_speaking_adds_a_last_column_and_a_label_and_changes_nothing_else(haartrack, convert, tmp_path):
    clip = convert("late.mp4", "-vf tpad=start=2")
    haartrack("track", clip, "-o", "plain.csv", "--video", "plain.mp4", "--report", "a.html")
    tables = ["-o", "a.csv", "-o", "a.jsonl", "-o", "a.npz"]
    assert haartrack("track", clip, "--speaking", *tables, "--video", "a.mp4", "--clips", "clips")[0] == 0
    lines = [line.rpartition(",") for line in (tmp_path / "a.csv").read_text().splitlines()]
    assert [line[0] for line in lines] == (tmp_path / "plain.csv").read_text().splitlines()
    assert [line[2] for line in lines[:2]] == ["speaking", ""]
    scores = [float(row["speaking"] or "nan") for row in rows_of(tmp_path / "a.csv")]
    np.testing.assert_allclose(np.load(tmp_path / "a.npz")["speaking"], scores, atol=1e-6)
    assert (
        json.loads((tmp_path / "a.jsonl").read_text().splitlines()[-1])["faces"][0]["speaking"] == scores[-1]
    )
    plain, marked = (np.int16([f.pixels for f in frames_of(tmp_path / n)]) for n in ("plain.mp4", "a.mp4"))
    differing = (np.abs(plain - marked) > 60).sum(axis=(1, 2))
    assert differing[-1] > 50 and differing.max() < 2500  # the label, on the very same frames


@pytest.fixture(scope="module")
def talking(real_data):
    return real_data / "clips" / "talking"


def test_real_speakers_side_by_side(talking, tmp_path):
    inputs = ["-i", talking / "stage_man_bald.mp4", "-i", talking / "stage_woman_1.mp4"]
    for voice in (0, 1):
        pair = ["-filter_complex", "hstack", "-map", f"{voice}:a", "-t", 3, tmp_path / f"{voice}.mp4"]
        tracks = sorted(list_tracks(ffmpeg(*inputs, *pair)), key=lambda track: track.x)
        assert len(tracks) == 2 and not any(track.still for track in tracks)
        assert tracks[voice].speaking_seconds > 2 and tracks[1 - voice].speaking_seconds < 0.5


def test_speech_is_learned_from_clips_alone(talking):
    names = ("stage_man_blurry", "stage_woman_3", "stage_woman_glasses_1", "older_woman_statement")
    unseen, *takes = (read_take(talking / f"{name}.mp4", load_model()) for name in ("stage_man_bald", *names))
    with pytest.raises(HaartrackError, match="needs 4 clips"):
        learn_speech(takes[:3], np.random.default_rng(0))
    speech = learn_speech(takes, np.random.default_rng(0))
    speech.validate(68)
    own, backward = (
        speech_odds(speech, unseen.lips, b)[0] for b in (unseen.bands, unseen.bands[::-1].copy())
    )
    assert (own > backward).mean() > 0.8
