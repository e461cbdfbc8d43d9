"""Decoded video frames to `Frame`s: deinterlaced, upright and with square pixels."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from tracker.source.base import Frame
from tracker.source.ffmpeg import av
from tracker.source.geometry import Geometry
from tracker.source.limits import MAX_VIDEO_PIXELS, check_size

Tag = TypeVar("Tag")

_LUMA_IN_FIRST_PLANE = {"gray", "nv12", "nv21", "yuva420p"} | {
    f"{family}{sampling}p" for family in ("yuv", "yuvj") for sampling in (410, 411, 420, 422, 440, 444)
}


def deinterlace(pictures: Iterable[tuple[av.VideoFrame, Tag]]) -> Iterator[tuple[av.VideoFrame, Tag]]:
    """One progressive picture for each one given, with its tag. Progressive video passes untouched."""
    graph, layout = None, None
    tags: deque[Tag] = deque()  # the filter holds one picture back

    def push(graph: av.filter.Graph, picture: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame, Tag]]:
        graph.vpush(picture)
        while tags:
            try:
                yield graph.vpull(), tags.popleft()
            except (BlockingIOError, EOFError):
                return

    for picture, tag in pictures:
        if graph and layout != (picture.width, picture.height, picture.format.name):
            yield from push(graph, None)
            graph = None
        if not graph and picture.interlaced_frame:
            graph, layout = av.filter.Graph(), (picture.width, picture.height, picture.format.name)
            graph.link_nodes(
                graph.add("buffer", "video_size={}x{}:pix_fmt={}:time_base=1/25".format(*layout)),
                graph.add("bwdif", "mode=send_frame:deint=interlaced"),
                graph.add("buffersink"),
            ).configure()
        if graph:
            tags.append(tag)
            yield from push(graph, picture)
        else:
            yield picture, tag
    if graph:
        yield from push(graph, None)


class Presenter:
    """Shows a stream's pictures on one canvas, the size of the first, so coordinates keep their meaning."""

    def __init__(self, stream: av.VideoStream, name: str, mirror: bool) -> None:
        self._stream, self._name, self._mirror = stream, name, mirror
        self._stored_size = (0, 0)
        self._to_grey = av.video.reformatter.VideoReformatter()
        self._to_bgr = av.video.reformatter.VideoReformatter()

    def frame(self, picture: av.VideoFrame, index: int, timestamp_s: float) -> Frame:
        if (picture.width, picture.height) != self._stored_size:
            self._measure(picture)
        luma = self._geometry.show(self._luma(picture), self._canvas)
        return Frame(index, timestamp_s, luma, partial(self._bgr, picture, self._geometry))

    def _measure(self, picture: av.VideoFrame) -> None:
        first = self._stored_size == (0, 0)
        # The container's pixel aspect overrides the codec's, but only describes the first size.
        aspect = self._stream.sample_aspect_ratio if first else self._stream.codec_context.sample_aspect_ratio
        matrix = picture.side_data.get("DISPLAYMATRIX")
        self._stored_size = picture.width, picture.height
        self._geometry = Geometry.of(
            *self._stored_size, float(aspect or 1), bytes(matrix) if matrix else None, self._mirror
        )
        check_size(self._name, *self._geometry.size, MAX_VIDEO_PIXELS)
        if first:
            self._canvas = self._geometry.shown_size

    def _luma(self, picture: av.VideoFrame) -> np.ndarray:
        if picture.format.name not in _LUMA_IN_FIRST_PLANE:
            picture = self._to_grey.reformat(picture, format="gray", threads=1)
        plane = picture.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
        rows.flags.writeable = False  # the decoder predicts later frames from this memory
        return rows[:: -1 if plane.line_size < 0 else 1, : plane.width]

    def _bgr(self, picture: av.VideoFrame, geometry: Geometry) -> np.ndarray:
        converted = self._to_bgr.reformat(picture, format="bgr24", threads=1)
        stored = converted.to_ndarray()
        return np.ascontiguousarray(
            geometry.show(stored.copy() if converted is picture else stored, self._canvas)
        )
