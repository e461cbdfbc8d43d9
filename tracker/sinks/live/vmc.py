"""Head, eyes and blendshapes by the VMC protocol (protocol.vmc.info), as a performer sends them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from tracker.footage.result import Result
from tracker.model.signals import BLENDSHAPES
from tracker.sinks.live.performer import Performer, turned
from tracker.sinks.live.udp import UdpSink

_MARIONETTE_PORT = 39539
_MESSAGES_IN_A_BUNDLE = 24  # keeps it within the specification's 1,500 bytes
# Metres from the parent bone in a typical avatar. A bone's message has no way to leave its position alone.
_BONES = {"Head": (0.0, 0.075, 0.01), "LeftEye": (-0.017, 0.058, 0.022), "RightEye": (0.017, 0.058, 0.022)}
_EYE_SHARE = 0.4  # of an eye's turn: avatars' large, flat eyes are rigged for about 12°
# Names are case sensitive, and avatars have both Apple's `jawOpen` and Unity's `JawOpen`.
_ARKIT = {spelling: name for name in BLENDSHAPES for spelling in (name, name[0].upper() + name[1:])}
_PRESETS = {"Blink_L": "eyeBlinkLeft", "Blink_R": "eyeBlinkRight", "A": "jawOpen", "Fun": "mouthSmileLeft"}
_OPEN_VALUE = -12345.0  # marks the floats that each frame fills in


class Vmc(UdpSink):
    """With `presets`, VRM's own expressions take the place of ARKit's. Both would shut a lid twice."""

    def __init__(self, address: str, performer: Performer, presets: bool) -> None:
        super().__init__(address, _MARIONETTE_PORT, "VMC")
        names = _PRESETS if presets else _ARKIT
        self._performer, self._shapes = performer, np.array([*map(BLENDSHAPES.index, names.values())])
        # Building the messages takes ten times as long as tracking, so it is done once.
        bundles = [*_bundles(_messages([*names]))]
        packed = bytearray(b"".join(bundles))
        ends = np.cumsum([0, *map(len, bundles)]).tolist()
        self._bundles = [memoryview(packed)[start:end] for start, end in pairwise(ends)]
        self._words = np.frombuffer(packed, ">f4")
        self._open = np.flatnonzero(self._words == _OPEN_VALUE)

    def write(self, result: Result) -> None:
        performer = self._performer
        if not performer.ever_seen:
            return
        # Unity's axes are the opposite of ours, so a rotation has the same quaternion in both.
        across, down = performer.eyes
        head, eye = turned(*performer.yaw_pitch_roll), turned(-_EYE_SHARE * across, _EYE_SHARE * down)
        first = result.timestamp_s, *head, *eye, *eye
        self._words[self._open] = np.concatenate([first, performer.blendshapes[self._shapes]])
        for bundle in self._bundles:
            self.send(bundle)


def _messages(names: Sequence[str]) -> list[tuple[str, list[Any]]]:
    return [
        ("/VMC/Ext/OK", [1]),
        ("/VMC/Ext/T", [_OPEN_VALUE]),
        *(("/VMC/Ext/Bone/Pos", [name, *position, *[_OPEN_VALUE] * 4]) for name, position in _BONES.items()),
        *(("/VMC/Ext/Blend/Val", [name, _OPEN_VALUE]) for name in names),
        ("/VMC/Ext/Blend/Apply", []),
    ]


def _bundles(messages: Sequence[tuple[str, list[Any]]]) -> Iterator[bytes]:
    for first in range(0, len(messages), _MESSAGES_IN_A_BUNDLE):
        bundle = OscBundleBuilder(IMMEDIATELY)
        for address, arguments in messages[first : first + _MESSAGES_IN_A_BUNDLE]:
            bundle.add_content(build_msg(address, arguments))
        yield bundle.build().dgram
