"""Scenes of two people, from public-domain portraits: Grace Hopper (US Navy) and Eileen Collins (NASA)."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from calibration.data.labels import Sample
from tracker.source.demo import portrait

BACKDROP = 90
FIXTURES = Path(__file__).parents[1] / "fixtures"
HOPPER, COLLINS = "hopper", "collins"
# The true points are model-labelled by dlib, so that no test has the tracker mark its own work. Two good
# fits of these portraits lie within this share of the eye distance of each other.
CLOSE = 0.05


@cache
def head(who):
    """A picture of the head, and its points."""
    picture, (left, top, right, bottom) = {
        HOPPER: (portrait, (110, 40, 410, 400)),
        COLLINS: (lambda: data.astronaut()[..., ::-1].copy(), (140, 10, 310, 215)),
    }[who]
    points = np.array(json.loads((FIXTURES / "portraits.json").read_text())[who], np.float32)
    return picture()[top:bottom, left:right], points - np.float32([left, top])


def scene(*places, size=(640, 360), backdrop=BACKDROP):
    """A frame with a head at each (x, y, face width[, who]), and each one's true points."""
    frame, truths = np.full((size[1], size[0], 3), backdrop, np.uint8), []
    for x, y, width, *who in places:
        picture, points = head(who[0] if who else HOPPER)
        scale = width / np.ptp(points[:, 0])
        motion = np.column_stack([scale * np.eye(2), (x, y) - scale * points.mean(0)])
        blurred = cv2.GaussianBlur(picture, (0, 0), 0.35 / scale)
        cv2.warpAffine(blurred, motion, size, frame, borderMode=cv2.BORDER_TRANSPARENT)
        truths.append(points @ motion[:, :2] + motion[:, 2])
    return frame, truths


def error(points, truth):
    return np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(truth[36] - truth[45])


def labelled_portraits(folder, count, people=1, shift=(0, 0)):
    """Samples of the portrait in several places. `shift` moves the labels, in face widths."""
    rng, samples = np.random.default_rng(0), []
    for index in range(count):
        width = rng.uniform(70, 100)
        frame, (points,) = scene((*rng.uniform(90, 130, 2), width), size=(220, 220))
        path = folder / f"{index}.png"
        cv2.imwrite(str(path), frame)
        samples.append(
            Sample(path, (points + np.multiply(shift, width)).astype(np.float32), f"p{index % people}")
        )
    return samples
