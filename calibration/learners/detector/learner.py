"""The detector's recipe, top to bottom. Pairs of counts are for many objects, and the least."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene
from calibration.learners.detector.course import CLOSE, WINDOW, Course, plan_course
from calibration.learners.detector.crops import Crops
from calibration.learners.detector.graph import export_network
from calibration.learners.detector.teaching import NEW_HARDNESS, Lesson
from calibration.learners.detector.trees import NO_CASCADE, add_stages
from calibration.progress import Report, no_report
from tracker.arrays import Array
from tracker.features.cells import read_windows
from tracker.locate.detection import SAME_VIEW, judged, screened
from tracker.model.detector import JUDGE_FEATURES, LOGIT, WINDOW_CELLS, WINDOW_FEATURES, Cascade, Detector
from tracker.model.graph import Graph
from tracker.model.markup import Markup

CASCADE_ROUNDS = (2, 2, 4, 4, 6, 6)  # stages to add before new backgrounds are mined
CASCADE_VISITS, CASCADE_WINDOWS, TREE_DRAWS = (500, 30), (120_000, 4000), (24_000, 1500)
RARE_ENOUGH = 0.004  # of the windows: fewer survivors cost the screen less than more trees would
SCREEN = Lesson(
    "screen", WINDOW, ((128, WINDOW_CELLS, 1), (64, 1, 1)), (16_000, 200), (192, 320), (0.2, 0.35, 0.45)
)
JUDGE = Lesson(
    "judge",
    CLOSE,
    ((32, 3, 1), (64, 3, 2), (64, 3, 1), (160, 4, 1)),
    (54_000, 220),
    (56, 72),
    (0.06, 0.08, 0.1, 0.12, 0.12, 0.12, 0.12, 0.14, 0.14),
)
VISITS, SCREEN_WINDOWS = (2500, 40), (350_000, 8000)  # in each round
FIRST_POOL = (20, 2000)  # visits and windows
# For each visit: the screen's best that the judge sees, how many of them it keeps, and room in its pool.
JUDGED, KEPT, ROOM = 100, 20, 48
KEPT_LOGIT = -4.0  # a background that scores less teaches nothing
NOVICE_DOUBT = 3.0  # log odds: a judge that has seen few backgrounds is too sure of new ones
BACKGROUND_JITTER = (0.04, 0.04, 0.07, 0.13)


def learn_detector(
    sets: Sequence[Sequence[Sample]],
    markup: Markup,
    scenes: Sequence[Scene] = (),
    seed: int = 0,
    report: Report = no_report,
) -> Detector:
    """The validation people of each set, and as large a share of the scenes, are left out."""
    with threadpool_limits(1):  # also makes the result the same for any number of cores
        course = plan_course(sets, markup, scenes, np.random.default_rng(seed), report)
        cascade = _learn_cascade(course)
        detector = _learn_judge(course, cascade, _learn_screen(course, cascade))
    for stage in ("cascade", SCREEN.name, JUDGE.name):
        report(f"detector's {stage}", 1.0)
    return detector


def _mine_windows(
    course: Course, cascade: Cascade, visits: int, wanted: int, screen: Graph | None = None
) -> tuple[Array, float]:
    """Backgrounds that pass the cascade, drawn by their odds with a `screen`; and the share that pass."""
    found, passed, windows = [], 0, 0
    for visit in course.backdrops.visits(visits, course.rng):
        origins, pyramid = visit.survivors(cascade), visit.pyramid
        passed, windows = passed + len(origins), windows + int(np.count_nonzero(pyramid.layout.levels))
        ranks = course.rng.gumbel(size=len(origins))
        if screen:
            ranks += screened(screen, pyramid, origins, visit.quarter_turns).logits
        found.append(
            read_windows(pyramid.planes, origins[np.argsort(-ranks)[: wanted // visits]], visit.offsets)
        )
    return np.concatenate(found), passed / max(windows, 1)


def _learn_cascade(course: Course) -> Cascade:
    cascade, count = NO_CASCADE, course.scaled(*CASCADE_WINDOWS)
    for stages in CASCADE_ROUNDS:
        course.report("detector's cascade", len(cascade.floors) / sum(CASCADE_ROUNDS))
        backgrounds, share = _mine_windows(course, cascade, course.scaled(*CASCADE_VISITS), count)
        if share < RARE_ENOUGH:
            break
        objects = np.vstack(
            [course.object_views(some, WINDOW)[0] for some in course.draw_objects(count // 200, 200)]
        )
        cascade = add_stages(cascade, objects, backgrounds, stages, course.scaled(*TREE_DRAWS), course.rng)
    return cascade


def _learn_screen(course: Course, cascade: Cascade) -> Graph:
    network = SCREEN.new_network(course, course.objects.modes[:0])
    # The cascade of an easy object may pass nothing, so the pool begins with any backgrounds.
    pool, screen = _mine_windows(course, NO_CASCADE, *FIRST_POOL)[0], None
    for share in SCREEN.rounds:
        counts = course.scaled(*VISITS), course.scaled(*SCREEN_WINDOWS)
        pool = np.vstack([pool, _mine_windows(course, cascade, *counts, screen)[0]])
        SCREEN.teach(course, network, share, pool.__getitem__, np.full(len(pool), NEW_HARDNESS))
        screen = export_network(network, WINDOW_FEATURES)
    assert screen
    return screen


def _learn_judge(course: Course, cascade: Cascade, screen: Graph) -> Detector:
    objects, visits = course.objects, course.scaled(*VISITS)
    network = JUDGE.new_network(course, objects.modes)
    # The screen stands in for the judge, which is not asked before it has learned.
    detector = Detector(cascade, screen, screen, objects.mean, objects.modes, course.backdrops.mirrors)
    pool, hardness = Crops(visits * ROOM), np.full(visits * ROOM, -1.0)

    def backgrounds(indices: Array) -> Array:
        return course.view(pool, indices, course.rng.normal(0, BACKGROUND_JITTER, (len(indices), 4)), CLOSE)[
            0
        ]

    for number, share in enumerate(JUDGE.rounds):
        slots = iter(np.argsort(hardness, kind="stable").tolist())  # the empty ones, then the easiest
        for visit in course.backdrops.visits(visits, course.rng):
            origins = visit.survivors(cascade)
            if not number and len(origins) < KEPT:  # as for the screen
                origins = visit.survivors(NO_CASCADE)
            hits = screened(screen, visit.pyramid, origins, visit.quarter_turns)
            hits = hits.only(visit.is_background(hits.boxes)).best(-np.inf, SAME_VIEW, JUDGED)
            if number:
                hits = judged(detector, visit.frame, hits.boxes)
                hits = hits.only(visit.is_background(hits.boxes)).best(KEPT_LOGIT, SAME_VIEW, KEPT)
            for box, slot in zip(hits.boxes[:KEPT], slots, strict=False):
                pool.put(slot, visit.frame, box)
                hardness[slot] = NEW_HARDNESS
        JUDGE.teach(course, network, share, backgrounds, hardness[: pool.count])
        detector = replace(detector, judge=export_network(network, JUDGE_FEATURES))
    network.biases_[-1][LOGIT] -= NOVICE_DOUBT * (1 - course.effort)
    return replace(detector, judge=export_network(network, JUDGE_FEATURES))
