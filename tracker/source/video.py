"""Video files, through PyAV."""

import errno
import time
from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain, islice
from pathlib import Path

from tracker.errors import HaartrackError
from tracker.source.base import DEFAULT_RATE, Frame, Source, SourceBroke, SourceOptions
from tracker.source.clock import Clock, Splicer
from tracker.source.ffmpeg import av, lost_segments, open_video
from tracker.source.pictures import Presenter, deinterlace

# Codecs that store exactly one picture in each packet, so pictures can be counted without decoding them.
_COUNTABLE_CODECS = {"h264", "hevc", "libdav1d", "mjpeg", "mpeg2video", "prores", "vp9"}
_STATED_LENGTH_SLACK_S = 0.25  # whole files end up to a few audio packets before their stated length
_TS_PACKET_BYTES = (188, 192, 204)
_TICKS_NOT_FRAMES = 1000  # a stated rate this high is the clock of a variable-rate encoder
# What keeps arriving at twice its playing speed is a file: no live server holds back this much to start with.
_FILE_SPEED, _FILE_AHEAD_S, _SPEED_CHECK_S = 2.0, 20.0, 0.4


class Video(Source):
    """A file's Path, or a URL. A damaged packet is passed over; an early end raises `SourceBroke`."""

    def __init__(self, location: Path | str, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        self._container, self._stream = open_video(location, name)
        # Times that PyAV asks FFmpeg to invent are out of order in AVI files with B-frames.
        self._container.flags &= ~av.container.Flags.gen_pts.value
        self.format = self._container.format
        if isinstance(location, Path) and location.is_file():  # a pipe can't be read twice
            self.media_path = location
        self.untimed = bool(self.format.flags & av.format.Flags.no_timestamps.value)
        self.rate = float(self._stream.guessed_rate or DEFAULT_RATE)
        if self.untimed:  # FFmpeg's guess is its default, whatever the codec's header says
            stated = float(self._stream.cctx.framerate or 0)
            self.rate = options.rate or (stated if 0 < stated < _TICKS_NOT_FRAMES else self.rate)
        self.duration_s = self._container.duration / av.time_base if self._container.duration else None
        self._clock = Clock(self._stream, self.rate)
        self._break: str | None = None
        self.losses = lost_segments(self._container)
        self._unread = self._packets()
        self.opening: tuple[int | None, bytes] | None = None  # the first packet, if it was read ahead
        # A playlist's own size says nothing about the stream's end.
        has_size = (self._container.size or 0) > 0 and self.format.name != "hls"
        self.has_end = bool(self.duration_s or has_size)
        self._lengthless = not self.has_end and name.startswith("http") and self.format.name != "mpjpeg"
        if self._lengthless:
            self.has_end = self._arrives_like_a_file()
        # Frame threads are faster, but hold a picture back each, which on a live stream is lag.
        self._stream.cctx.thread_type = "AUTO" if self.has_end else "SLICE"
        self._stream.cctx.thread_count = options.threads

    def _arrives_like_a_file(self) -> bool:
        """Reads ahead until the video ends, is far ahead of the clock, or slows down."""
        ahead: deque[av.Packet | None] = deque()
        checked, checked_s, is_file = 0, time.perf_counter(), True
        for packet in self._unread:
            ahead.append(packet)
            if self.format.name == "hls":  # it says when it has an end, and a live one comes in bursts
                is_file = False
            elif (waited_s := time.perf_counter() - checked_s) > _SPEED_CHECK_S:
                is_file = len(ahead) - checked > _FILE_SPEED * waited_s * self.rate
                checked, checked_s = len(ahead), checked_s + waited_s
            if not is_file or len(ahead) > _FILE_AHEAD_S * self.rate:
                break
        self.opening = None if ahead[0] is None else (ahead[0].pts, bytes(ahead[0]))
        self._unread = chain((ahead.popleft() for _ in range(len(ahead))), self._unread)
        return is_file

    def close(self) -> None:
        super().close()
        self._container.close()

    def _read(self) -> Generator[Frame]:
        presenter = Presenter(self._stream, self.name, self.options.mirror)
        frame = None
        try:
            for picture, (index, timestamp_s) in deinterlace(self._pictures()):
                frame = presenter.frame(picture, index, timestamp_s)
                self.origin_s = self._clock.seconds(self._clock.origin or 0)
                yield frame
            if frame and picture.is_corrupt and (self.untimed or self.format.name.startswith("mpeg")):
                self._break = self._break or "its last frame is cut short"  # these formats state no length
        except av.FFmpegError as error:
            self._break = error.strerror
        if self.losses:
            self.damaged += len(self.losses)
            self._break = self._break if frame else self.losses[0]
        if self._break and frame is None:
            raise HaartrackError(f"{self.name}: no frame could be decoded ({self._break})")
        if self._break and frame is not None:
            place = f"frame {frame.index + 1}, at {frame.timestamp_s:.2f} s"
            raise SourceBroke(f"{self.name}: breaks off after {place} ({self._break})")
        if self.losses:
            raise SourceBroke(f"{self.name}: lacks {len(self.losses)} of its segments ({self.losses[0]})")

    def _pictures(self) -> Iterator[tuple[av.VideoFrame, tuple[int, float]]]:
        packets = self._unread
        index, first_pts = 0, None
        for packets_read, packet in enumerate(packets, 1):
            for picture in self._decode(packet):
                if first_pts is not None and (picture.pts or 0) < first_pts:
                    continue  # it leans on pictures that were skipped
                first_pts = None
                yield (
                    picture,
                    (index, index / self.rate if self.untimed else self._clock.timestamp_s(picture)),
                )
                index += 1
                if index == 1 and (key := self._key_frame_before_start(picture)) and key[0] > packets_read:
                    position, first_pts, index = key
                    next(islice(packets, position - packets_read - 1, None), None)
                    self._stream.cctx.flush_buffers()
                    break

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            pictures = self._stream.decode(packet)
        except MemoryError:
            raise
        except av.FFmpegError:
            self.damaged += 1
            return []
        for picture in pictures:
            self.damaged += picture.is_corrupt
        return pictures

    def _packets(self) -> Iterator[av.Packet | None]:
        """The video's packets, then None, which drains the decoder. Notes an early end in `_break`."""
        ends: dict[int, int] = {}  # where each stream has got to, in its own ticks
        video, splicer, cut_short = self._stream.index, Splicer(self._stream), False
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                stream, cut_short = packet.stream_index, packet.is_corrupt
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                ends[stream] = max(end, ends.get(stream, end))
                if stream == video:
                    splicer.mend(packet)
                    yield packet
        except av.FFmpegError as error:
            hung_up = self._lengthless and error.errno == errno.EIO  # how such a server marks the end
            self._break = None if hung_up else error.strerror
        if not self._break:
            self._break = self._shortfall(ends) or ("its last packet is cut short" if cut_short else None)
        yield None

    def _shortfall(self, ends: dict[int, int]) -> str | None:
        """Why the file can't be whole, in the formats that let one tell."""
        kind, stream = self.format.name.partition(",")[0], self._stream
        if kind in ("mov", "avi"):
            stated = stream.frames if kind == "avi" else stream.duration
            stated_s, ends = self._clock.seconds(stated or 0), {stream.index: ends.get(stream.index, 0)}
        elif kind in ("matroska", "flv", "asf", "mxf"):
            stated_s = self.duration_s or 0
        elif kind == "mpegts" and self.media_path and self._container.size:
            return (
                "it ends inside a packet" if all(self._container.size % n for n in _TS_PACKET_BYTES) else None
            )
        else:
            return None
        streams = self._container.streams
        reached_s = max((float(end * (streams[i].time_base or 0)) for i, end in ends.items()), default=0)
        whole = reached_s + _STATED_LENGTH_SLACK_S + 1 / self.rate >= stated_s
        return None if whole else "it is shorter than its header says"

    def _key_frame_before_start(self, first: av.VideoFrame) -> tuple[int, int, int] | None:
        """The packet number, pts and frame index of the last key frame up to the start, if it is certain.

        Counting packets is far faster than decoding them, and unlike a seek it keeps frame numbers exact.
        """
        if not (self.options.start_s and self.media_path and self._stream.cctx.name in _COUNTABLE_CODECS):
            return None
        if first.pts is None or first.interlaced_frame or self.untimed or self.format.name == "avi":
            return None
        container, stream = open_video(self.media_path, self.name)
        key, times, splicer = None, [], Splicer(stream)
        with container:
            for position, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
                splicer.mend(packet)
                if packet.pts is None or (key and packet.is_keyframe and packet.pts <= key[1]):
                    return None
                if packet.is_keyframe and not packet.is_discard:
                    if self._clock.seconds(packet.pts - first.pts) > self.options.start_s:
                        break
                    key = position, packet.pts
                if not packet.is_discard:
                    times.append(packet.pts)
        return key and (*key, sum(first.pts <= pts < key[1] for pts in times))
