"""When a video's frames are shown, and which packet holds each.

With B-frames, packets are stored in another order than they are shown in. Most containers give each packet's time of
showing (pts). AVI and ASF give only its time of decoding (dts), MPEG program streams give a few of each, and raw
streams none. For these the times follow from the dts or the frame rate, and only the decoder knows the order.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from numpy.typing import NDArray

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Ints
from gazekit.video.container import decode, drain, open_stream, packets

RESTART_S = 0.5
"""A clock that goes back by more has started again, as in files that were joined."""
_MISSING = np.iinfo(np.int64).min


@dataclass(frozen=True, eq=False)
class Timeline:
    """A packet is known by its index in the file, and a frame by its rank in the order of showing."""

    path: Path
    time_base: Fraction
    ticks: Ints
    """By rank, in units of `time_base`."""
    is_hidden: NDArray[np.bool_]
    """By rank: the frames that an edit list cuts off."""
    is_keyframe: NDArray[np.bool_]
    """By packet."""
    pts: Ints | None
    """By packet, if they tell the packets apart and give their order."""
    may_reorder: bool
    has_times: bool
    """False for a raw stream without a frame rate, whose times are FFmpeg's guess."""

    def packet_order(self) -> tuple[Ints, Ints]:
        """The packet of each rank, and the packets at which decoding can start.

        Without pts, this may decode the whole video, once in a process.
        """
        keyframes = np.flatnonzero(self.is_keyframe)
        if self.pts is not None:
            return np.argsort(self.pts), keyframes
        if not self.may_reorder:
            return np.arange(len(self.ticks)), keyframes
        order, intra = _decoded_order(self.path.absolute(), self.path.stat().st_mtime_ns, len(self.ticks))
        return order, np.intersect1d(keyframes, intra)  # DivX and Xvid mark placeholders as keyframes too


def read_timeline(path: Path, container: InputContainer, stream: av.VideoStream) -> Timeline:
    """Reads the packets, and decodes none."""
    time_base = Fraction(stream.time_base.numerator, stream.time_base.denominator) if stream.time_base else Fraction(1)
    period = float(1 / (stream.guessed_rate or 25)) / float(time_base)
    delay = stream.codec_context.reorder_depth
    is_raw = bool(container.format.flags & av.format.Flags.no_timestamps.value)  # type: ignore[operator,unused-ignore]
    has_times = not is_raw or bool(stream.codec_context.framerate)
    rows = (
        (_MISSING if p.pts is None else p.pts, _MISSING if p.dts is None else p.dts, p.is_keyframe, p.is_discard)
        for p in packets(container, stream)
    )
    pts, dts, is_keyframe, is_discard = np.fromiter(rows, np.dtype((np.int64, 4))).T
    if is_discard.all():
        raise GazekitError(f"{path} holds no frames. Check that it plays, and save it as MP4.")
    restart = RESTART_S / float(time_base)
    if _MISSING in pts or (np.diff(dts[dts != _MISSING]) < -restart).any():
        ticks, is_hidden, are_reliable = _ticks_from_dts(dts, delay, period, restart), is_discard, False
    else:
        ticks, is_hidden = np.sort(pts), is_discard[np.argsort(pts, kind="stable")]
        # A stream that was copied out of an AVI has its dts for pts.
        are_reliable = bool(np.diff(ticks).all()) and not (delay and np.array_equal(pts, ticks))
    return Timeline(
        path,
        time_base,
        ticks,
        is_hidden > 0,
        is_keyframe > 0,
        pts if are_reliable else None,
        delay > 0,
        has_times,
    )


def _ticks_from_dts(dts: Ints, delay: int, period: float, restart: float) -> Ints:
    """A frame is shown as the packet `delay` places later is decoded. Gaps in the dts are frames that were dropped."""
    filled: list[float] = []
    shift = 0.0
    for tick in [*dts.tolist(), *[_MISSING] * (delay + 1)]:
        expected = filled[-1] + period if filled else 0.0
        if filled and tick != _MISSING and tick + shift < filled[-1] - restart:
            shift = expected - tick
        filled.append(expected if tick == _MISSING else tick + shift)
    shown = np.sort(filled)[delay : delay + len(dts)]
    return np.asarray(np.round(shown - shown[0] + filled[1]), np.int64)  # FFmpeg too starts at the second dts


@lru_cache(8)
def _decoded_order(path: Path, modified_ns: int, count: int) -> tuple[Ints, Ints]:
    """The first `count` packets as they are shown, and those of I-frames. One that gives no frame keeps its place."""
    with open_stream(path) as (container, stream):
        codec = stream.codec_context
        codec.options = {"skip_loop_filter": "all", "skip_idct": "all"}  # the pictures are not looked at
        numbered = zip(range(count), packets(container, stream), strict=False)
        types = {frame.pts: frame.pict_type for index, packet in numbered for frame in decode(codec, packet, index)}
        types |= {frame.pts: frame.pict_type for frame in drain(codec)}
    order = list(types)
    for index in sorted(set(range(count)).difference(order)):
        order.insert(index, index)
    return np.array(order, np.int64), np.array([index for index in types if types[index] == PictureType.I], np.int64)
