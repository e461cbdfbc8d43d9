"""Which faces are found in photos, and how fast, beside YuNet. It needs the large sets and `peers/`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import process_time

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.data import Setup
from benchmarks.results import Plot, Result, Row, Table
from benchmarks.suites.faces import audit_groups, samples_of
from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene, read_scenes
from calibration.learners.detector.course import split_scenes
from tracker.fit.fitter import Fitter
from tracker.footage.stream import FACES_IN_A_FILE
from tracker.locate.search import MIN_FACE, STILL, VIDEO, Search
from tracker.source.photo import read_image

type Find = Callable[[np.ndarray], np.ndarray]  # from a BGR picture to boxes (faces, 4): x, y, width, height

SCORED_WIDTH = 32  # pixels
LEAST_OVERLAP = 0.3  # intersection over union; our points leave out the forehead that a box takes in
YUNET_SCORE, YUNET_SHRINK = 0.6, 2
CROPS = {"FairFace": "fairface", "CFP's profiles": "cfp", "Masks": "masks"}
CARES = {
    "Looser": STILL._replace(strictness=0, screen_logit=-4),
    "As for a still": STILL,
    "Quicker": STILL._replace(screen_logit=-2),
    "As for a video": VIDEO,
    "Stricter": VIDEO._replace(strictness=2 * VIDEO.strictness, screen_logit=0),
}


def _boxes_around(shapes: Sequence[np.ndarray]) -> np.ndarray:
    corners = [(np.nanmin(points, 0), np.nanmax(points, 0)) for points in shapes]
    return np.reshape([(*low, *(high - low)) for low, high in corners], (-1, 4))


def _contenders(setup: Setup) -> dict[str, Find]:
    tracker = setup.tracker(max_faces=FACES_IN_A_FILE)
    network = cv2.FaceDetectorYN.create(str(setup.data / "peers" / "yunet.onnx"), "", (32, 32), YUNET_SCORE)

    def yunet(image: np.ndarray) -> np.ndarray:
        small = cv2.resize(image, None, fx=1 / YUNET_SHRINK, fy=1 / YUNET_SHRINK)
        network.setInputSize(small.shape[1::-1])
        faces = network.detect(small)[1]
        return np.zeros((0, 4)) if faces is None else YUNET_SHRINK * faces[:, :4]

    return {
        "haartrack": lambda image: _boxes_around([f.landmarks for f in tracker.fit(image)]),
        "YuNet": yunet,
    }


def matched(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each true box, whether a found one is on it. None counts twice."""
    low = np.maximum(found[:, None, :2], truth[:, :2])
    high = np.minimum(found[:, None, :2] + found[:, None, 2:], truth[:, :2] + truth[:, 2:])
    shared = (high - low).clip(0).prod(2)
    overlaps = shared / (found[:, None, 2:].prod(2) + truth[:, 2:].prod(1) - shared)
    rows, columns = linear_sum_assignment(np.where(overlaps >= LEAST_OVERLAP, overlaps, 0), maximize=True)
    return np.isin(np.arange(len(truth)), columns[overlaps[rows, columns] >= LEAST_OVERLAP])


def _in_scenes(finders: dict[str, Find], scenes: Sequence[Scene]) -> dict[str, tuple[float, float, float]]:
    """Each one's recall in %, false faces an image and milliseconds an image. They take turns."""
    totals = defaultdict[str, np.ndarray](lambda: np.zeros(4))
    for find in finders.values():
        find(read_image(scenes[0].image_path))
    for scene in scenes:
        image, scored = read_image(scene.image_path), (scene.boxes[:, 2] >= SCORED_WIDTH) & ~scene.ignored
        for name, find in finders.items():
            began = process_time()
            boxes = find(image)
            seconds, hit = process_time() - began, matched(boxes, scene.boxes)
            totals[name] += hit[scored].sum(), scored.sum(), len(boxes) - hit.sum(), seconds
    return {
        name: (100 * hits / faces, false / len(scenes), 1000 * seconds / len(scenes))
        for name, (hits, faces, false, seconds) in totals.items()
    }


def _worst_group(setup: Setup, samples: Sequence[Sample], found: np.ndarray) -> str:
    groups = audit_groups(setup, samples)
    worst = min(groups, key=lambda group: found[groups[group]].mean())
    return f"{100 * found[groups[worst]].mean():.1f} ({worst}, {len(groups[worst])} faces)"


def finding(setup: Setup) -> Iterator[Result]:
    """Faces found in WIDER, FairFace, CFP and masks, beside YuNet; recall against time."""
    wider, contenders = setup.data / "stills" / "wider", _contenders(setup)
    tune = setup.split == "tune"
    scenes = setup.some(
        split_scenes(read_scenes(wider / "train"))[1] if tune else read_scenes(wider / "test"), 30
    )
    figures = _in_scenes(contenders, scenes)
    yield Row(
        "WIDER: the speed of the whole `fit`, over YuNet's",
        figures["YuNet"][2] / figures["haartrack"][2],
        "×",
    )
    names = [f"WIDER, faces of {SCORED_WIDTH} px or more: found (%)", "False faces an image", "ms an image"]
    rows: list[Sequence[object]] = list(zip(names, *figures.values(), strict=True))
    for title, name in CROPS.items():
        samples = samples_of(setup, name)
        pairs = ((read_image(sample.image_path), _boxes_around([sample.points])) for sample in samples)
        found = np.array(
            [[matched(find(image), box)[0] for find in contenders.values()] for image, box in pairs]
        )
        rows.append([f"{title}: found (%)", *100 * found.mean(0)])
        if name == "fairface" and not tune:
            rows.append(
                [
                    "Its worst group by age, gender or race",
                    *(_worst_group(setup, samples, f) for f in found.T),
                ]
            )
    yield Table(["", *contenders], rows)
    yield from _curve(setup, scenes, figures["YuNet"])


def _curve(setup: Setup, scenes: Sequence[Scene], yunet: tuple[float, float, float]) -> Iterator[Result]:
    """The search alone, without a still's last polish."""
    model, fitter = setup.model, Fitter(setup.model)

    def find(search: Search, care: str, image: np.ndarray) -> np.ndarray:
        return _boxes_around([fit.points for fit in search.whole(image, CARES[care])])

    finders: dict[str, Find] = {}
    for care, width in [
        *((care, MIN_FACE) for care in CARES),
        ("As for a still", 48),
        ("As for a still", 64),
    ]:
        search = Search(model, fitter, model.stages[-1], FACES_IN_A_FILE, min_face=width)
        finders[f"{care}, `min_face` {width}"] = partial(find, search, care)
    figures = _in_scenes(finders, scenes)
    yield Table(
        ["Search", "Found (%)", "False faces an image", "ms"], [(name, *row) for name, row in figures.items()]
    )
    recalls, _, times = np.transpose(list(figures.values())[: len(CARES)])
    series = {"haartrack": (times, recalls), "YuNet, half size": ([yunet[2]], [yunet[0]])}
    yield Plot("finding", "WIDER: recall against time", "ms an image", "Found (%)", series, "o-")
