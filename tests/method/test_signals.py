"""Learning signals from a `signals.csv`."""

import cv2
import numpy as np
import pytest

from calibration.cli.sets import read_sets
from calibration.data.labels import Sample, write_labels
from calibration.data.labels.signals import COLUMNS
from calibration.data.markups import IBUG_68
from calibration.learners.joint.learner import joint_recipe
from calibration.train import train_model
from tests.core.support import COLLINS, HOPPER, scene
from tracker import HaartrackError, Tracker, load_model
from tracker.model.model_file import save_model

# Unlike the truth, so that the shipped model can't pass.
TAUGHT = {HOPPER: {"rotation_x": 0.5, "jawOpen": 0.8}, COLLINS: {"rotation_x": -0.5, "jawOpen": 0.1}}


def write_set(folder, count, columns=COLUMNS, separator=","):
    rng, samples, lines = np.random.default_rng(0), [], [separator.join(["image", *columns])]
    for index in range(count):
        who = (HOPPER, COLLINS)[index % 2]
        frame, _ = scene((80, 80, rng.uniform(80, 110), who), size=(160, 160))
        points = Tracker().fit(frame)[0].landmarks  # two faces can't teach it to bridge two labellers' habits
        cv2.imwrite(str(path := folder / f"{index}.jpg"), frame)
        samples.append(Sample(path, points))
        pupils = points[36:48].reshape(2, 6, 2).mean(1) + np.array([2, 0])
        row = dict(zip(COLUMNS[3:7], pupils.ravel(), strict=True)) | TAUGHT[who] | {"cheekPuff": rng.random()}
        lines.append(separator.join([path.name, *(f"{row.get(name, 0):.2f}" for name in columns)]))
    write_labels(samples, folder, "csv", IBUG_68)
    (folder / "signals.csv").write_text("\n".join(lines))
    return folder


def learn(folder):
    sets = read_sets([folder], [], [])
    return train_model(sets, IBUG_68, joint_recipe(IBUG_68, 100, 1), base=load_model(), parts=["signals"])


def test_signals_are_learned_saved_and_used(tmp_path):
    save_model(learn(write_set(tmp_path, 240)), tmp_path / "a.haar")
    tracker = Tracker(model=tmp_path / "a.haar", signals=True)
    hopper, collins = (tracker.fit(scene((320, 180, 100, who))[0])[0] for who in TAUGHT)
    assert hopper.pose.rx > 0.1 > -0.1 > collins.pose.rx
    assert hopper.blendshapes["jawOpen"] > 0.6 and collins.blendshapes["jawOpen"] < 0.3
    # One's labels never vary, and the other's are noise.
    assert collins.blendshapes["mouthSmileLeft"] == collins.blendshapes["cheekPuff"] == 0
    assert 1 < (hopper.pupils - hopper.landmarks[36:48].reshape(2, 6, 2).mean(1))[:, 0].mean() < 3.5


def test_rotations_alone_leave_the_rest_to_the_shipped_model(tmp_path):
    model = learn(write_set(tmp_path, 100, COLUMNS[:3], ";"))
    (face,) = Tracker(model=model, signals=True).fit(scene((320, 180, 100, COLLINS))[0])
    assert model.signals.sides is None and face.blendshapes["mouthSmileLeft"] > 0.5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("jawOpen", "jaw", "column jawOpen is missing"),
        ("0.jpg,0.50", "0.jpg,28.6", ":2: .* not in radians"),
        (",0.80,", ",80.0,", "outside 0 to 1"),
        ("1.jpg", "0.jpg", "more rows than labelled faces"),
        ("1.jpg", "9.jpg", "can't find the image"),
        ("", "", "at least 100 faces, not 4"),
    ],
)
def test_a_faulty_table_is_refused_by_its_cause(tmp_path, old, new, cause):
    table = write_set(tmp_path, 4) / "signals.csv"
    table.write_text(table.read_text().replace(old, new))
    with pytest.raises(HaartrackError, match=cause):
        learn(tmp_path)


def test_signals_alone_need_their_table(tmp_path):
    (write_set(tmp_path, 4) / "signals.csv").unlink()
    with pytest.raises(HaartrackError, match="none has one"):
        learn(tmp_path)
