"""Opens a video with PyAV, and picks the stream that a player would."""

import errno
import warnings
from pathlib import Path

from tracker.errors import HaartrackError
from tracker.source.limits import MAX_VIDEO_PIXELS, check_size
from tracker.source.pyav import av

__all__ = ["av", "lost_segments", "open_video"]

NETWORK_TIMEOUT_S = 5.0  # longer than the gap between the segments or key frames of a healthy stream
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg would render a text file as a video
# Decoders refuse larger frames before they allocate them, also while the file is being probed.
_LIMITS = {"max_pixels": str(MAX_VIDEO_PIXELS)}
_ALL_BUT_PLAYLISTS = {"format_whitelist": ",".join(av.formats_available - {"hls", "dash"})}
_QUICK_START = {"analyzeduration": "500000"}  # FFmpeg would probe a stream for 5 s

# Options are given before the protocol and the format are known, as a URL may redirect to any.
warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)


def open_video(location: Path | str, name: str) -> tuple[av.container.InputContainer, av.VideoStream]:
    """Opens a file's Path or a URL. No error is chained to FFmpeg's, which quotes the URL."""
    try:
        container = _open_container(location, name)
    except OSError as error:
        # FFmpeg has only this one code for a failed TLS handshake.
        tls = error.errno == errno.EIO and name.startswith(("https:", "rtsps:", "rtmps:"))
        cause = "no connection, or its certificate is not trusted" if tls else error.strerror
        raise HaartrackError(f"{name}: {cause}") from None
    except av.ExitError:
        raise HaartrackError(f"{name}: no answer within {NETWORK_TIMEOUT_S:g} s") from None
    except av.FFmpegError as error:
        cause = "not a video, or too damaged to open" if isinstance(location, Path) else "can't be opened"
        raise HaartrackError(f"{name}: {cause} ({error.strerror})") from None
    try:
        return container, _video_stream(container, name)
    except HaartrackError:
        container.close()
        raise


def lost_segments(container: av.container.InputContainer) -> list[str]:
    """The cause for each of a playlist's files that has failed so far."""
    return getattr(container.io_open, "losses", [])


def _open_container(location: Path | str, name: str) -> av.container.InputContainer:
    is_local = isinstance(location, Path)
    url = f"file:{location}" if is_local else str(location)  # or a colon in a name would make a protocol
    rereadable = Path(location).is_file() if is_local else name.startswith("http")
    options = _LIMITS if is_local else _LIMITS | _QUICK_START
    if rereadable and url.partition("?")[0].endswith(".m3u8") and (hls := _open_playlist(url, name, options)):
        return hls
    try:
        if is_local:
            return av.open(url, "r", None, options, _ALL_BUT_PLAYLISTS)
        settings = _ALL_BUT_PLAYLISTS | _network_settings()
        return av.open(url, "r", None, options, settings, timeout=NETWORK_TIMEOUT_S)
    except av.InvalidDataError, av.ArgumentError:
        if rereadable and (hls := _open_playlist(url, name, options)):
            return hls
        raise


def _network_settings() -> dict[str, str]:
    import ssl

    # FFmpeg would otherwise lose RTSP packets over UDP, and trust any certificate.
    settings = {"rtsp_flags": "prefer_tcp", "tls_verify": "1"}
    certificates = ssl.get_default_verify_paths().cafile
    return settings | {"ca_file": certificates} if certificates else settings


def _open_playlist(url: str, name: str, options: dict[str, str]) -> av.container.InputContainer | None:
    """None if it is no playlist."""
    from tracker.source.playlist import Fetcher

    fetcher = Fetcher(url.startswith("file:"), NETWORK_TIMEOUT_S)
    # FFmpeg's reuse of connections works only with its own.
    settings = {"http_persistent": "0", "http_multiple": "0"}
    timeout = 3 * NETWORK_TIMEOUT_S, NETWORK_TIMEOUT_S  # opening fetches playlists, a key and a segment
    try:
        return av.open(url, "r", "hls", options, settings, timeout=timeout, io_open=fetcher)
    except av.FFmpegError, OSError:
        head = fetcher.first_head or b""
        if fetcher.losses:
            part = "its segments can't be read" if head else "can't be opened"
            raise HaartrackError(f"{name}: {part} ({fetcher.losses[0]})") from None
        if b"<MPD" in head:
            raise HaartrackError(
                f"{name}: a DASH manifest, which PyAV's FFmpeg can't read; use HLS or a file"
            ) from None
        if head.startswith(b"#EXTM3U"):
            raise
    return None


def _video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    marks = av.stream.Disposition
    streams = [stream for stream in container.streams.video if not stream.disposition & marks.attached_pic]
    if not streams:
        raise HaartrackError(
            f"{name}: {'audio only, no video' if container.streams.audio else 'no video in it'}"
        )
    if streams[0].disposition & marks.dependent:
        raise HaartrackError(f"{name}: a photo in tiles, not a video; give it as a file that ends in .heic")
    streams = [stream for stream in streams if stream.cctx is not None]
    if not streams:
        raise HaartrackError(f"{name}: no decoder for its video")
    stream = max(streams, key=lambda s: (bool(s.disposition & marks.default), s.cctx.width * s.cctx.height))
    if stream.cctx.name in _TEXT_CODECS:
        raise HaartrackError(f"{name}: not a video")
    check_size(name, stream.cctx.width, stream.cctx.height, MAX_VIDEO_PIXELS)
    stream.cctx.options = dict(_LIMITS)
    return stream
