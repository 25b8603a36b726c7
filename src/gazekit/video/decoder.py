"""Reads a video file: upright frames with square pixels, in the order of showing. A cut file gives what it has."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from gazekit.geometry.arrays import Image, Ints
from gazekit.video.container import decode, drain, open_stream, packets, pixel_shape
from gazekit.video.pixel_shape import PixelShape, with_square_pixels
from gazekit.video.timeline import read_timeline

SEEK_MARGIN_S = 2
"""Some containers seek only roughly, so a seek aims this far before its keyframe."""


class Video:
    """Frames are numbered from 0 in the order in which they are shown. Opening reads the packets, and decodes none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_stream(path) as (container, stream):
            self._pixel_aspect = pixel_shape(stream).aspect
            self._timeline = read_timeline(path, container, stream)
        self._rank_of_frame = np.flatnonzero(~self._timeline.is_hidden)
        ticks = self._timeline.ticks[self._rank_of_frame]
        self.times_ns: Ints = np.round(ticks * float(self._timeline.time_base * 10**9)).astype(np.int64)
        """The container's own, one for each frame, ascending. The first need not be 0."""
        self.has_times = self._timeline.has_times
        """False for a raw stream that states no frame rate, whose times are a guess."""

    @cached_property
    def elapsed_ns(self) -> Ints:
        """Each frame's time since the first frame, as a player shows it."""
        return np.asarray(self.times_ns - self.times_ns[0])

    def __len__(self) -> int:
        return len(self.times_ns)

    def __iter__(self) -> Iterator[tuple[int, Image]]:
        """The container's time in ns and the BGR image of each frame that can be decoded."""
        for number, frame_bgr in self.frames(range(len(self))):
            if frame_bgr is not None:
                yield int(self.times_ns[number]), frame_bgr

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        """The BGR frames with these ascending numbers. None for one that is damaged or past the end.

        Only they are converted, and only the packets that they depend on are decoded.
        """
        wanted = self._rank_of_frame[[number for number in numbers if number < len(self)]]
        decoded = self._decode(wanted)
        frame, reformatter = next(decoded, None), VideoReformatter()
        flipped = frame is not None and _is_flipped(frame)
        for index, number in enumerate(numbers):
            rank = wanted[index] if index < len(wanted) else np.inf
            while frame is not None and (frame.pts is None or frame.pts < rank):
                frame = next(decoded, None)
            if frame is None or frame.pts != rank:
                yield number, None
            else:
                yield number, _upright_bgr(frame, self._pixel_aspect, flipped, reformatter)

    def _decode(self, wanted: Ints) -> Iterator[av.VideoFrame]:
        """At least the frames of the `wanted` ranks, in order, each with its rank for pts."""
        if not len(wanted):
            return
        (order, keyframes), pts = self._timeline.packet_order(), self._timeline.pts
        ranks = np.argsort(order)
        needed = _packets_needed_for(order[wanted], keyframes, ranks)
        # After a seek only its pts tells a packet. Without reliable ones, packets are counted from the start.
        keys = needed if pts is None else pts[needed]
        rank_of_key, wanted_ranks = dict(zip(keys.tolist(), ranks[needed].tolist(), strict=True)), set(wanted.tolist())
        # Only B-frames are worth skipping. A packet of DivX or Xvid, which has no pts, may hold its neighbour's too.
        may_skip = self._timeline.may_reorder and pts is not None
        with open_stream(self.path) as (container, stream):
            if pts is not None and (start := int(keys[0] - SEEK_MARGIN_S / self._timeline.time_base)) > pts[0]:
                container.seek(start, stream=stream)
            codec, running = stream.codec_context, False
            for index, packet in enumerate(packets(container, stream)):
                if (rank := rank_of_key.pop(index if pts is None else packet.pts, None)) is not None:
                    codec.skip_frame = "DEFAULT" if rank in wanted_ranks or not may_skip else "NONREF"
                    running = True
                    yield from decode(codec, packet, rank)
                elif running:
                    running = False
                    yield from drain(codec)
                if not rank_of_key:
                    break
            yield from drain(codec)


def video_pixel_shape(path: Path) -> PixelShape:
    """From its header alone."""
    with open_stream(path) as (_, stream):
        return pixel_shape(stream)


def _packets_needed_for(wanted: Ints, keyframes: Ints, ranks: Ints) -> Ints:
    """Each wanted packet, and all since the last keyframe that is shown before it."""
    keyframes = np.union1d([0], keyframes)
    starts = keyframes[np.maximum(np.searchsorted(ranks[keyframes], ranks[wanted], "right") - 1, 0)]
    spans = np.bincount(np.minimum(starts, wanted), minlength=len(ranks) + 1)
    spans -= np.bincount(wanted + 1, minlength=len(spans))
    return np.flatnonzero(spans.cumsum() > 0)


def _is_flipped(frame: av.VideoFrame) -> bool:
    """Whether its display matrix mirrors it. `rotation` tells only where the x axis goes, so y may point either way."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    return matrix is not None and np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]) < 0


def _upright_bgr(frame: av.VideoFrame, pixel_aspect: float, flipped: bool, reformatter: VideoReformatter) -> Image:
    frame_bgr = with_square_pixels(reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray(), pixel_aspect)
    return np.ascontiguousarray(np.rot90(frame_bgr[::-1] if flipped else frame_bgr, round(frame.rotation / 90)))
