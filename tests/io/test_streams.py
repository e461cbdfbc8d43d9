"""URLs and playlists, on servers of the tests' own on loopback."""

import shutil
import ssl
import subprocess
import time
import traceback
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from tests.io.support import CLIP_FRAMES, frames_of, needs, serving
from tracker.errors import HaartrackError
from tracker.source import SourceBroke, open_source

HLS = "-s 160x120 -g 6 -f hls -hls_time 0.2 -hls_playlist_type vod"


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path):
    return lambda handler=Files, tls=None: serving(partial(handler, directory=tmp_path), tls)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:secret@cam.example:554/live", "rtsp://cam.example:554"),
        ("rtsp://me:secret@secret@[::1]/live", "rtsp://[::1]"),
        ("http://127.0.0.1:81/cgi?user=me@example.com&pwd=secret", "http://127.0.0.1:81"),
        ("rtsp://cam.example/user=admin&password=secret", "rtsp://cam.example"),
        ("rtmp://cam.example/live/secret", "rtmp://cam.example"),
        ("rtsp://me:1234/secret@cam.example/", "rtsp://..."),
        ("https:/me:secret@cam.example", "https://cam.example"),  # as `Path` leaves it
    ],
)
def test_an_error_shows_only_a_urls_host(url, shown):
    assert str(HaartrackError(f"{url}: no such file")) == f"{shown}: no such file"


@pytest.mark.parametrize("tail", ["?user=me@example.com&pwd=hunter2", "/user=admin&password=hunter2"])
def test_passwords_reach_no_output(haartrack, clip, served, tmp_path, tail):
    class Camera(Files):
        def translate_path(self, path):
            return str(clip)

    with served(Camera) as address:
        url = f"{address}/live{tail}"
        said = haartrack("track", url, "--end", "0.1", "--report", "a.html")
        said += haartrack("bench", url, "--json")
    said += haartrack("calibrate", "person", url, "--out", "a.person") + haartrack("fit", url)
    with pytest.raises(HaartrackError) as refusal:
        open_source(url)
    assert said[::3] == (0, 0, 1, 1) and all(address in said[index] for index in (2, 4, 8, 11))
    shown = f"{said} {(tmp_path / 'a.html').read_text()} {traceback.format_exception(refusal.value)}"
    assert "hunter2" not in shown


@needs("openssl")
def test_the_certificate_of_a_playlists_segments_is_checked(convert, served, tmp_path, monkeypatch):
    def certified(name):
        options = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
        )
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(["openssl", *options.split(), *files], cwd=tmp_path, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / f"{name}.pem", tmp_path / f"{name}.key")
        return served(tls=context)

    playlist = convert("a.m3u8", HLS)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "known.pem"))
    with certified("known") as known, certified("stranger") as stranger:
        assert len(frames_of(f"{known}/a.m3u8")) == CLIP_FRAMES
        playlist.write_text(playlist.read_text().replace("\na", f"\n{stranger}/a"))
        for url in (f"{known}/a.m3u8", f"{stranger}/a.m3u8", f"{stranger}/a0.ts"):
            with pytest.raises(HaartrackError, match="certificate is not trusted"):
                frames_of(url)


@pytest.mark.parametrize("number", [0, 2, 4])
def test_a_missing_segment_is_reported_after_the_rest(convert, served, tmp_path, number):
    playlist = convert("a.m3u8", HLS)
    (tmp_path / f"a{number}.ts").unlink()
    with served() as address:
        for location, cause in ((playlist, "No such file"), (f"{address}/a.m3u8", "HTTP error 404")):
            frames = []
            with open_source(location) as source, pytest.raises(SourceBroke, match=f"lacks 1 .*{cause}"):
                frames.extend(source)
            assert len(frames) == CLIP_FRAMES - 6 and source.damaged


def test_the_largest_variant_is_read_through_a_login_and_a_redirection(convert, served, tmp_path):
    class Portal(Files):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic bWU6cEBzcw==":  # me:p@ss
                return self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'})
            if self.path == "/watch":
                return self.answer(302, {"Location": "/hls/all.m3u8", "Set-Cookie": "ticket=1"})
            return super().do_GET() if self.headers["Cookie"] == "ticket=1" else self.answer(403, {})

        def answer(self, code, headers):
            self.send_response(code)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    (tmp_path / "hls").mkdir()
    master = "#EXTM3U\n"
    for width in (80, 320, 160):
        convert(f"hls/w{width}-.m3u8", f"{HLS} -s {width}x60")
        master += f"#EXT-X-STREAM-INF:BANDWIDTH={width}000,RESOLUTION={width}x60\r\nw{width}-.m3u8\r\n"
    (tmp_path / "hls/all.m3u8").write_text(master)
    with served(Portal) as address:
        for location in (tmp_path / "hls/all.m3u8", address.replace("//", "//me:p%40ss@") + "/watch"):
            assert [frame.pixels.shape for frame in frames_of(location)] == [(60, 320)] * CLIP_FRAMES


@pytest.mark.parametrize(
    "options", ["-hls_key_info_file {}", "-hls_segment_type fmp4 -hls_flags single_file"]
)
def test_encrypted_segments_and_byte_ranges(convert, served, tmp_path, options):
    class Ranges(Files):
        def do_GET(self):
            if not self.headers["Range"]:
                return super().do_GET()
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.send_response(206)
            self.end_headers()
            self.wfile.write((tmp_path / self.path[1:]).read_bytes()[first : last + 1])

    (tmp_path / "key.ts").write_bytes(bytes(range(16)))
    (tmp_path / "info").write_text(f"key.ts\n{tmp_path / 'key.ts'}\n")
    playlist = convert("a.m3u8", f"{HLS} {options.format(tmp_path / 'info')}")
    with served(Ranges) as address:
        assert len(frames_of(f"{address}/a.m3u8")) == len(frames_of(playlist)) == CLIP_FRAMES


def test_a_playlist_on_disk_stays_off_the_network(convert, served):
    playlist = convert("a.m3u8", HLS)
    with served() as address:
        playlist.write_text(playlist.read_text().replace("\na", f"\n{address}/a"))
        with pytest.raises(HaartrackError, match="address of another kind"):
            frames_of(playlist)


def test_a_live_playlist_counts_what_it_lacks_and_ends_when_it_is_closed(convert, served, tmp_path):
    playlist = convert(
        "a.m3u8",
        "-s 160x120 -r 120 -g 48 -f hls -hls_time 0.4 -hls_flags omit_endlist",
        before="-stream_loop 1",
    )
    (tmp_path / "a3.ts").unlink()  # of five, of which the last three are played
    with served() as address, open_source(f"{address}/a.m3u8", end_s=3) as source:
        playlist.write_text(playlist.read_text() + "#EXT-X-ENDLIST\n")
        assert source.live and list(source)[-1].timestamp_s < 1.3 and source.damaged == 1


@pytest.mark.parametrize("seconds", [0, 1.6])
def test_a_file_sent_with_no_length_is_read_once(convert, served, seconds, monkeypatch):
    content = convert("a.ts", "-s 160x120 -c:v mpeg2video -g 1 -q:v 1", before="-stream_loop 1").read_bytes()
    monkeypatch.setattr("tracker.source.live._RETRY_EVERY_S", 0.05)

    class Lengthless(Files):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                for start in range(0, len(content), 9400):
                    self.wfile.write(content[start : start + 9400])
                    time.sleep(seconds * 9400 / len(content))

    with served(Lengthless) as address, open_source(f"{address}/a.ts", end_s=5) as source:
        frames = list(source)
    assert source.live == bool(seconds)
    assert frames[-1].index < 2 * CLIP_FRAMES if seconds else len(frames) == 2 * CLIP_FRAMES


def test_a_dash_manifest_is_named_as_one(convert, served, tmp_path):
    shutil.copy(convert("a.mpd", "-s 160x120 -f dash"), tmp_path / "manifest")
    with served() as address:
        for location in (tmp_path / "a.mpd", f"{address}/manifest"):
            with pytest.raises(HaartrackError, match="a DASH manifest"):
                open_source(location)


def test_a_segment_that_never_comes_costs_only_itself(convert, served, monkeypatch):
    class Stalling(Files):
        def do_GET(self):
            return time.sleep(1) if self.path == "/a2.ts" else super().do_GET()

    convert("a.m3u8", "-s 160x120 -g 30 -f hls -hls_time 1 -hls_playlist_type vod", before="-stream_loop 3")
    monkeypatch.setattr("tracker.source.ffmpeg.NETWORK_TIMEOUT_S", 0.6)
    frames = []
    with (
        served(Stalling) as address,
        open_source(f"{address}/a.m3u8") as source,
        pytest.raises(SourceBroke, match="no answer in time"),
    ):
        frames.extend(source)
    assert len(frames) == 3 * CLIP_FRAMES
