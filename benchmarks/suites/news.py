"""People across shots, who speaks, and what both cost. Truth comes from how the videos are put together."""

import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from numpy.typing import ArrayLike

from benchmarks.archives import write_archive
from benchmarks.data import Setup, cached_file, pictures
from benchmarks.processes import measure, one_core
from benchmarks.results import Result, Row
from benchmarks.suites.commands import decode_seconds, track_command
from benchmarks.suites.speed import news_clips
from calibration.data.portraits import PortraitFinder
from calibration.specialise.speech import read_take
from tracker import list_tracks
from tracker.arrays import Array
from tracker.face.face import SPEAKS
from tracker.footage.history import History
from tracker.footage.people import Footage, join_people
from tracker.footage.speech_cues import TICK_RATE
from tracker.footage.stream import track_frames, tracker_for
from tracker.footage.tracks import TrackLog
from tracker.sinks.video.encoder import H264Writer
from tracker.source import open_source
from tracker.source.images import find_images, read_image

HEAD, HEAD_FACE = 320, 110  # pixels: each clip is first cut down to a square around its face
SHOT_FRAMES, PICTURE = 24, (640, 360)
FRAMINGS = ((1.4, 320, 180), (0.5, 180, 140), (0.9, 450, 190))  # each return's zoom and centre
PARTNERS = 3  # of each speaker: beside them, and as their voice-over
# They smile, grimace or look about. The others talk.
SILENT = {
    "man_expressions_studio", "hands_over_face_stock", "webcam_moves_back",
    "man_glasses_hoodie", "man_glasses_tight_crop",
}  # fmt: skip
INDEX = (
    "import pathlib, sys; from tracker.archive.index import write_index as w; w(pathlib.Path(sys.argv[1]))"
)


def _made(name: str, *arguments: object) -> Path:
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", *map(str, arguments), "-preset", "veryfast"]
    return cached_file(f"news/{name}.mkv", lambda path: subprocess.run([*ffmpeg, path], check=True))


def _head(setup: Setup, clip: Path) -> Path:
    tracker = setup.tracker()
    with closing(pictures(clip)) as frames:
        points = next(faces[0].landmarks for frame in frames if (faces := tracker.fit(frame)))
    zoom = HEAD_FACE / np.ptp(points[:, 0])
    x, y = zoom * points.mean(axis=0)
    framing = (
        f"scale=iw*{zoom}:-1,pad=iw+{HEAD}+2:ih+{HEAD}+2:{HEAD // 2}:{HEAD // 2},crop={HEAD}:{HEAD}:{x}:{y}"
    )
    filters = f"fps={TICK_RATE},{framing},setsar=1"
    return _made(clip.stem, "-i", clip, "-vf", filters, "-t", 10, "-c:a", "flac", "-ac", 1)


def _programme(heads: Sequence[Path], name: str) -> tuple[Path, Array]:
    """Everybody three times, from the start, middle and end of their clip. Also who is in each shot."""
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(heads)) for _ in FRAMINGS])

    def write(path: Path) -> None:
        video = H264Writer(path, path.suffix, TICK_RATE, marked=False)
        for shot, who in enumerate(order):
            frames, turn = list(pictures(heads[who])), shot // len(heads)
            zoom, x, y = FRAMINGS[(turn + who) % len(FRAMINGS)]
            motion = np.array([[zoom, 0, x - zoom * HEAD / 2], [0, zoom, y - zoom * HEAD / 2]])
            first = (len(frames) - SHOT_FRAMES) * turn // (len(FRAMINGS) - 1)
            for number, frame in enumerate(frames[first : first + SHOT_FRAMES], shot * SHOT_FRAMES):
                video.write(cv2.warpAffine(frame, motion, PICTURE), number / TICK_RATE)
        video.finish()

    return cached_file(f"news/{name}-{len(heads)}.mp4", write), order


def _pairs(truth: ArrayLike, found: ArrayLike, what: str) -> Iterator[Result]:
    same, joined = (np.triu(np.equal.outer(each, each), 1) for each in (truth, found))
    yield Row(f"Joined pairs that are one person: {what}", 100 * same[joined].mean(), "%")
    yield Row(f"Of their {same.sum():,} same-person pairs, joined", 100 * joined[same].mean(), "%")


def _other_days(setup: Setup) -> Iterator[Result]:
    """Each of LFW's test photos as a clip of one frame."""
    looks, find, footages, names = setup.model.appearance, PortraitFinder(setup.model), [], []
    assert looks
    for path in find_images(setup.data / "people" / "lfw" / "test")[: 200 if setup.quick else None]:
        frame = np.atleast_3d(read_image(path, grey=True))
        points = find(frame)
        description = None if points is None else looks.describe(frame, points)
        footages.append(Footage("", [History(0, 0, [[0, 1]], description=description)], "", looks.same))
        names.append(path.parent.name)
    found = {number: person.id for person in join_people(footages) for number, _ in person.tracks}
    truth = np.unique(names, return_inverse=True)[1]
    what = f"an archive of {len(names):,} LFW photos of {truth.max() + 1:,} people"
    yield from _pairs(truth, [found[number] for number in range(len(names))], what)


def _people(setup: Setup, heads: Sequence[Path]) -> Iterator[Result]:
    path, order = _programme(heads, setup.split)
    tracks = list_tracks(path, model=setup.model)
    # Beside each shot's main face there may be a picture inset, or a bystander.
    main = {}
    for track in sorted(tracks, key=lambda track: track.width * track.seconds):
        main[int((track.start + track.end) / 2 * TICK_RATE // SHOT_FRAMES)] = track.person_id
    found = [main.get(shot, -1 - shot) for shot in range(len(order))]
    yield from _pairs(order, found, f"{len(heads)} people in {len(order)} shots of a second")
    yield Row("Of the shots' tracks, taken for photos", 100 * np.mean([track.still for track in tracks]), "%")


def _scores(setup: Setup, path: Path, ticks: int) -> Array:
    """(2, ticks): of the faces in the first square and in the second."""
    scores = np.zeros((2, ticks))
    with open_source(path) as source, TrackLog(source, setup.model, marks_faces=True) as log:
        results = track_frames(source, tracker_for(source, None, model=setup.model))
        for result in [*(ready for each in results for ready in log.add(each)), *log.finish()]:
            for face in result.faces[::-1]:
                if (tick := round(result.timestamp_s * TICK_RATE)) < ticks:
                    scores[int(face.landmarks[:, 0].mean() > HEAD), tick] = face.speaking
    return scores


def _under(face: Path, voice: Path) -> Path:
    sound = ["-stream_loop", -1, "-i", voice, "-map", "0:v", "-map", "1:a", "-c:v", "copy", "-c:a", "flac"]
    return _made(f"{face.stem}-under-{voice.stem}", "-i", face, *sound, "-shortest")


def _mute(face: Path) -> Path:
    return _made(f"{face.stem}-mute", "-i", face, "-an", "-c", "copy")


def _beside(speaker: Path, other: Path) -> Path:
    inputs = ["-i", speaker, "-stream_loop", -1, "-i", other, "-filter_complex", "hstack=shortest=1"]
    return _made(f"{speaker.stem}-beside-{other.stem}", *inputs, "-map", "0:a", "-c:a", "copy")


def _speaking(setup: Setup, talking: Sequence[Path], silent: Sequence[Path]) -> Iterator[Result]:
    speech = {path: take.speaks for path in talking if (take := read_take(path, setup.model))}
    speakers, ticks = list(speech), {path: _ticks(path) for path in (*speech, *silent)}
    pairs = [
        (path, speakers[(number + step) % len(speakers)])
        for number, path in enumerate(speakers)
        for step in range(1, min(PARTNERS + 1, len(speakers)))
    ]

    def while_voiced(videos: Iterable[tuple[Path, Path]]) -> Array:
        parts = [_scores(setup, video, len(speech[face]))[:, speech[face]] for face, video in videos]
        return np.concatenate(parts, axis=1)

    def called(videos: Iterable[tuple[Path, Path]]) -> Array:
        return np.concatenate([_scores(setup, video, ticks[face])[0] for face, video in videos]) >= SPEAKS

    right, wrong = while_voiced((face, _beside(face, other)) for face, other in pairs)
    shares = {
        f"Two of {len(speakers)} talking faces, the sound of one: its speech in which it scores higher": right
        > wrong,
        "Of the time called speaking, the right face's": (right > wrong)[np.maximum(right, wrong) >= SPEAKS],
        "Its speech that is called speaking": right >= SPEAKS,
        "One face with its own sound: speech called speaking": while_voiced((f, f) for f in speakers)[0]
        >= SPEAKS,
        "The same with no sound": while_voiced((f, _mute(f)) for f in speakers)[0] >= SPEAKS,
        "A talking face under another's voice: time called speaking": called(
            (f, _under(f, v)) for f, v in pairs
        ),
        f"The same for {len(silent)} faces that smile and grimace": called(
            (face, _under(face, voice)) for face in silent for voice in speakers[::2]
        ),
        "Those faces with no sound": called((face, _mute(face)) for face in silent),
    }
    yield from (Row(what, 100 * share.mean(), "%") for what, share in shares.items())


def _ticks(path: Path) -> int:
    with open_source(path) as source:
        return int((source.duration_s or 0) * TICK_RATE)


def _cost(setup: Setup, voice: Path) -> Iterator[Result]:
    seconds, (tracks, people) = (5, (400, 100)) if setup.quick else (60, (20_000, 5_000))
    for clip, _ in news_clips(setup):
        loops = [part for path in (clip, voice) for part in ("-stream_loop", -1, "-i", path)]
        streams = ["-map", "0:v", "-map", "1:a", "-c:v", "copy", "-c:a", "aac", "-ar", 48_000, "-ac", 2]
        paths = [_made(f"{clip.stem}-{length}", *loops, *streams, "-t", length) for length in (seconds, 0.2)]
        with one_core():
            track_command(setup, paths[1], output="--tracks")  # fills the caches
            decode = [decode_seconds(path) for path in paths]
            ours = [track_command(setup, path, output="--tracks").seconds for path in paths]
        share = 100 * (decode[0] - decode[1]) / (ours[0] - ours[1])
        yield Row(f"`--tracks` over the decode-only rate, less start-ups: {clip.stem}", share, "%")
    with TemporaryDirectory() as folder:
        write_archive(Path(folder), setup.model, tracks, people)
        with one_core():
            usage = measure([sys.executable, "-c", INDEX, folder])
    yield Row(f"Joining and indexing {tracks:,} made-up tracks of {people:,} people", usage.seconds, " s")
    yield Row("Its peak memory", usage.peak_mb, " MB")


def news(setup: Setup) -> Iterator[Result]:
    """People across shots, who speaks, and the cost of --tracks and of an archive's index."""
    heads = [_head(setup, clip.path) for clip in setup.some(setup.clips("talking"), 6)]
    silent = [_head(setup, clip.path) for clip in setup.clips("") if clip.path.stem in SILENT]
    yield from _people(setup, heads)
    if setup.split == "report":
        yield from _other_days(setup)
    talking = [head for head in heads if head.stem not in SILENT]
    yield from _speaking(setup, talking, silent)
    yield from _cost(setup, next(head for head in talking if read_take(head, setup.model)))
