"""Decoded video frames to `Frame`s: deinterlaced, upright and with square pixels."""

from collections import deque
from collections.abc import Iterable, Iterator

from tracker.source.base import Frame
from tracker.source.colours import Colours
from tracker.source.decoded import Decoded, Look
from tracker.source.geometry import Geometry
from tracker.source.limits import MAX_VIDEO_PIXELS, check_size
from tracker.source.pyav import av, filters


def deinterlace[Tag](pictures: Iterable[tuple[av.VideoFrame, Tag]]) -> Iterator[tuple[av.VideoFrame, Tag]]:
    """One progressive picture for each one given, with its tag. Progressive video passes untouched."""
    graph, layout = None, None
    tags: deque[Tag] = deque()  # the filter holds one picture back

    def push(graph: filters.Graph, picture: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame, Tag]]:
        graph.vpush(picture)
        while tags:
            try:
                yield graph.vpull(), tags.popleft()
            except BlockingIOError, EOFError:
                return

    for picture, tag in pictures:
        if graph and layout != (picture.width, picture.height, picture.format.name):
            yield from push(graph, None)
            graph = None
        if not graph and picture.interlaced_frame:
            graph, layout = filters.Graph(), (picture.width, picture.height, picture.format.name)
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
        self._first_shape = self._shape = (0, 0, 0.0)  # width, height and the codec's pixel aspect
        self._look: Look | None = None

    def frame(self, picture: av.VideoFrame, index: int, timestamp_s: float) -> Frame:
        # A new aspect or new colours begin at a key frame. The decoder knows of them a few pictures sooner.
        if self._look is None or picture.key_frame or (picture.width, picture.height) != self._shape[:2]:
            self._look = self._look_of(picture)
        decoded = Decoded(picture, self._look)
        return Frame(index, timestamp_s, decoded.grey(), decoded)

    def _look_of(self, picture: av.VideoFrame) -> Look:
        shape = picture.width, picture.height, float(self._stream.cctx.sample_aspect_ratio or 1)
        colours = Colours(picture.colorspace, picture.color_trc, picture.color_primaries, picture.color_range)
        if self._look and (shape, colours) == (self._shape, self._look.colours):
            return self._look
        self._shape, self._first_shape = shape, self._first_shape if self._look else shape
        # The container's pixel aspect overrides the codec's, but only describes the first pictures.
        aspect = float(self._stream.sample_aspect_ratio or 1) if shape == self._first_shape else shape[2]
        matrix = picture.side_data.get("DISPLAYMATRIX")
        geometry = Geometry.of(*shape[:2], aspect, bytes(matrix) if matrix else None, self._mirror)
        check_size(self._name, *geometry.size, MAX_VIDEO_PIXELS)
        return Look(geometry, self._look.canvas if self._look else geometry.shown_size, colours)
