"""H.264 video that browsers play, with each frame at its own time."""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from tracker.arrays import Image
from tracker.files.mark import VIDEO_MARK
from tracker.source.ffmpeg import av
from tracker.source.geometry import letterbox

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICKS = 90_000  # a second, as in MPEG: exact for the usual rates
_BT709 = 1  # FFmpeg's number for that colour matrix
# x264 holds a dozen frames to look ahead, and one for each thread, at 50 MB each in 4K. Above 1080p it gets
# one frame at a time, which its threads share, and a quality that keeps the file about as small.
_MAX_BUFFERED_PIXELS = 1920 * 1200
_FRAME_BY_FRAME = {"tune": "zerolatency", "crf": "23", "x264-params": "scenecut=0:weightp=0"}


class H264Writer:
    """Add any other streams to `container` before the first `write`."""

    def __init__(self, path: Path, suffix: str, rate: float, marked: bool = True, threads: int = 0) -> None:
        options = {} if suffix == ".mkv" else {"movflags": "+faststart"}
        self.container = av.open(f"file:{path}", "w", _CONTAINERS[suffix], container_options=options)
        if marked:  # as a result, which may be replaced and is no clip of an archive
            self.container.metadata["comment"] = VIDEO_MARK
        # Without B-frames, decoding order is showing order and uneven gaps keep their lengths.
        settings = {"preset": "veryfast", "crf": "20", "bf": "0"}
        self._stream = self.container.add_stream("libx264", Fraction(rate).limit_denominator(1001), settings)
        self._stream.time_base = self._stream.cctx.time_base = Fraction(1, _TICKS)
        self._stream.cctx.thread_type, self._stream.cctx.thread_count = "AUTO", threads
        self._stream.cctx.colorspace = _BT709
        self._stream.cctx.color_range = av.video.reformatter.ColorRange.MPEG
        self._to_yuv = av.video.reformatter.VideoReformatter()
        self._frame_ticks = max(1, round(_TICKS / rate))
        self._size: tuple[int, int] | None = None
        self._last_pts = -_TICKS

    def write(self, image: Image, timestamp_s: float) -> None:
        if self._size is None:
            self._size = width, height = image.shape[1], image.shape[0]
            self._stream.cctx.width, self._stream.cctx.height = width + width % 2, height + height % 2
            if width * height > _MAX_BUFFERED_PIXELS:
                self._stream.cctx.options |= _FRAME_BY_FRAME
                self._stream.cctx.thread_type = "SLICE"
        width, height = self._size
        image = letterbox(image, self._size)
        if width % 2 or height % 2:  # browsers only play 4:2:0, which needs even sides
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        picture = self._to_yuv.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image, np.uint8), "bgr24"),
            format="yuv420p",
            dst_colorspace=av.video.reformatter.Colorspace.ITU709,
            dst_color_range="MPEG",
        )
        pts = round(timestamp_s * _TICKS)
        picture.pts = self._last_pts = max(pts, self._last_pts + _TICKS // 1000)  # times may not repeat
        picture.time_base = Fraction(1, _TICKS)
        self._mux(picture)

    def finish(self) -> None:
        self._mux(None)
        self.container.close()

    def _mux(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._frame_ticks
            self.container.mux(packet)
