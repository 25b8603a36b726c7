"""Reads a video file: upright frames, with the container's own timestamps. A cut file gives what it has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image, Ints

MAX_FRAME_PIXELS = 40_000_000
SEEK_MARGIN_S = 2
"""Some containers seek only roughly, so a seek aims this far before its keyframe."""


class Video:
    """Frames are numbered from 0 in the order in which they are shown. Opening reads the packets, and decodes none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            self._time_base = stream.time_base or Fraction(1)
            packets = {packet.pts: (packet.is_keyframe, packet.is_discard) for packet in _packets(container, stream)}
        if not packets:
            raise GazekitError(f"{path} holds no frames with timestamps. Check that it plays, and save it as MP4.")
        # These three are in the order of decoding, which differs from that of showing.
        self._pts = np.array(list(packets), np.int64)
        self._is_keyframe, hidden = np.array(list(packets.values())).T
        by_time = np.argsort(self._pts)
        self._packet_of_frame = by_time[~hidden[by_time]]
        self.times_ns: Ints = np.round(self._pts[self._packet_of_frame] * float(self._time_base * 10**9)).astype(
            np.int64
        )
        """One for each frame, ascending."""

    def __len__(self) -> int:
        return len(self.times_ns)

    def __iter__(self) -> Iterator[tuple[int, Image]]:
        """The time in ns and the BGR image of each frame that can be decoded."""
        for number, frame_bgr in self.frames(range(len(self))):
            if frame_bgr is not None:
                yield int(self.times_ns[number]), frame_bgr

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        """The BGR frames with these ascending numbers. None for one that is damaged or past the end.

        Only they are converted, and only the packets that they depend on are decoded.
        """
        wanted = self._packet_of_frame[[number for number in numbers if number < len(self)]]
        decoded = self._decode(wanted)
        frame, reformatter = next(decoded, None), VideoReformatter()
        flipped = frame is not None and _is_flipped(frame)
        for index, number in enumerate(numbers):
            pts = self._pts[wanted[index]] if index < len(wanted) else np.inf
            while frame is not None and (frame.pts is None or frame.pts < pts):
                frame = next(decoded, None)
            yield number, _upright_bgr(frame, flipped, reformatter) if frame is not None and frame.pts == pts else None

    def _decode(self, wanted: Ints) -> Iterator[av.VideoFrame]:
        """At least the frames of the `wanted` packets, in the order of showing."""
        if not len(wanted):
            return
        needed = self._packets_needed_for(wanted)
        wanted_pts, needed_pts = set(self._pts[wanted].tolist()), set(self._pts[needed].tolist())
        with self._open() as (container, stream):
            start_pts = int(self._pts[needed[0]] - SEEK_MARGIN_S / self._time_base)
            if start_pts > self._pts[0]:
                container.seek(start_pts, stream=stream)
            codec, running = stream.codec_context, False
            for packet in _packets(container, stream):
                if packet.pts in needed_pts:
                    needed_pts.remove(packet.pts)
                    codec.skip_frame, running = "DEFAULT" if packet.pts in wanted_pts else "NONREF", True
                    yield from _send(codec, packet)
                elif running:
                    yield from _send(codec, None)
                    codec.flush_buffers()
                    running = False
                if not needed_pts:
                    break
            yield from _send(codec, None)

    def _packets_needed_for(self, wanted: Ints) -> Ints:
        """Each wanted packet, and all since the last keyframe that is shown before it."""
        keyframes = np.union1d([0], np.flatnonzero(self._is_keyframe))
        starts = keyframes[np.maximum(np.searchsorted(self._pts[keyframes], self._pts[wanted], "right") - 1, 0)]
        spans = np.bincount(starts, minlength=len(self._pts) + 1)
        spans -= np.bincount(wanted + 1, minlength=len(spans))
        return np.flatnonzero(spans.cumsum() > 0)

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        with _open_container(self.path) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise GazekitError(f"{self.path} holds no video that can be decoded. Check that it plays.")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_FRAME_PIXELS:
                raise GazekitError(
                    f"{self.path} is past the limit for a video frame, {MAX_FRAME_PIXELS // 10**6} megapixels. "
                    "Scale it down."
                )
            stream.codec_context.thread_count = 1
            yield container, stream


def _open_container(path: Path) -> InputContainer:
    """A fragmented MP4 that is cut inside a fragment's header opens only if its index is ignored."""
    for flags in ("+genpts", "+genpts+ignidx"):
        try:
            # An absolute path can't be taken for a URL.
            return av.open(str(path.absolute()), options={"fflags": flags}, metadata_errors="ignore")
        except av.FFmpegError as error:
            cause = error.strerror
    raise GazekitError(f"{path} can't be read as a video ({cause}). Check that it plays.")


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[av.VideoStream]"]:
    """Up to the place where the file is cut. A packet that is cut itself is left out."""
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if packet.pts is not None and not packet.is_corrupt:
                yield packet


def _send(codec: av.VideoCodecContext, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
    """The frames that a packet completes. None drains the decoder, and a garbled packet gives nothing."""
    try:
        return [frame for frame in codec.decode(packet) if not frame.is_corrupt]
    except av.FFmpegError:
        return []


def _is_flipped(frame: av.VideoFrame) -> bool:
    """Whether its display matrix mirrors it. `rotation` tells only where the x axis goes, so y may point either way."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    return matrix is not None and np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]) < 0


def _upright_bgr(frame: av.VideoFrame, flipped: bool, reformatter: VideoReformatter) -> Image:
    frame_bgr = reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(frame_bgr[::-1] if flipped else frame_bgr, round(frame.rotation / 90)))
