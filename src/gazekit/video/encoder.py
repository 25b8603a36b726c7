"""Writes frames with their measured times as H.264 in fragmented MP4, which stays readable wherever it is cut."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.container import OutputContainer

from gazekit.geometry.arrays import Image

MICROSECOND = Fraction(1, 1_000_000)
MAX_GAP_NS = 30 * 60 * 10**9
"""Between two frames of one video. MP4 has 31 bits for it, which in microseconds is 35 minutes."""
_MAX_BITS_PER_PIXEL_SECOND = 4.0
"""28 MB a minute at 720p, however noisy the camera is."""
_MUXER_OPTIONS = {
    # frag_discont, and no shift to zero, keep the first frame's time as it is.
    "movflags": "frag_every_frame+empty_moov+default_base_moof+frag_discont",
    "avoid_negative_ts": "disabled",
    "use_editlist": "0",
    "flush_packets": "1",
}


def encoded_size(size_px: tuple[int, int]) -> tuple[int, int]:
    """A video has no odd last row or column."""
    width, height = size_px
    return width - width % 2, height - height % 2


def open_mp4(path: Path) -> OutputContainer:
    return av.open(str(path.absolute()), "w", format="mp4", container_options=_MUXER_OPTIONS)


class Encoder:
    """Each frame is in the file once the next has been written. A lower `crf` is a finer picture."""

    def __init__(self, path: Path, size_px: tuple[int, int], crf: int, comment: str | None = None) -> None:
        self._container = open_mp4(path)
        self._container.metadata.update({"comment": comment} if comment else {})
        rate = str(int(_MAX_BITS_PER_PIXEL_SECOND * max(size_px[0] * size_px[1], 1280 * 720)))
        options = {"crf": str(crf), "preset": "superfast", "tune": "zerolatency", "g": "30"}
        self._stream = self._container.add_stream("libx264", 30, options | {"maxrate": rate, "bufsize": rate})
        self._width, self._height = encoded_size(size_px)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.thread_count = self._width, self._height, 1
        self._stream.time_base = codec.time_base = MICROSECOND

    def write(self, frame_bgr: Image, time_ns: int) -> None:
        """Times must rise by at least a microsecond. An odd last row or column is left off."""
        planes = cv2.cvtColor(frame_bgr[: self._height, : self._width], cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")  # type: ignore[arg-type]
        frame.pts, frame.time_base = time_ns // 1000, MICROSECOND
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))
