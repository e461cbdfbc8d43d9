"""The rendered videos must show each point where their truth says it is."""

import re

import cv2
import numpy as np
import pytest

from benchmarks import data, scenes, scoring
from benchmarks.__main__ import SUITES
from benchmarks.processes import ROOT
from calibration.data.labels import Sample

MARKED = [19, 30, 57]  # a brow, the nose's tip and the lower lip: each deformation moves one of them


def arc(centre, radii, start, stop, count):
    angles = np.radians(np.linspace(start, stop, count))
    return np.add(centre, np.column_stack([np.cos(angles), np.sin(angles)]) * radii)


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """A black photo of a schematic face, with a white dot on each marked point."""
    monkeypatch.setattr(data, "CACHE", tmp_path / "cache")
    parts = [
        arc((150, 130), (70, 100), 180, 0, 17),
        *(arc((x, 115), (22, 12), 200, 340, 5) for x in (118, 182)),
        np.linspace((150, 125), (150, 160), 4),
        arc((150, 165), (14, 6), 170, 10, 5),
        *(arc((x, 130), (14, 7), 180, 480, 6) for x in (120, 180)),
        arc((150, 195), (28, 15), 180, 510, 12),
        arc((150, 195), (22, 3), 180, 495, 8),
    ]
    points = np.concatenate(parts).round().astype(np.float32)
    image = np.zeros((300, 300, 3), np.uint8)
    for point in points[MARKED].astype(int):
        cv2.circle(image, point.tolist(), 2, (255, 255, 255), cv2.FILLED)
    cv2.imwrite(str(tmp_path / "face.png"), image)
    return Sample(tmp_path / "face.png", points)


def dot_offset(frame, point):
    window = cv2.getRectSubPix(frame[..., 1].copy(), (9, 9), point.tolist(), patchType=cv2.CV_32F)
    moments = cv2.moments((window - 40).clip(0))
    return np.hypot(moments["m10"] / moments["m00"] - 4, moments["m01"] / moments["m00"] - 4)


@pytest.mark.parametrize(
    ("kind", "variant"),
    [(scenes.moving_face, "motion"), (scenes.moving_face, "head turns"), (scenes.rigid_face, "swaying")],
)
def test_marked_points_are_where_the_truth_says(sample, kind, variant):
    video = scenes.scene(kind, [sample], variant)
    frames = zip(data.pictures(video.path), video.truth[:, 0], strict=True)
    offsets = [dot_offset(frame, point) for frame, points in frames for point in points[MARKED]]
    assert np.ptp(video.truth[:, 0, 30, 0]) > 20
    assert np.mean(offsets) < 0.25 and max(offsets) < 0.8


def test_a_frozen_expression_loses(sample):
    gaps = {
        condition: scoring.openings(scenes.scene(scenes.moving_face, [sample], condition).truth[:, 0])
        for condition in ("motion", "expression")
    }
    for part in ("eyelids", "lips", "brows"):
        assert np.ptp(gaps["motion"][part]) < 1e-4
        assert np.ptp(gaps["expression"][part]) > 0.05


def test_a_still_scene_has_the_stated_noise(sample):
    video = scenes.scene(scenes.rigid_face, [sample], "still")
    corner = [cv2.cvtColor(frame[:60, :60], cv2.COLOR_BGR2GRAY) for frame in data.pictures(video.path)]
    assert np.std(corner, axis=0, ddof=1).mean() == pytest.approx(3, abs=0.15)


def test_a_crowd_has_small_faces_and_two_that_enter(sample):
    x = scenes.scene(scenes.crowd, [sample] * 6, "360").truth[..., 0]
    widths, in_view = np.ptp(x, axis=2), ((x >= 0) & (x < 640)).any(axis=2)
    assert widths[:, ::2].min() >= 32 and widths[:, ::2].max() <= 48 < widths[:, 1::2].min()
    assert in_view[0].tolist() == [False, True, True, True, True, False] and in_view[-1].all()


def test_the_splits_share_no_clip_and_no_image(real_data):
    tune, report = (data.Setup(real_data, split) for split in ("tune", "report"))
    assert len(report.images) == 689 and tune.images
    assert not {s.image_path for s in tune.images} & {s.image_path for s in report.images}
    assert sorted(tune.clips("") + report.clips("")) == sorted(tune.clips("", both_splits=True))


def test_the_docs_have_a_section_for_each_suite():
    page = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    assert sorted(re.findall(r"<!-- /(\w+) -->", page)) == sorted([*SUITES, "conditions"])
