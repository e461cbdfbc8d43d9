import numpy as np
import pytest

from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene, read_scenes
from calibration.data.sets import LabelledSet
from calibration.learners.detector.boxes import boxes_of, gather_photos
from calibration.learners.detector.graph import export_network
from calibration.learners.detector.network import WindowNetwork
from calibration.learners.recipe import Recipe
from calibration.practice import STOVE
from calibration.specialise import detector
from calibration.train import train_model
from tracker import HaartrackError, load_model
from tracker.model.shape_model import to_image


def test_the_network_learns_what_is_taught_and_its_graph_agrees():
    rng = np.random.default_rng(0)
    features = rng.integers(0, 80, (64, 10 * 7 * 7), np.uint8)
    targets = np.column_stack([np.arange(64) % 2, rng.normal(0, 0.1, 64)]).astype(np.float32)
    targets[::2, 1] = np.nan
    layers = ((16, 3, 1), (16, 3, 2), (32, 2, 1))
    network = WindowNetwork(layers, (1, 0.1), (1, 0.5), 200, learning_rate=0.01).fit(features, targets)
    outputs = network.predict(features)
    assert (
        np.array_equal(outputs[:, 0] > 0, targets[:, 0]) and np.abs(outputs - targets)[1::2, 1].mean() < 0.02
    )
    exported = export_network(network, features.shape[1]).run(features=features)["outputs"]
    assert (np.abs(exported - outputs).mean(0) < 0.05 * outputs.std(0)).all()


def test_a_box_turns_with_its_shape_and_just_holds_it():
    upright = np.random.default_rng(0).normal(size=(STOVE.point_count, 2))
    shapes = np.array([to_image(upright, (30 * np.cos(t), 30 * np.sin(t), 99, 50)) for t in (-0.5, 0, 0.5)])
    boxes, in_boxes = boxes_of(shapes, STOVE)
    assert np.allclose(np.arctan2(boxes[:, 1], boxes[:, 0]), (-0.5, 0, 0.5), atol=1e-4)
    assert np.allclose(np.abs(in_boxes).max((1, 2)), 0.5)
    assert np.allclose(list(map(to_image, in_boxes, boxes, strict=True)), shapes, atol=1e-3)


def test_objects_labelled_both_ways_teach_how_a_scenes_boxes_differ(tmp_path):
    paths = [tmp_path / f"{n}.png" for n in range(26)]
    scenes = [Scene(path, np.float32([[10, 10, 40, 50]]), np.array([False])) for path in paths]
    samples, ours = [Sample(path, np.zeros((3, 2))) for path in paths[1:]], np.float32([[42, 0, 30, 41]])
    assert np.allclose(gather_photos(samples, ours.repeat(25, 0), scenes)[paths[0]].wanted, ours, atol=1e-3)


HEADER = "image,x,y,width,height,ignore\n"


def test_scenes_group_their_rows_and_may_be_empty(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.png").touch()
    rows = "a.png,1,2,3,4,0\r\nb.png\r\n\r\na.png, 5,6,7,8,1\r\n,,,,,\r\n"
    (tmp_path / "boxes.csv").write_text("\ufeff" + HEADER.title() + rows, "utf-8")
    first, second = read_scenes(tmp_path)
    assert first.boxes.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]] and first.ignored.tolist() == [False, True]
    assert second.image_path.name == "b.png" and second.boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "columns"),
        (HEADER.replace(",", ";"), "comma-separated"),
        (HEADER, "no photos"),
        (HEADER + "c.png,1,2,3,4", "2: can't find the image"),
        (HEADER + "a.png,1,2,wide,4", "not a number"),
        (HEADER + "a.png,1,2,-3,4", "no box"),
        (HEADER + "a.png,1,nan,3,4", "no box"),
        (HEADER + "a.png,1,5,2,5,3,5,4,5", "more cells"),
    ],
)
def test_bad_scenes_name_their_cause(tmp_path, text, cause):
    (tmp_path / "a.png").touch()
    (tmp_path / "boxes.csv").write_text(text)
    with pytest.raises(HaartrackError, match=cause):
        read_scenes(tmp_path / "boxes.csv")


def test_a_second_run_takes_the_finished_detector_unless_a_photo_changed(tmp_path, monkeypatch):
    model, lessons = load_model(), []
    monkeypatch.setattr(detector, "learn_detector", lambda *_: lessons.append(1) or model.detector)
    photo = tmp_path / "a.png"
    sets = [LabelledSet([Sample(photo, model.box_shape, str(person)) for person in range(4)])]
    options = {"scenes": [Scene(photo, np.ones((1, 4)), np.array([False]))], "parts": ["detector"]}
    for content, learned in ((b"one", 1), (None, 1), (b"another", 2)):
        if content:
            photo.write_bytes(content)
        train_model(sets, model.markup, Recipe(()), base=model, folder=tmp_path / "work", **options)
        assert len(lessons) == learned
