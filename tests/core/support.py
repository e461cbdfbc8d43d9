from functools import cache

import cv2
import numpy as np

from calibration.data.labels import Sample
from tracker import Tracker
from tracker.source.demo import portrait

BACKDROP = 90


@cache
def portrait_points():
    """Model-labelled."""
    return Tracker().fit(portrait())[0].landmarks


def scene(*places, size=(640, 360), picture=None):
    """A frame with the portrait's head at each (x, y, face width), and each one's true points."""
    frame, truths = np.full((size[1], size[0], 3), BACKDROP, np.uint8), []
    head = (portrait() if picture is None else picture)[40:400, 110:410]
    points = portrait_points() - (110, 40)
    for x, y, width in places:
        scale = width / np.ptp(points[:, 0])
        motion = np.column_stack([scale * np.eye(2), (x, y) - scale * points.mean(0)])
        blurred = cv2.GaussianBlur(head, (0, 0), 0.35 / scale)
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
