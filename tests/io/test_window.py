"""The real window, on a virtual screen."""

import ctypes
import socket
import struct
import subprocess

import numpy as np
import pytest

from tests.io.support import COMMAND, frames_in, frames_of, needs, paced_stream, running, wait_until
from tracker.sinks.drawing import face_colour
from tracker.sinks.live.window import has_screen

pytestmark = needs("Xvfb", "xdotool")


@pytest.fixture
def screen(monkeypatch, tmp_path_factory):
    """Yields a function that counts the screen's pixels in the colour of a face id."""
    folder = tmp_path_factory.mktemp("screen")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-noreset", "-fbdir", folder]
    with running(*command, stdout=subprocess.PIPE) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)

        def count(face_id):
            pixels = np.fromfile(folder / "Xvfb_screen0", np.uint8)[-800 * 600 * 4 :].reshape(-1, 4)[:, :3]
            colour = np.array(list(face_colour(face_id).to_bytes(3, "little")))
            return (np.abs(pixels - colour).max(axis=1) < 30).sum()

        yield count
        server.terminate()
        server.wait()


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True).stdout.split()


def find_window():
    return xdotool("search", "--onlyvisible", "--name", "^haartrack$")


def show_again(window):
    """With no window manager, OpenCV's Qt window now and then misses its first exposure and stays black."""
    xdotool("windowunmap", "--sync", window, "windowmap", "--sync", window, "sleep", "0.5")


def ask_to_close(window):
    """Sends the message that a window manager sends for the close button."""
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(None))
    protocols, delete = (x11.XInternAtom(display, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
    client_message = struct.pack("iLiPLLil", 33, 0, 1, 0, window, protocols, 32, delete).ljust(192, b"\0")
    x11.XSendEvent(display, ctypes.c_ulong(window), 0, ctypes.c_long(0), client_message)
    x11.XCloseDisplay(display)


@pytest.mark.parametrize("ending", ["key", "close"])
def test_keys_work_and_ending_leaves_valid_files(screen, tmp_path, ending):
    options = ["--max-faces", "1", "-o", tmp_path / "a.csv", "--video", tmp_path / "a.mp4"]
    game = socket.socket(type=socket.SOCK_DGRAM)
    game.bind(("127.0.0.1", 0))
    game.settimeout(60)
    options += ["--opentrack", f"127.0.0.1:{game.getsockname()[1]}"]

    def distances_cm():
        return [struct.unpack("<6d", game.recv(100))[2] for _ in range(10)]

    with game, paced_stream(10**6) as url, running(*COMMAND, "track", url, "--show", *options) as process:
        wait_until(lambda: find_window() and (screen(0) > 100 or show_again(*find_window())))
        (window,) = find_window()
        xdotool("mousemove", "--window", window, "50", "50", "windowfocus", "--sync", window)
        if ending == "key":
            xdotool("key", "o")
            wait_until(lambda: screen(0) < 20)
            xdotool("key", "o")
            wait_until(lambda: screen(0) > 100)
            assert min(distances_cm()) > 10
            xdotool("key", "n")
            wait_until(lambda: abs(distances_cm()[-1]) < 1)
            xdotool("key", "r")  # the face comes back under a new id
            wait_until(lambda: screen(0) < 20 and screen(1) > 100)
            xdotool("key", "q")
        else:
            ask_to_close(int(window))
        assert process.wait(60) == 0
    assert len(frames_of(tmp_path / "a.mp4")) == frames_in(tmp_path / "a.csv")


def test_a_display_that_does_not_answer_is_no_screen(screen, monkeypatch):
    assert has_screen()
    monkeypatch.setenv("DISPLAY", "not a display")
    assert not has_screen()
    monkeypatch.delenv("DISPLAY")
    assert not has_screen()
