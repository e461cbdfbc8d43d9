"""PyAV, imported in the order that works, and the opening of a video with it."""

import errno
from pathlib import Path

import cv2  # noqa: F401  On Linux, cv2.imshow hangs if av was imported before cv2.

# isort: split
import av

from tracker.errors import HaartrackError
from tracker.source.limits import MAX_VIDEO_PIXELS, check_size

__all__ = ["av", "open_container", "open_video"]

NETWORK_TIMEOUT_S = 5.0  # longer than the gap between the segments or key frames of a healthy stream
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg would render a text file as a video


def open_container(location: Path | str) -> av.container.InputContainer:
    """Opens a file's Path or a URL."""
    # Decoders refuse larger frames before they allocate them, also while the file is being probed.
    options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
    if isinstance(location, Path):  # "file:" keeps a colon in the name from being read as a protocol
        return av.open(f"file:{location}", "r", options=options, metadata_errors="ignore")
    import ssl

    # FFmpeg would otherwise probe for 5 s, lose RTSP packets over UDP, and trust any certificate.
    options |= {"analyzeduration": "500000", "rtsp_flags": "prefer_tcp", "tls_verify": "1"}
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates
    return av.open(location, "r", options=options, metadata_errors="ignore", timeout=NETWORK_TIMEOUT_S)


def open_video(location: Path | str, name: str) -> tuple[av.container.InputContainer, av.VideoStream]:
    try:
        container = open_container(location)
    except OSError as error:
        # FFmpeg has only this one code for a failed TLS handshake.
        tls = error.errno == errno.EIO and name.startswith(("https:", "rtsps:", "rtmps:"))
        cause = "no connection, or its certificate is not trusted" if tls else error.strerror
        raise HaartrackError(f"{name}: {cause}") from error
    except av.ExitError as error:
        raise HaartrackError(f"{name}: no answer within {NETWORK_TIMEOUT_S:g} s") from error
    except av.FFmpegError as error:
        cause = "not a video, or too damaged to open" if isinstance(location, Path) else "can't be opened"
        raise HaartrackError(f"{name}: {cause} ({error.strerror})") from error
    try:
        return container, _video_stream(container, name)
    except HaartrackError:
        container.close()
        raise


def _video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    cover_art = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
    if not streams:
        raise HaartrackError(
            f"{name}: {'audio only, no video' if container.streams.audio else 'no video in it'}"
        )
    stream = streams[0]
    if stream.codec_context is None:
        raise HaartrackError(f"{name}: no decoder for its video")
    if stream.codec_context.name in _TEXT_CODECS:
        raise HaartrackError(f"{name}: not a video")
    check_size(name, stream.width, stream.height, MAX_VIDEO_PIXELS)
    stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
    return stream
