"""Tracking in rendered videos, where the truth is exact in every frame."""

from collections.abc import Iterator
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks import scenes, scoring
from benchmarks.data import Setup, pictures, shapes_of, track_clip, track_file
from benchmarks.processes import peer_landmarks
from benchmarks.results import Result, Row, Table
from benchmarks.scenes import Scene
from benchmarks.suites.clips import reference
from calibration.data.evenly import evenly
from tracker import Face
from tracker.footage.stream import FACES_IN_A_FILE

BEST_MODES = {"dlib": {"video": True}, "MediaPipe": {"refined": True}}
FACES = 16  # photos in each condition
CROWD_HEIGHTS = ("360", "720") * 4
SETTLING_FRAMES = 15  # left out of the spread, so that it isn't a filter's start that is measured


def face_scenes(setup: Setup, kind: Any, variant: str) -> list[Scene]:
    return [scenes.scene(kind, [sample], variant) for sample in setup.some(evenly(setup.images, FACES), 2)]


@cache
def tracked(setup: Setup, condition: str, adapt: bool) -> tuple[list[list[Face]], np.ndarray]:
    """Our faces and the true shape in every frame of a condition's scenes."""
    videos = face_scenes(setup, scenes.moving_face, condition)
    frames = [faces for video in videos for faces in track_clip(setup.tracker(adapt=adapt), video.path)]
    return frames, np.concatenate([video.truth[:, 0] for video in videos])


def _our_shapes(setup: Setup, condition: str, adapt: bool = False) -> tuple[np.ndarray, np.ndarray]:
    frames, truth = tracked(setup, condition, adapt)
    return scoring.matched([shapes_of(faces) for faces in frames], truth), truth


def _peer_shapes(name: str, videos: list[Scene]) -> np.ndarray:
    found = [
        shapes
        for video in videos
        for shapes in peer_landmarks(name, [video.path], pictures(video.path), **BEST_MODES[name])
    ]
    return scoring.matched(found, np.concatenate([video.truth[:, 0] for video in videos]))


def motion(setup: Setup) -> Iterator[Result]:
    """One moving face, by condition; and what `adapt` gains and costs."""
    errors: dict[str, np.ndarray] = {}
    for condition in scenes.CONDITIONS:
        ours, truth = _our_shapes(setup, condition)
        videos = face_scenes(setup, scenes.moving_face, condition)
        shapes = [ours, *(_peer_shapes(name, videos) for name in BEST_MODES)]
        errors[condition] = np.array([scoring.face_errors(scoring.corners(own), truth) for own in shapes])
    errors["all"] = np.hstack(list(errors.values()))
    rows = [
        [condition, *("{:.2f} / {:.1f}%".format(*scoring.summary(own)) for own in by_contender)]
        for condition, by_contender in errors.items()
    ]
    yield Table(["Corner error / failures", "haartrack", *BEST_MODES], rows)

    ids = [faces[0].id if faces else None for faces in tracked(setup, "occlusion", False)[0]]
    switches = [scoring.id_switches(ids[i : i + scenes.FRAMES]) for i in range(0, len(ids), scenes.FRAMES)]
    yield Row(f"Id switches in {len(switches)} occlusions", sum(switches))
    plain, adapted = (
        np.reshape(
            [scoring.face_errors(*_our_shapes(setup, c, adapt)) for c in scenes.CONDITIONS],
            (-1, scenes.FRAMES),
        )
        for adapt in (False, True)
    )
    later = np.isfinite(plain + adapted) & (np.arange(scenes.FRAMES) >= scenes.FRAMES // 2)
    yield Row(
        "68 points' error in each video's second half, cut by `adapt`",
        100 * (1 - adapted[later].mean() / plain[later].mean()),
        "%",
    )
    frames, seconds = list(pictures(videos[0].path)), np.zeros(2)
    trackers = setup.tracker(), setup.tracker(adapt=True)
    for index, frame in enumerate((frames + frames[::-1]) * 5):
        for turn in (index % 2, 1 - index % 2):  # the second finds the frame in the cache
            began = perf_counter()
            trackers[turn].update(frame, index / scenes.RATE)
            seconds[turn] += perf_counter() - began
    yield Row("Time that it adds", 100 * (seconds[1] / seconds[0] - 1), "%")


def jitter(setup: Setup) -> Iterator[Result]:
    """The spread of the corners once a known motion is undone."""
    rows = []
    for variant in ("still", "swaying"):
        spreads = []
        for video in face_scenes(setup, scenes.rigid_face, variant):
            truth = video.truth[:, 0]
            runs = (track_clip(setup.tracker(smooth=smooth), video.path) for smooth in (True, False))
            shapes = [scoring.matched([shapes_of(faces) for faces in frames], truth) for frames in runs]
            shapes.append(_peer_shapes("MediaPipe", [video]))
            held = np.all([np.isfinite(own).all(axis=(1, 2)) for own in shapes], axis=0)
            held[:SETTLING_FRAMES] = False
            if held.sum() > SETTLING_FRAMES:
                spreads.append([scoring.spread(own[held], truth[held]) for own in shapes])
        means = np.reshape(spreads, (-1, 3)).mean(axis=0)
        rows.append([variant, len(spreads), *means])
    yield Table(["Spread", "Faces held by all", "haartrack", "Unsmoothed", "MediaPipe"], rows)


def _errors(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(shapes, true faces): the corner error of each pairing."""
    return scoring.face_errors(scoring.corners(shapes)[:, None], truth)


def composites(setup: Setup) -> Iterator[Result]:
    """Six faces at once: small ones, entering ones, duplicates and ids."""
    photos = evenly(setup.images, 6 * len(CROWD_HEIGHTS))
    recall: dict[tuple[str, str], list[np.ndarray]] = {}
    true_reports, duplicates, switches, delays_s, live_delays_s = [], 0, 0, [], []
    for index, height in enumerate(CROWD_HEIGHTS[: 2 if setup.quick else None]):
        video = scenes.scene(scenes.crowd, photos[index :: len(CROWD_HEIGHTS)], height)
        frames = track_file(setup, video.path)
        x = video.truth[..., 0]
        in_view = (x.min(axis=2) >= 0) & (x.max(axis=2) < int(height) * 16 // 9)
        ours = [_errors(shapes_of(faces), truth) for faces, truth in zip(frames, video.truth, strict=True)]
        theirs = [_errors(*pair) for pair in zip(reference(video.path), video.truth, strict=True)]
        causal = track_clip(setup.tracker(max_faces=FACES_IN_A_FILE), video.path)
        live = [_errors(shapes_of(faces), truth) for faces, truth in zip(causal, video.truth, strict=True)]
        held = {
            who: np.array([(errors <= scoring.AGREEING_ERROR).any(axis=0) for errors in pairings])
            for who, pairings in (("haartrack", ours), ("MediaPipe", theirs), ("live", live))
        }
        for who, hits in held.items():
            for parity, size in enumerate(("32 to 48 px", "larger")):
                recall.setdefault((size, who), []).append(hits[:, parity::2][in_view[:, parity::2]])
        on_face = [errors < scoring.SAME_FACE_ERROR for errors in ours]
        true_reports += [pairs.any(axis=1) for pairs in on_face]
        duplicates += sum(int((pairs.sum(axis=0) > 1).sum()) for pairs in on_face)
        for slot in range(6):
            ids = [
                f[p[:, slot].argmax()].id for f, p in zip(frames, on_face, strict=True) if p[:, slot].any()
            ]
            switches += scoring.id_switches(ids)
            if not in_view[0, slot]:
                delays_s.append(_delay_s(held["haartrack"][:, slot], in_view[:, slot]))
                live_delays_s.append(_delay_s(held["live"][:, slot], in_view[:, slot]))
    shares = {key: 100 * np.concatenate(hits).mean() for key, hits in recall.items()}
    yield Row("Precision", 100 * np.concatenate(true_reports).mean(), "%")
    yield Row("Duplicates on one face", duplicates)
    yield Row("Id switches within a shot", switches)
    yield Row(f"Longest delay of {len(delays_s)} entering faces: in a file", max(delays_s), " s")
    yield Row("Live", max(live_delays_s), " s")
    sizes = sorted({size for size, _ in shares})
    rows = [[size, shares[size, "haartrack"], shares[size, "MediaPipe"]] for size in sizes]
    yield Table(["Faces held (%)", "haartrack", "MediaPipe"], rows)


def _delay_s(held: np.ndarray, in_view: np.ndarray) -> float:
    since_entry = held[in_view.argmax() :]
    return since_entry.argmax() / scenes.RATE if since_entry.any() else np.inf
