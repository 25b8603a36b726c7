"""Opens a video file's first video stream, and reads and decodes its packets. A cut file gives what it has."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer

from gazekit.errors import GazekitError
from gazekit.video.pixel_shape import PixelShape

MAX_FRAME_PIXELS = 40_000_000
# PyAV 18 fails on a title that is not UTF-8 unless told otherwise. PyAV 19 never does, and has dropped the option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with _open_container(path) as container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise GazekitError(f"{path} holds no video that can be decoded. Check that it plays.")
        stream = container.streams.video[0]
        if pixel_shape(stream).most_pixels > MAX_FRAME_PIXELS:
            raise GazekitError(
                f"{path} is past the limit for a video frame, {MAX_FRAME_PIXELS // 10**6} megapixels. Scale it down."
            )
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}  # a later frame may be of another size
        yield container, stream


def pixel_shape(stream: av.VideoStream) -> PixelShape:
    codec = stream.codec_context
    return PixelShape((codec.width, codec.height), float(stream.sample_aspect_ratio or 1))


def packets(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[av.VideoStream]"]:
    """Up to the place where the file is cut. A packet that is cut itself is left out."""
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if (packet.size or packet.pts is not None) and not packet.is_corrupt:
                yield packet


def decode(codec: av.VideoCodecContext, packet: "av.Packet[av.VideoStream]", label: int) -> list[av.VideoFrame]:
    """The frames that a packet completes. Its own frame, which may come later, will have `label` as its pts."""
    if not packet.size:
        return []
    if packet.is_discard:  # the decoder would keep its frame back
        packet = av.Packet(bytes(packet))  # type: ignore[assignment]
    packet.pts = label
    return _send(codec, packet)


def drain(codec: av.VideoCodecContext) -> list[av.VideoFrame]:
    """The frames that the decoder still holds. It can then start again at any keyframe."""
    frames = _send(codec, None)
    codec.flush_buffers()
    return frames


def _send(codec: av.VideoCodecContext, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
    try:
        return [frame for frame in codec.decode(packet) if not frame.is_corrupt and frame.pts is not None]
    except av.FFmpegError:
        return []


def _open_container(path: Path) -> InputContainer:
    """A fragmented MP4 that is cut inside a fragment's header opens only if its index is ignored."""
    for flags in ("-genpts", "-genpts+ignidx"):  # the timestamps that FFmpeg would make up are wrong for B-frames
        try:
            # An absolute path can't be taken for a URL.
            return cast(InputContainer, av.open(str(path.absolute()), options={"fflags": flags}, **_ANY_METADATA))
        except av.FFmpegError as error:
            cause = error.strerror
    raise GazekitError(f"{path} can't be read as a video ({cause}). Check that it plays.")
