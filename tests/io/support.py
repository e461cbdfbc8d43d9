import csv
import json
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from tracker.source import open_source
from tracker.source.demo import DEMO_RATE, demo_frames

CLIP_FRAMES = 30
COMMAND = [sys.executable, "-m", "tracker.cli"]


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def frames_of(source, **options):
    with open_source(source, **options) as frames:
        return list(frames)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def frames_in(path):
    return len({row["frame"] for row in rows_of(path)})


def landmarks_of(rows):
    count = sum(name.startswith("x_") for name in rows[0])
    return np.array([[[row[f"{axis}_{i}"] for axis in "xy"] for i in range(count)] for row in rows], float)


def probe(path, entries, stream="v:0"):
    """ffprobe's list of `frames` or `streams`."""
    command = [
        "ffprobe",
        "-v",
        "quiet",
        "-of",
        "json",
        "-select_streams",
        stream,
        "-show_entries",
        entries,
        path,
    ]
    return json.loads(subprocess.check_output(command))[entries.partition("=")[0] + "s"]


def probed_times(path):
    frames = probe(path, "frame=best_effort_timestamp_time")
    times = np.array([frame.get("best_effort_timestamp_time", "nan") for frame in frames], float)
    return times - times[0]


def difference(first, second):
    assert first.shape == second.shape
    return cv2.absdiff(first, second).mean()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@contextmanager
def paced_stream(*lengths):
    """The portrait as live MJPEG on loopback. Connection i gets lengths[i] frames; later ones are refused."""
    picture = cv2.imencode(".jpg", next(demo_frames()))[1].tobytes()
    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
    remaining = list(lengths)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not remaining:
                return self.send_error(503)
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for _ in range(remaining.pop(0)):
                    self.wfile.write(header + picture + b"\r\n")
                    time.sleep(1 / DEMO_RATE)

        def log_message(self, *_):
            pass

    with serving(Handler) as address:
        yield f"{address}/live"


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running(*command, **settings):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, **settings) as process:
        try:
            yield process
        finally:
            process.kill()
