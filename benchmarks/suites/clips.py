"""Real clips. They have no labels, so the reference is YuNet's boxes (model-labelled)."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import scoring
from benchmarks.contenders import MESH_FACES
from benchmarks.data import Setup, cached_file, pictures, read_clip, shapes_of, track_file
from benchmarks.processes import peer_landmarks
from benchmarks.results import Result, Row, Table
from tracker.locate.search import MIN_FACE

JUDGED_PERIOD = 5  # frames; neighbours would say the same
SURE_SCORE, FAINT_SCORE = 0.85, 0.3
LEAST_FRAMES = 30  # with a face, for a clip to count
SMOOTHING_FRAMES = 150  # of each clip: a few sentences and blinks


def reference(path: Path) -> list[np.ndarray]:
    return peer_landmarks("MediaPipe", [path], pictures(path), max_faces=MESH_FACES)


def _yunet_boxes(setup: Setup, path: Path) -> np.ndarray:
    """(boxes, 6): frame, x, y, width, height and score, in every `JUDGED_PERIOD`th frame at full size."""

    def write(file: Path) -> None:
        model, rows = str(setup.data / "peers" / "yunet.onnx"), []
        network = cv2.FaceDetectorYN.create(model, "", (32, 32), FAINT_SCORE)
        with closing(pictures(path)) as frames:
            for index, frame in islice(enumerate(frames), 0, None, JUDGED_PERIOD):
                network.setInputSize(frame.shape[1::-1])
                found = network.detect(frame)[1]
                rows += [] if found is None else [[index, *face[:4], face[-1]] for face in found]
        np.save(file, np.reshape(rows, (-1, 6)))

    return np.load(cached_file(f"yunet/{path.name}-{path.stat().st_size}-{JUDGED_PERIOD}.npy", write))


def _judged(shapes: list[np.ndarray], boxes: np.ndarray) -> np.ndarray:
    """YuNet's sure faces, those of them held, the faces reported, and those of them where it sees none."""
    counts = np.zeros(4)
    for index in range(0, len(shapes), JUDGED_PERIOD):
        own, centres = boxes[boxes[:, 0] == index], scoring.corners(shapes[index]).mean(1)[:, None]
        inside = np.all((own[:, 1:3] <= centres) & (centres <= own[:, 1:3] + own[:, 3:5]), axis=2)
        sure = (own[:, 5] >= SURE_SCORE) & (own[:, 3] >= MIN_FACE)
        counts += np.array([sure.sum(), inside[:, sure].any(0).sum(), len(centres), (~inside.any(1)).sum()])
    return counts


def clips(setup: Setup) -> Iterator[Result]:
    """Faces held and false faces in real clips, by YuNet's boxes, beside MediaPipe."""

    def contenders(path: Path) -> list[list[np.ndarray]]:
        return [[shapes_of(faces) for faces in track_file(setup, path)], reference(path)]

    rows, every = [], []
    for kind in ("talking", "hard"):
        paths = [clip.path for clip in setup.some(setup.clips(kind), 2)]
        counts = np.array(
            [[_judged(own, _yunet_boxes(setup, path)) for own in contenders(path)] for path in paths]
        )
        scored = counts[counts[:, 0, 0] > 0]
        shares = 100 * (scored[..., 1] / scored[..., 0]).mean(0)
        rows.append([f"Held, mean over {len(scored)} {kind} clips (%)", *shares])
        every.append(counts.sum(0))
    _, _, reported, unseen = np.sum(every, axis=0).T
    rows.append(["Reported where YuNet sees none (%)", *100 * unseen / reported])
    # The report split's one clip is too short to show a small rate.
    empty = setup.some(setup.clips("noface", both_splits=setup.split == "report"), 1)
    false = np.hstack(
        [[[len(shapes) > 0 for shapes in own] for own in contenders(clip.path)] for clip in empty]
    )
    rows.append([f"With a face, of {false.shape[1]:,} frames that have none", *false.sum(1).tolist()])
    yield Table(["", "haartrack", "MediaPipe"], rows)


def smoothing(setup: Setup) -> Iterator[Result]:
    """What smoothing leaves of the eyelids' and lips' movement in clips/talking."""
    kept: dict[str, list[float]] = {"eyelids": [], "lips": []}
    lags = []
    for path, _ in setup.some(setup.clips("talking"), 2):
        trackers = setup.tracker(smooth=False), setup.tracker(smooth=True)
        with closing(read_clip(path)) as frames:
            results = [
                [tracker.update(*frame) for tracker in trackers] for frame in islice(frames, SMOOTHING_FRAMES)
            ]
        both = np.array([all(pair) for pair in results])
        if both.sum() < LEAST_FRAMES:
            continue
        shapes = np.full((len(results), 2, 68, 2), np.nan)
        shapes[both] = [[faces[0].landmarks for faces in pair] for pair in results if all(pair)]
        for part, shares in kept.items():
            raw, smoothed = scoring.openings(shapes)[part].T
            shares.append(100 * np.nanstd(smoothed) / np.nanstd(raw))
            lags.append(scoring.lag_frames(raw, smoothed))
    for part, shares in kept.items():
        yield Row(f"Movement of the {part} kept, mean over {len(shares)} clips", float(np.mean(shares)), "%")
        yield Row("In the worst clip", min(shares, default=np.nan), "%")
    yield Row("Frames late, worst clip", max(lags, default=np.nan))
