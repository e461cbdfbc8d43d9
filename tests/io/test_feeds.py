"""What opentrack and avatars are sent, and the tables' signals."""

import json
import socket
import struct
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

from tests.core.support import COLLINS, scene
from tests.io.support import rows_of
from tracker import track_source
from tracker.face.pose import Pose
from tracker.model.signals import BLENDSHAPES
from tracker.sinks.live.opentrack import Opentrack
from tracker.sinks.live.performer import Performer
from tracker.sinks.live.vmc import Vmc

BRIEFLY = ("--end", "0.3")


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(0.05)

        def datagrams():
            received = []
            with suppress(TimeoutError):
                while True:
                    received.append(listener.recv(1 << 16))
            return received

        yield SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}", datagrams=datagrams)


def messages_in(datagrams):
    return [(m.message.address, m.message.params) for each in datagrams for m in OscPacket(each).messages]


def last_values(messages, address):
    return {name: values for at, (name, *values) in (m for m in messages if m[0] == address)}


class Actor:
    """Gives a performer made-up faces, at 30 a second."""

    def __init__(self, mirrored=False):
        self.performer, self.frames = Performer(mirrored, signals=True), 0

    def act(self, yaw=0.0, pitch=0.0, roll=0.0, place=(0.0, 0.0, 600.0), id=0, **shapes):
        angles = Rotation.from_euler("YXZ", (yaw, pitch, roll), degrees=True).as_euler("XYZ")
        signals = SimpleNamespace(blendshapes=np.array([shapes.get(name, 0.0) for name in BLENDSHAPES]))
        return self.show([SimpleNamespace(id=id, pose=Pose(*place, *angles), signals=signals)])

    def show(self, faces):
        self.frames += 1
        self.result = SimpleNamespace(faces=faces, timestamp_s=self.frames / 30)
        self.performer.write(self.result)
        return np.degrees(self.performer.yaw_pitch_roll)

    def shape(self, name):
        return self.performer.blendshapes[BLENDSHAPES.index(name)]

    def send(self, feed):
        feed.write(self.result)
        feed.close()


def test_opentrack_gets_centimetres_and_a_necks_degrees(receiver):
    actor = Actor()
    actor.act(75, 10, 5, place=(20.0, 30.0, 600.0))
    actor.send(Opentrack(receiver.address, actor.performer))
    assert struct.unpack("<6d", *receiver.datagrams()) == pytest.approx((2, -3, 60, 75, -10, 5))


def test_vmc_turns_bones_in_unitys_axes(receiver):
    actor = Actor()  # to their own right and down, with the eyes to their left
    actor.act(30, 10, eyeLookOutLeft=0.8, eyeLookInRight=0.8, eyeBlinkLeft=0.6, jawOpen=0.5)
    actor.send(Vmc(receiver.address, actor.performer, presets=False))
    messages = messages_in(datagrams := receiver.datagrams())
    assert max(map(len, datagrams)) <= 1472
    assert messages[0] == ("/VMC/Ext/OK", [1]) and messages[-1] == ("/VMC/Ext/Blend/Apply", [])
    bones = last_values(messages, "/VMC/Ext/Bone/Pos")
    # An avatar faces +z, with +x to its right and +y up.
    head, eye = (Rotation.from_quat(bones[name][3:]).apply((0, 0, 1)) for name in ("Head", "LeftEye"))
    assert head == pytest.approx((0.492, -0.174, 0.853), abs=1e-3) and eye[0] < -0.1
    shapes = last_values(messages, "/VMC/Ext/Blend/Val")
    assert set(BLENDSHAPES) <= set(shapes) and shapes["jawOpen"] == shapes["JawOpen"] == [0.5]
    assert (shapes["eyeBlinkLeft"], shapes["eyeBlinkRight"]) == ([1.0], [0.0])


def test_a_mirror_swaps_nothing_that_is_sent():
    plain, mirrored = Actor(), Actor(mirrored=True)
    angles = plain.act(20, 10, 5, (30.0, 0.0, 600.0), eyeBlinkLeft=0.6, eyeLookOutLeft=0.5)
    assert mirrored.act(
        -20, 10, -5, (-30.0, 0.0, 600.0), eyeBlinkRight=0.6, eyeLookOutRight=0.5
    ) == pytest.approx(angles)
    for name in ("position_mm", "eyes", "blendshapes"):
        assert getattr(mirrored.performer, name) == pytest.approx(getattr(plain.performer, name))


def test_what_is_sent_is_steady_at_rest_and_does_not_lag():
    actor, rng = Actor(), np.random.default_rng(0)
    assert np.std([actor.act(rng.normal(0, 0.2))[0] for _ in range(200)][50:]) < 0.08
    assert max(3 * step - actor.act(3 * step)[0] for step in range(20)) < 1  # a third of a frame
    actor.act(57, eyeBlinkLeft=0.6, eyeBlinkRight=0.6, eyeLookDownLeft=0.7, eyeLookDownRight=0.7)
    assert actor.shape("eyeBlinkLeft") > 0.95 and actor.shape("eyeLookDownLeft") < 0.05


def test_a_face_that_is_lost_and_found_makes_no_jump():
    actor = Actor()
    yaws = [actor.act(30, jawOpen=0.8)[0], *(actor.show([])[0] for _ in range(30))]
    assert yaws == pytest.approx([30] * 31) and actor.shape("jawOpen") < 0.05
    yaws += [actor.act(-10, id=1)[0] for _ in range(15)]
    assert np.abs(np.diff(yaws)).max() < 6 and yaws[-1] == pytest.approx(-10)


def test_the_neutral_pose_and_expression_become_zero():
    actor, resting = Actor(), {"pitch": 20, "mouthSmileLeft": 0.4, "eyeBlinkLeft": 0.3}
    actor.act(**resting)
    actor.performer.set_neutral()
    actor.show([])
    angles = [actor.act(**resting) for _ in range(15)][-1]
    performer = actor.performer
    assert [*angles, *performer.position_mm, *performer.eyes, *performer.blendshapes] == pytest.approx(
        [0] * 59, abs=1e-6
    )
    for _ in range(30):
        actor.act(**resting | {"mouthSmileLeft": 1.0})
    assert actor.shape("mouthSmileLeft") > 0.98


def test_the_command_feeds_the_same_with_and_without_a_mirror(haartrack, receiver, tmp_path):
    frame = scene((200, 180, 150, COLLINS))[0]
    cv2.imwrite(
        str(tmp_path / "a.png"),
        cv2.warpAffine(frame, cv2.getRotationMatrix2D((200, 180), -15, 1), (640, 360)),
    )
    for options in ([], ["--mirror"]):
        haartrack("track", "a.png", "--opentrack", receiver.address, *options)
        x, _, _, _, _, roll = struct.unpack("<6d", *receiver.datagrams())
        assert x < -5 and roll > 10
        haartrack("track", "a.png", "--vmc", receiver.address, "--vmc-presets", *options)
        messages = messages_in(receiver.datagrams())
        assert last_values(messages, "/VMC/Ext/Bone/Pos")["Head"][5] > 0.08
        assert last_values(messages, "/VMC/Ext/Blend/Val")["Fun"][0] > 0.5


def test_signals_follow_the_other_columns_in_every_table(haartrack, clip, receiver, tmp_path):
    haartrack("track", clip, *BRIEFLY, "-o", "plain.csv", "--vmc", receiver.address)
    haartrack("track", clip, *BRIEFLY, "--signals", "-o", "a.csv", "-o", "a.jsonl", "-o", "a.npz")
    plain, row = rows_of(tmp_path / "plain.csv")[-1], rows_of(tmp_path / "a.csv")[-1]
    assert list(row.items())[: len(plain)] == list(plain.items()) and len(row) == len(plain) + 64
    (face,) = list(track_source(clip, end_s=0.3, signals=True))[-1].faces
    (line,) = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[-1])["faces"]
    arrays, squint = np.load(tmp_path / "a.npz"), BLENDSHAPES.index("eyeSquintLeft")
    for value, column, *others in [
        (face.gaze.right[0], "gaze_0_x", line["gaze"]["right"][0], arrays["gaze"][-1, 0]),
        (face.gaze.angle_y, "gaze_angle_y", line["gaze"]["angle_y"], arrays["gaze"][-1, 7]),
        (face.pupils[1, 0], "left_pupil_x", line["pupils"][1][0], arrays["pupils"][-1, 1, 0]),
        (
            face.blendshapes["eyeSquintLeft"],
            "eyeSquintLeft",
            line["blendshapes"]["eyeSquintLeft"],
            arrays["blendshapes"][-1, squint],
        ),
        (face.blinks, "blinks", line["blinks"], arrays["blinks"][-1]),
    ]:
        assert [float(row[column]), *others] == pytest.approx([value] * 3, abs=6e-4, rel=1e-4)


def test_a_photo_with_no_face_has_empty_signals(haartrack, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), scene()[0])
    haartrack("fit", "a.png", "--signals", "-o", "a.csv", "-o", "a.npz")
    (row,) = rows_of(tmp_path / "a.csv")
    assert (row["image"], row["blinks"], None in row) == ("a.png", "", False)
    assert np.isnan(np.load(tmp_path / "a.npz")["gaze"]).all()
