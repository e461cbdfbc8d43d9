import re
import shlex
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from calibration import practice
from calibration.cli import app
from calibration.cli.common import progress_bars
from calibration.data.labels import IMAGE_FOLDERS, read_labels, write_labels
from calibration.data.markups import read_markup
from calibration.data.sets import LabelledSet
from calibration.evaluation.metrics import point_to_point_error
from calibration.model_tree import tree_recipe
from calibration.train import PARTS, train_model
from tracker import HaartrackError, Tracker
from tracker.locate.viola_jones import box_around
from tracker.model.model_file import save_model

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
PROGRAMS = {"haartrack": [sys.executable, "-m", "tracker.cli"], "python": [sys.executable]}


def calibrate(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_tutorial(tmp_path):
    text = TUTORIAL.read_text("utf-8")
    (tmp_path / "stove.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    assert read_markup(tmp_path / "stove.toml") == practice.STOVE
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        arguments += {"train": ["--effort", "0.04"], "evaluate": ["--studied", "1"]}.get(arguments[1], [])
        done = subprocess.run(PROGRAMS[program] + arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    rows = np.genfromtxt(tmp_path / "stove.csv", delimiter=",", names=True)
    tracked = np.array([[rows[f"{axis}_{n}"] for axis in "xy"] for n in range(28)]).transpose(2, 0, 1)
    truth = np.array([points for _, points in practice.clip_frames(75, seed=2)])
    assert np.nanmean(point_to_point_error(tracked, truth, practice.STOVE)) < 0.03
    assert rows["success"].mean() > 0.9
    assert len(read_labels(tmp_path / "more")) == 10

    tracker, (image, points) = Tracker(model=tmp_path / "stove.haar"), next(practice.clip_frames(1, seed=5))
    away, back = np.roll(image, 160, 1), np.roll(image, 90, 1)
    away[:, :70] = away[:, -70:] = 128
    results = [
        tracker.update(frame, n / 25) for n, frame in enumerate([image] * 5 + [away] * 10 + [back] * 9)
    ]
    assert all(results[:5]) and not any(results[5:15])
    assert np.abs(results[-1][0].landmarks - points - (90, 0)).mean() < 3

    page = (tmp_path / "stove.html").read_text("utf-8")
    assert page.count("<h2>") == 9
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 6


@pytest.fixture(scope="module")
def stove(tree_models, tmp_path_factory):
    """A model, and a clip that stands still for most of its length."""
    folder, frames = tmp_path_factory.mktemp("clip"), list(practice.clip_frames(16, seed=3))
    frames = frames[:1] * 24 + frames
    video = cv2.VideoWriter(str(folder / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, practice.SIZE)
    for image, _ in frames:
        video.write(image)
    video.release()
    save_model(tree_models["signed"], folder / "<b>.haar")
    box = ",".join(map(str, box_around(frames[0][1], is_face=False)))
    return [folder / "clip.avi", "--model", folder / "<b>.haar", "--box", box], [
        points for _, points in frames
    ]


@pytest.mark.parametrize("label_format", IMAGE_FOLDERS)
def test_prelabelled_frames_are_varied_and_read_back(stove, tmp_path, label_format):
    arguments, truth = stove
    calibrate("prelabel", *arguments, "--out", tmp_path, "--frames", 5, "--format", label_format)
    samples = read_labels(tmp_path)
    indices = [int(sample.image_path.stem[-6:]) - 1 for sample in samples]
    assert len(indices) == 5 and sum(index > 24 for index in indices) >= 3
    assert not any(2 < index <= 24 for index in indices)  # frozen, once the encoder's quality has settled
    for index, sample in zip(indices, samples, strict=True):
        assert point_to_point_error(sample.points, truth[index], practice.STOVE) < 0.04
    with pytest.raises(HaartrackError, match="not an empty folder"):
        calibrate("prelabel", *arguments, "--out", tmp_path)
    assert len(read_labels(tmp_path)) == 5


def test_the_report_on_trees_with_a_hidden_point_keeps_names_as_text(stove, unseen, tmp_path):
    labels, header = tmp_path / "labels.csv", "image," + ",".join(f"x{n},y{n}" for n in range(28))
    cells = ",".join(map(str, unseen[0].points.ravel()[:-2]))
    labels.write_text(f"{header}\n{unseen[0].image_path},{cells},,\n")
    output = calibrate("evaluate", stove[0][2], labels, "--report", tmp_path / "report.html")
    assert float(re.search(r"fitted.*?point-to-point\D+([\d.]+)", output)[1]) < 0.03
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;.haar" in page and "<b>" not in page and "<td>nan" not in page


def test_trees_take_groups_and_the_report_compares_them(tree_models, photos, tmp_path):
    people = [replace(sample, person=f"[/b]<i>{index % 4}") for index, sample in enumerate(photos)]
    recipe, parts = tree_recipe(16, 0.1, "signed", ["gradients"], "circles", [0.11]), ["appearance", "groups"]
    grouped = train_model(
        [LabelledSet(people)], practice.STOVE, recipe, 2, base=tree_models["distance"], parts=parts
    )
    save_model(grouped, tmp_path / "groups.haar")
    save_model(tree_models["distance"], tmp_path / "control.haar")
    write_labels(people[::2], tmp_path, "csv", practice.STOVE)
    options = "--control", tmp_path / "control.haar", "--report", tmp_path / "r.html", "--studied", 1
    output = calibrate("evaluate", tmp_path / "groups.haar", tmp_path, *options)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "on [/b]<i>2" in output and "on [/b]&lt;i&gt;2" in page
    assert all(f"<td>{function}</td>" in page for function in ("best group", "control model", "own profile"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--effort", "nan"], "--effort"),
        (["--groups", "0"], "--groups"),
        (["--groups", "30"], "groups"),
        (["--target", "distance"], "needs --learner model-tree"),
        (["--learner", "model-tree", "--channels", "heat"], "'heat' is not one of"),
        (["--learner", "model-tree", "--radii", "3"], "learning radii"),
        (["--markup", "ibug68"], "landmarks.csv:2: 28 points, but the markup ibug68 has 68"),
        (["--markup", "absent.toml"], "neither a markup file"),
        (["--from", "m.haar", "--only", "threshold", "--markup", "ibug68"], "can't change the markup"),
        (["--from", "m.haar", "--only", "threshold", "--groups", "2"], "--groups needs --only groups"),
        (["--from", "m.haar", "--only", "groups", "--scenes", "s"], "--scenes needs --only detector"),
        (["--from", "m.haar", "--only", "speech"], "needs --speech"),
    ],
)
def test_training_refuses_bad_options_before_it_starts(photos, tmp_path, options, message):
    with pytest.raises(HaartrackError, match=message):
        calibrate("train", photos[0].image_path.parent, "--out", tmp_path / "model.haar", *options)
    assert not list(tmp_path.iterdir())


def test_a_training_that_fails_late_leaves_the_earlier_model(tree_models, photos, tmp_path, monkeypatch):
    def fail(*_):
        raise HaartrackError("out of luck")

    monkeypatch.setattr("calibration.train.learn_chain", lambda *_: tree_models["signed"])
    monkeypatch.setitem(PARTS, "threshold", fail)
    (tmp_path / "model.haar").write_bytes(b"earlier")
    with pytest.raises(HaartrackError, match="out of luck"):
        calibrate("train", photos[0].image_path.parent, "--out", tmp_path / "model.haar")
    assert (tmp_path / "model.haar").read_bytes() == b"earlier"


def test_a_part_is_not_learned_again_by_another_learner(stove, photos, tmp_path):
    again = "--out", tmp_path / "m.haar", "--from", stove[0][2], "--only", "threshold"
    for options in ([], ["--learner", "model-tree"]):  # the model also reads colour
        with pytest.raises(HaartrackError, match="--learner and --channels"):
            calibrate("train", photos[0].image_path.parent, *again, *options)


def test_a_killed_training_leaves_no_pictures(photos, tmp_path):
    arguments = "calibrate", "train", photos[0].image_path.parent, "--out", tmp_path / "m.haar"
    with subprocess.Popen([*PROGRAMS["haartrack"], *arguments]) as run:
        while run.poll() is None and not (tmp_path / "m.haar.training" / "pixels").exists():
            time.sleep(0.05)
        run.terminate()
    assert run.returncode == 143 and not list(tmp_path.iterdir())


def test_training_never_overwrites_the_labels(photos):
    folder = photos[0].image_path.parent
    with pytest.raises(HaartrackError, match="won't be overwritten"):
        calibrate("train", folder, "--out", folder / "landmarks.csv")


def test_a_log_shows_each_quarter_of_a_part_once(capsys):
    with progress_bars() as report:
        for share in (0, 0.1, 0.3, 0.4, 0.8, 0.99, 1, 1):
            report("stage", share)
    assert capsys.readouterr().err.splitlines() == ["stage: 25%", "stage: 75%", "stage: done"]
