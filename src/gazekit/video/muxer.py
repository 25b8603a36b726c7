"""Stores frames that a browser has encoded as they are, in the same kind of file as `Encoder` writes."""

import io
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import av

from gazekit.errors import GazekitError
from gazekit.video.encoder import MICROSECOND, encoded_size, open_mp4

Codec = Literal["h264", "vp9"]
_IVF_HEADERS = struct.Struct("<4sHH4sHHIII4xIQ")
"""Of a file of one frame. VP9 has no raw format that FFmpeg reads."""


class UndecodableError(GazekitError):
    """A keyframe is no picture of the announced size."""


@dataclass(frozen=True)
class EncodedFrame:
    number: int
    time_ns: int
    codec: Codec
    is_keyframe: bool
    content: bytes
    """H.264 is in the format of Annex B."""


def as_annex_b(content: bytes) -> bytes:
    """WebKitGTK puts its length before each unit of H.264, even where it is asked for start codes."""
    converted, place = bytearray(content), 0
    while place + 4 < len(content) and (length := int.from_bytes(content[place : place + 4])) > 1:
        converted[place : place + 4] = b"\0\0\0\1"
        place += 4 + length
    return bytes(converted) if place == len(content) else content


class Muxer:
    """Each frame is in the file once the next has been written."""

    def __init__(self, path: Path, first: EncodedFrame, size_px: tuple[int, int]) -> None:
        """Only this keyframe is decoded, to see that it is one. It is not written yet."""
        self.codec, (width, height) = first.codec, encoded_size(size_px)
        header = _IVF_HEADERS.pack(b"DKIF", 0, 32, b"VP90", width, height, 30, 1, 1, len(first.content), 0)
        content, format = (first.content, "h264") if first.codec == "h264" else (header + first.content, "ivf")
        limits: dict[str, Any] = {"max_pixels": str((width + 64) * (height + 64)), "threads": "1"}
        with suppress(av.FFmpegError, IndexError), av.open(io.BytesIO(content), "r", format, limits) as source:
            stream = source.streams.video[0]
            stream.codec_context.options = limits
            if [(frame.width, frame.height) for frame in source.decode(stream)] == [(width, height)]:
                self._container = open_mp4(path)
                self._stream = self._container.add_stream_from_template(stream, opaque=True)
                self._stream.time_base = MICROSECOND
                return
        raise UndecodableError(f"The video's first frame is no picture of {width}×{height} px.")

    def write(self, frame: EncodedFrame) -> None:
        """Times must rise by at least a microsecond."""
        packet = av.Packet(frame.content)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, MICROSECOND, frame.is_keyframe
        packet.pts = packet.dts = frame.time_ns // 1000
        self._container.mux(packet)

    def close(self) -> None:
        self._container.close()
