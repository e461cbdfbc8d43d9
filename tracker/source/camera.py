"""Cameras, through OpenCV."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from tracker.errors import HaartrackError
from tracker.source.base import Frame, SourceOptions
from tracker.source.live import Live

_USUAL_RATE = 30.0  # for a driver that names none
_NUMBERS_TO_TRY = 10  # where the system has no list of devices
_PROMPT_WAIT_S = 60.0  # over SSH, nobody sees the prompt


def open_camera(device: str, options: SourceOptions) -> Live:
    capture = _connect_once_allowed(device, options)
    rate, granted = capture.get(cv2.CAP_PROP_FPS), _describe(capture)
    source = Live(
        f"camera {device}",
        options,
        rate if rate > 0 else _USUAL_RATE,
        _frames(capture, options.mirror),
        lambda: _frames(_connect(device, options), options.mirror),
    )
    source.is_camera, source.granted = True, granted
    return source


def list_cameras() -> Iterator[tuple[int, str]]:
    """The number and a description of each camera that can be opened."""
    names = {
        int(path.parent.name.removeprefix("video")): f"{path.read_text().strip()}: "
        for path in Path("/sys/class/video4linux").glob("video*/name")
    }
    for number in sorted(names) or range(_NUMBERS_TO_TRY):
        try:
            capture = _connect_once_allowed(str(number), SourceOptions())
        except HaartrackError:
            continue
        description = _describe(capture)
        capture.release()
        yield number, names.get(number, "") + description


def _connect_once_allowed(device: str, options: SourceOptions) -> cv2.VideoCapture:
    """On macOS, OpenCV's first try puts up the system's prompt and fails without waiting for the answer."""
    try:
        return _connect(device, options)
    except HaartrackError:
        if sys.platform != "darwin":
            raise
    import AVFoundation as system

    give_up_s = time.monotonic() + _PROMPT_WAIT_S
    while (
        system.AVCaptureDevice.authorizationStatusForMediaType_(system.AVMediaTypeVideo)
        == system.AVAuthorizationStatusNotDetermined
        and time.monotonic() < give_up_s
    ):
        time.sleep(0.1)
    return _connect(device, options)


def _connect(device: str, options: SourceOptions) -> cv2.VideoCapture:
    linux = sys.platform == "linux"
    backend = cv2.CAP_V4L2 if linux else cv2.CAP_ANY
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # our error says it in one line
    try:
        capture = (
            cv2.VideoCapture(int(device), backend) if device.isdigit() else cv2.VideoCapture(device, backend)
        )
    finally:
        cv2.utils.logging.setLogLevel(level)
    if not capture.isOpened():
        node = Path(f"/dev/video{device}" if device.isdigit() else device)
        cause = "not found, in use, or not allowed for this program"
        if linux and not node.exists():
            cause = "not found; `haartrack cameras` lists those there are"
        elif linux and not os.access(node, os.R_OK | os.W_OK):
            cause = f"no permission to use {node}"
        raise HaartrackError(f"camera {device}: {cause}")
    # Uncompressed 720p overfills USB 2, and cameras then fall to 10 frames a second.
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    if options.size:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, options.size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, options.size[1])
    if options.rate:
        capture.set(cv2.CAP_PROP_FPS, options.rate)
    return capture


def _describe(capture: cv2.VideoCapture) -> str:
    code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
    size = f"{capture.get(cv2.CAP_PROP_FRAME_WIDTH):.0f}x{capture.get(cv2.CAP_PROP_FRAME_HEIGHT):.0f}"
    return f"{size} at {capture.get(cv2.CAP_PROP_FPS):g} fps" + (
        f", {code.decode()}" if code.isalnum() else ""
    )


def _frames(capture: cv2.VideoCapture, mirror: bool) -> Iterator[Frame]:
    try:
        while (image := capture.read()[1]) is not None:
            yield Frame(0, time.perf_counter(), cv2.flip(image, 1) if mirror else image)
    except cv2.error:  # a torn JPEG from a camera being unplugged
        return
    finally:
        capture.release()
