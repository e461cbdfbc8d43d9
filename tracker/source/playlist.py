"""Fetches an HLS playlist's files for FFmpeg, which would check no certificate and skip lost segments."""

import base64
import gzip
import io
import re
import ssl
import string
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import IO, Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urljoin, urlsplit

from tracker.source.pyav import av

_HEAD_BYTES = 2048  # enough to tell a playlist, or a DASH manifest
_MAX_WHOLE_BYTES = 256 << 20  # of a playlist or an encrypted segment, which are held in memory
_FAILURES = (OSError, HTTPException, ValueError, EOFError, av.FFmpegError)
_VARIANT = re.compile(r"^#EXT-X-STREAM-INF:(.*)\n(?:(?:#.*)?\n)*[^#\n].*\n", re.MULTILINE)
_ADDRESS = re.compile(r'^[^#\n].*|(?<=[:,]URI=")[^"\n]+', re.MULTILINE)


class Fetcher:
    """PyAV's `io_open`. A file that fails ends there, and its cause is added to `losses`."""

    def __init__(self, local: bool, timeout_s: float) -> None:
        self.losses: list[str] = []
        self.first_head: bytes | None = None  # how the first file begins
        self._local, self._timeout_s = local, timeout_s
        self._passwords = request.HTTPPasswordMgrWithDefaultRealm()
        self._web = request.build_opener(
            request.HTTPSHandler(context=None if self._local else ssl.create_default_context()),
            request.HTTPCookieProcessor(),
            request.HTTPDigestAuthHandler(self._passwords),
            request.HTTPBasicAuthHandler(self._passwords),
        )

    def __call__(self, url: str, _flags: int, options: dict[str, str]) -> IO[bytes] | _Reader:
        encrypted, url = url.startswith("crypto"), re.sub(r"^crypto[+:]", "", url)
        try:
            file, final_url = self._open(url, options)
            if encrypted:
                return io.BytesIO(_decrypted(_whole(file), options))
            head = file.read(_HEAD_BYTES)
            self.first_head = self.first_head or head
            if head.startswith(b"#EXTM3U"):
                return io.BytesIO(_prepared(head + _whole(file), final_url))
        except _FAILURES as error:
            self.losses.append(_cause(error))
            return io.BytesIO()
        if self._local:  # FFmpeg seeks to a local file's byte ranges itself
            file.seek(0)
            return file
        return _Reader(file, head, self.losses)

    def _open(self, url: str, options: dict[str, str]) -> tuple[IO[bytes], str | None]:
        """A playlist on disk can't reach the network, nor one on the web the disk."""
        if url.startswith("data:"):  # a key, written into the playlist
            return self._web.open(url), None
        if not url.lower().startswith("file:" if self._local else ("http://", "https://")):
            raise OSError(0, "an address of another kind than the playlist's")
        if self._local:
            return Path(url[len("file:") :]).open("rb"), None
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        if parts.username:
            login = unquote(parts.username), unquote(parts.password or "")
            self._passwords.add_password(None, f"{parts.scheme}://{host}/", *login)
        asked = request.Request(quote(parts._replace(netloc=host).geturl(), string.punctuation))
        asked.add_header("User-Agent", "haartrack")  # some networks turn Python's default away
        if "end_offset" in options:
            asked.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        answer = self._web.open(asked, timeout=self._timeout_s)
        if asked.has_header("Range") and answer.status != HTTPStatus.PARTIAL_CONTENT:
            answer.close()
            raise OSError(0, "the server sends no byte ranges")
        body: Any = gzip.open(answer) if answer.headers["Content-Encoding"] == "gzip" else answer  # noqa: SIM115
        return body, answer.url


class _Reader:
    """A segment as it arrives. An error raised into FFmpeg would end the whole stream."""

    def __init__(self, file: IO[bytes], head: bytes, losses: list[str]) -> None:
        self._file, self._head, self._losses = file, io.BytesIO(head), losses
        self.close = file.close

    def read(self, size: int) -> bytes:
        if self._file.closed:
            return self._head.read(size)
        try:
            data = self._head.read(size) or self._file.read(size)
            if not data and getattr(self._file, "length", None):
                raise EOFError
        except _FAILURES as error:
            self._losses.append(_cause(error))
            self._file.close()
            return b""
        return data


def _whole(file: IO[bytes]) -> bytes:
    with file:
        return file.read(_MAX_WHOLE_BYTES)


def _prepared(playlist: bytes, url: str | None) -> bytes:
    """With only its best variant, and with whole addresses, as FFmpeg can't see our redirections."""
    text = "".join(f"{line.strip()}\n" for line in playlist.decode(errors="surrogateescape").split("\n"))
    if variants := list(_VARIANT.finditer(text)):
        text = _VARIANT.sub("", text) + max(variants, key=lambda variant: _quality(variant[1]))[0]
    if url:
        text = _ADDRESS.sub(lambda address: urljoin(url, address[0]), text)
    return text.encode(errors="surrogateescape")


def _quality(attributes: str) -> tuple[int, int]:
    size = re.search(r"RESOLUTION=(\d+)x(\d+)", attributes)
    rate = re.search(r"(?<!-)BANDWIDTH=(\d+)", attributes)
    return int(size[1]) * int(size[2]) if size else 0, int(rate[1]) if rate else 0


def _decrypted(segment: bytes, options: dict[str, str]) -> bytes:
    url = f"crypto:data:application/octet-stream;base64,{base64.b64encode(segment).decode()}"
    with av.open(url, "r", "data", {"key": options["key"], "iv": options["iv"]}) as container:
        return b"".join(map(bytes, container.demux()))


def _cause(error: BaseException) -> str:
    """Never the error's own text, which may quote the address."""
    if isinstance(error, HTTPError):
        error.close()
        return f"HTTP error {error.code}"
    reason = getattr(error, "reason", None)
    if isinstance(reason, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    if isinstance(error, TimeoutError) or isinstance(reason, TimeoutError):
        return "no answer in time"
    return getattr(reason, "strerror", None) or getattr(error, "strerror", None) or "a broken transfer"
