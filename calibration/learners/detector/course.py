"""What the detector's three stages learn from, and how much of it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene
from calibration.data.people import VALIDATION_SHARE, split_validation
from calibration.data.shapes import complete_shapes
from calibration.learners.detector.boxes import boxes_of, gather_photos
from calibration.learners.detector.crops import Crops, Sight
from calibration.learners.detector.mining import Backdrops
from calibration.learners.detector.objects import Objects, load_objects
from calibration.learners.detector.trees import NO_CASCADE
from calibration.progress import Report
from tracker.arrays import Array
from tracker.model.detector import JUDGE_CELLS, JUDGE_OBJECT, WINDOW_CELLS, WINDOW_OBJECT
from tracker.model.markup import Markup

WINDOW, CLOSE = Sight(WINDOW_CELLS, WINDOW_OBJECT), Sight(JUDGE_CELLS, JUDGE_OBJECT)
MAX_FROM_SET = 24_000  # more cost memory and gain nothing
FULL_EFFORT_OBJECTS = 30_000  # with fewer, every count in the recipe shrinks
FILL_VISITS, FILL_CROPS = 200, 16  # plain backgrounds, to put around and over objects
# How far off the scan's nearest window can be: across, down, in log size, and turned.
WINDOW_MISS = (0.11, 0.11, 0.2, 0.8)
# Most objects are rolled by only this many radians; those that are only boxed already have their own roll.
UPRIGHT, USUAL_ROLL, BOXED_ROLL = 0.85, 0.2, 0.08
SCREEN_MISS = (0.05, 0.05, 0.08, 0.13)  # deviations of the box that the judge is given


@dataclass(frozen=True, eq=False)
class Course:
    objects: Objects
    backdrops: Backdrops
    fill: Crops
    rng: Generator
    report: Report

    @property
    def effort(self) -> float:
        return min(self.objects.crops.count / FULL_EFFORT_OBJECTS, 1)

    def scaled(self, full: int, least: int) -> int:
        return max(round(full * self.effort), least)

    def draw_objects(self, *shape: int) -> Array:
        return self.rng.choice(len(self.objects.chances), shape, p=self.objects.chances)

    def view(self, crops: Crops, indices: Array, corrections: Array, sight: Sight) -> tuple[Array, Array]:
        """Features, and whether each is of a mirror image."""
        mirrored = (self.rng.random(len(indices)) < 0.5) & self.backdrops.mirrors
        return crops.view(indices, corrections, mirrored, sight, self.fill, self.rng), mirrored

    def object_views(self, indices: Array, sight: Sight) -> tuple[Array, Array]:
        """Their features, and all the targets of a judge."""
        rng, count, shapes = self.rng, len(indices), self.objects.shapes[indices]
        boxed = np.isnan(shapes[:, 0, 0])
        if sight == WINDOW:
            corrections, upright = rng.uniform(-1, 1, (count, 4)) * WINDOW_MISS, rng.random(count) < UPRIGHT
            corrections[upright, 3] = rng.normal(0, np.where(boxed[upright], BOXED_ROLL, USUAL_ROLL))
        else:
            corrections = rng.normal(0, SCREEN_MISS, (count, 4)) * rng.uniform(0.3, 1.6, (count, 1))
        features, mirrored = self.view(self.objects.crops, indices, corrections, sight)
        # A scene's box has no roll, and is too rough for the judge to learn a place from.
        corrections[boxed, 3 if sight == WINDOW else 0 :] = np.nan
        targets = [np.ones((count, 1)), corrections, shapes[np.arange(count), mirrored.astype(int)]]
        return features, np.hstack(targets, dtype=np.float32)


def split_scenes(scenes: Sequence[Scene]) -> tuple[list[Scene], list[Scene]]:
    """(training, validation), by a hash of each photo's name."""
    held = [zlib.crc32(s.image_path.stem.encode(errors="replace")) < VALIDATION_SHARE * 2**32 for s in scenes]
    training, validation = (
        [s for s, out in zip(scenes, held, strict=True) if out == side] for side in (0, 1)
    )
    return training, validation


def plan_course(
    sets: Sequence[Sequence[Sample]], markup: Markup, scenes: Sequence[Scene], rng: Generator, report: Report
) -> Course:
    scenes, held_out = split_scenes(scenes)
    unseen = {scene.image_path.resolve() for scene in held_out}
    samples, numbers = list[Sample](), list[int]()
    for number, whole in enumerate(sorted(sets, key=len)):  # so that their order doesn't matter
        some = split_validation(whole)[0] if len(whole) > 1 else whole
        some = [some[row] for row in np.sort(rng.permutation(len(some))[:MAX_FROM_SET])]
        some = [sample for sample in some if sample.image_path.resolve() not in unseen] or some
        samples += some
        numbers += [number] * len(some)
    boxes, shapes = boxes_of(complete_shapes(np.array([sample.points for sample in samples]), markup), markup)
    photos = gather_photos(samples, boxes, scenes)
    objects = load_objects(photos, boxes, shapes, numbers, markup, report)

    # Without scenes, the samples' own photos must serve, though they may show objects that nobody labelled.
    known = {
        path: np.vstack([photo.boxed, boxes[photo.samples]])
        for path, photo in photos.items()
        if photo.is_scene or not scenes
    }
    course = Course(
        objects, Backdrops(known, bool(markup.mirror_pairs)), Crops(FILL_VISITS * FILL_CROPS), rng, report
    )
    for visit in course.backdrops.visits(course.scaled(FILL_VISITS, 30), rng):
        origins = rng.permutation(visit.survivors(NO_CASCADE))[:FILL_CROPS]
        course.fill.add(visit.frame, visit.pyramid.boxes(origins, 0))
    return course
