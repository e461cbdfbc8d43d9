"""Tracking in rendered videos, where the truth is exact in every frame."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from benchmarks import scenes, scoring
from benchmarks.data import Setup, pictures, shapes_of, track_clip
from benchmarks.processes import peer_landmarks
from benchmarks.results import Plot, Result, Row, Table
from benchmarks.scenes import Scene
from benchmarks.suites.clips import reference
from calibration.data.evenly import evenly
from tracker import Face
from tracker.footage.stream import FACES_IN_A_FILE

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
        shapes for video in videos for shapes in peer_landmarks(name, [video.path], pictures(video.path))
    ]
    return scoring.matched(found, np.concatenate([video.truth[:, 0] for video in videos]))


def _followed(shapes: np.ndarray, truth: np.ndarray, part: str) -> float:
    """The slope of the fitted opening on the true one within scenes, in %. A frozen expression scores 0."""
    held = np.isfinite(shapes).all(axis=(1, 2)).reshape(-1, scenes.FRAMES)
    gaps = (np.ma.array(scoring.openings(s)[part].reshape(held.shape), mask=~held) for s in (shapes, truth))
    fitted, true = (gap.anom(axis=1) for gap in gaps)
    return float(100 * (fitted * true).sum() / (true * true).sum())


def motion(setup: Setup) -> Iterator[Result]:
    """One moving face, by condition."""
    full: dict[str, dict[str, np.ndarray]] = {}
    corners: dict[str, dict[str, np.ndarray]] = {}
    for condition in scenes.CONDITIONS:
        ours, truth = _our_shapes(setup, condition)
        videos = face_scenes(setup, scenes.moving_face, condition)
        shapes = {"haartrack": ours} | {name: _peer_shapes(name, videos) for name in ("dlib", "MediaPipe")}
        if condition == "expression":
            parts = scoring.openings(truth)
            followed = [
                [part, *(_followed(shapes[who], truth, part) for who in ("haartrack", "dlib"))]
                for part in parts
            ]
            yield Table(["True movement followed (%)", "haartrack", "dlib"], followed)
        full[condition] = {who: scoring.face_errors(shapes[who], truth) for who in ("haartrack", "dlib")}
        corners[condition] = {
            who: scoring.face_errors(scoring.corners(s), truth) for who, s in shapes.items()
        }
    for title, errors in (("68 points", full), ("Eye and mouth corners", corners)):
        errors["all"] = {who: np.concatenate([e[who] for e in errors.values()]) for who in errors["motion"]}
        rows = [
            [
                condition,
                *("{:.2f} / {:.3f} / {:.1f}%".format(*scoring.summary(e)) for e in by_contender.values()),
            ]
            for condition, by_contender in errors.items()
        ]
        yield Table([f"{title}: error / AUC / failures", *errors["all"]], rows)
    curves = {who: scoring.cumulative_curve(errors) for who, errors in corners["all"].items()}
    yield Plot(
        "motion",
        "Videos with exact truth",
        "Corner error (% of the outer eye distance)",
        "Frames (%)",
        curves,
    )

    ids = [faces[0].id if faces else None for faces in tracked(setup, "occlusion", False)[0]]
    switches = [scoring.id_switches(ids[i : i + scenes.FRAMES]) for i in range(0, len(ids), scenes.FRAMES)]
    yield Row(f"Id switches in {len(switches)} occlusions", sum(switches), at_most=0)
    adapted = [
        [condition, str(adapt), *scoring.summary(scoring.face_errors(*_our_shapes(setup, condition, adapt)))]
        for condition in ("light", "occlusion")
        for adapt in (False, True)
    ]
    yield Table(["68 points", "`adapt`", "Error", "AUC", "Failures (%)"], adapted)


def jitter(setup: Setup) -> Iterator[Result]:
    """The spread of the corners once a known motion is undone."""
    rows = []
    for variant, target in (("still", 0.5), ("swaying", 0.75)):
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
        yield Row(f"Spread against MediaPipe's, {variant}", means[0] / means[2], "×", at_most=target)
        rows.append([variant, len(spreads), *means])
    yield Table(["Spread", "Faces held by all", "haartrack", "Unsmoothed", "MediaPipe"], rows)


def _errors(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(shapes, true faces): the corner error of each pairing."""
    return scoring.face_errors(scoring.corners(shapes)[:, None], truth)


def composites(setup: Setup) -> Iterator[Result]:
    """Six faces at once: small ones, entering ones, duplicates and ids."""
    photos = evenly(setup.images, 6 * len(CROWD_HEIGHTS))
    recall: dict[tuple[str, str], list[np.ndarray]] = {}
    true_reports, duplicates, switches, delays_s = [], 0, 0, []
    for index, height in enumerate(CROWD_HEIGHTS[: 2 if setup.quick else None]):
        video = scenes.scene(scenes.crowd, photos[index :: len(CROWD_HEIGHTS)], height)
        frames = track_clip(setup.tracker(max_faces=FACES_IN_A_FILE), video.path)
        x = video.truth[..., 0]
        in_view = (x.min(axis=2) >= 0) & (x.max(axis=2) < int(height) * 16 // 9)
        ours = [_errors(shapes_of(faces), truth) for faces, truth in zip(frames, video.truth, strict=True)]
        theirs = [_errors(*pair) for pair in zip(reference(video.path), video.truth, strict=True)]
        held = {
            who: np.array([(errors <= scoring.AGREEING_ERROR).any(axis=0) for errors in pairings])
            for who, pairings in (("haartrack", ours), ("MediaPipe", theirs))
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
                since_entry = held["haartrack"][in_view[:, slot].argmax() :, slot]
                delays_s.append(since_entry.argmax() / scenes.RATE if since_entry.any() else np.inf)
    shares = {key: 100 * np.concatenate(hits).mean() for key, hits in recall.items()}
    yield Row("Recall of faces 32 to 48 px wide", shares["32 to 48 px", "haartrack"], "%", at_least=90)
    yield Row("Precision", 100 * np.concatenate(true_reports).mean(), "%", at_least=99)
    yield Row("Duplicates on one face", duplicates, at_most=0)
    yield Row("Id switches within a shot", switches, at_most=0)
    in_time = 100 * np.mean(np.array(delays_s) <= 0.5)
    yield Row(f"Of {len(delays_s)} entering faces, picked up within 0.5 s", in_time, "%", at_least=100)
    yield Row("Median time to pick one up", np.median(delays_s), " s")
    yield Table(
        ["Faces", "Contender", "Recall (%)"], [[*key, share] for key, share in sorted(shares.items())]
    )
