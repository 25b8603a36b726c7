"""A camera, or a video file that stands in for one. A thread of its own drains it and stamps each frame on arrival."""

import importlib
import logging
import statistics
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.video.decoder import Video

DEFAULT_SIZE_PX = (1280, 720)
SILENCE_LIMIT_S, PERMISSION_LIMIT_S = 5.0, 120
_BUFFERED_FRAMES = 4
"""A driver holds about this many. Only a reader that falls further behind loses frames."""

now_ns = time.perf_counter_ns
"""The clock of frames and events. `monotonic_ns` ticks only every 16 ms on Windows before Python 3.13."""

logger = logging.getLogger(__name__)

_Images = Generator[tuple[int, Image], None, None]
"""Each image, with the count of those lost just before it."""


@dataclass(frozen=True, eq=False)
class Frame:
    number: int
    """Skips the frames that were lost before they could be read."""
    time_ns: int
    bgr: Image

    @property
    def size_px(self) -> tuple[int, int]:
        return self.bgr.shape[1], self.bgr.shape[0]


class Camera:
    """`source` is an index, also as text, or a video, which loops at its own pace. `size_px` is a wish."""

    def __init__(self, source: int | str | Path = 0, size_px: tuple[int, int] | None = None) -> None:
        self.on_frame: Callable[[Frame], None] | None = None
        """Called with every frame from the camera's thread, so it must not wait."""
        self._arrival, self._stopping = threading.Condition(), threading.Event()
        self._newest: Frame | None = None
        self._failure: GazekitError | None = None
        self._last_read = -1
        if str(source).isdecimal():
            self.label, self.name = f"Camera {source}", system_name(int(str(source)))
            images = _capture(_open_capture(int(str(source)), size_px or DEFAULT_SIZE_PX), self._stopping)
        else:
            self.label, self.name = str(source), None
            images = _play(Video(Path(str(source))), self._stopping)
        self._thread = threading.Thread(target=self._drain, args=(images,), name="camera", daemon=True)
        self._thread.start()
        try:
            self.size_px = self._after(-1).size_px
        except GazekitError:
            self.close()
            raise

    def read(self) -> Frame:
        """The newest frame, waiting if that has been read before. Raises once the camera is gone."""
        frame = self._after(self._last_read)
        self._last_read = frame.number
        return frame

    def peek(self) -> Frame:
        """The newest frame at once, read before or not. Raises once the camera is gone."""
        frame = self._after(-1)
        if now_ns() - frame.time_ns > SILENCE_LIMIT_S * 1e9:
            raise self._gone()
        return frame

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(2)  # a driver that hangs is left to the end of the process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _after(self, number: int) -> Frame:
        with self._arrival:
            self._arrival.wait_for(
                lambda: self._failure or (self._newest and self._newest.number > number), SILENCE_LIMIT_S
            )
            if self._failure or self._newest is None or self._newest.number <= number:
                raise self._failure or self._gone()
            return self._newest

    def _drain(self, images: _Images) -> None:
        number, failure = -1, self._gone()
        try:
            with closing(images):
                for lost, frame_bgr in images:
                    number += 1 + lost
                    frame = Frame(number, now_ns(), frame_bgr)
                    with self._arrival:
                        self._newest = frame
                        self._arrival.notify_all()
                    if on_frame := self.on_frame:
                        on_frame(frame)
                    if self._stopping.is_set():
                        break
        except GazekitError as error:
            failure = GazekitError(f"The camera is gone: {error}")
        finally:
            with self._arrival:
                self._failure = failure
                self._arrival.notify_all()

    def _gone(self) -> GazekitError:
        return GazekitError(
            f"{self.label} gives no pictures. Check its cable, and close other programs that use it. "
            "To list the cameras, run: gazekit check"
        )


def system_name(index: int) -> str | None:
    """What the system calls a camera. Only Linux tells without a further library."""
    path = Path(f"/sys/class/video4linux/video{index}/name")
    return path.read_text(errors="replace").strip() if path.is_file() else None


def _open_capture(index: int, size_px: tuple[int, int]) -> cv2.VideoCapture:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # type: ignore[attr-defined,unused-ignore]
    capture = cv2.VideoCapture(min(index, 99))  # OpenCV reads hundreds as the number of a backend
    if not capture.isOpened() and _waited_for_permission():
        capture = cv2.VideoCapture(min(index, 99))
    if not capture.isOpened():
        raise GazekitError(
            f"Camera {index} can't be opened. Plug it in, allow this terminal to use it and close other programs that "
            "do, or pass --camera with another index or a video. To list the cameras, run: gazekit check"
        )
    # Uncompressed 720p exceeds USB 2 at 30 frames a second. DirectShow forgets the format whenever the size or the
    # rate is set, so it comes last. Video4Linux picks a size among those of the format, so it also comes first.
    compressed = cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")
    sizes = (cv2.CAP_PROP_FRAME_WIDTH, size_px[0]), (cv2.CAP_PROP_FRAME_HEIGHT, size_px[1])
    for setting, value in (compressed, *sizes, (cv2.CAP_PROP_FPS, 30), compressed):
        capture.set(setting, value)
    return capture


def _waited_for_permission() -> bool:
    """On its first use, OpenCV makes macOS ask about the camera, and gives up without waiting for the answer."""
    if sys.platform == "darwin":
        cameras, undecided = importlib.import_module("objc").lookUpClass("AVCaptureDevice"), 0  # pynput brings PyObjC
        deadline_s, waited = time.monotonic() + PERMISSION_LIMIT_S, False
        while cameras.authorizationStatusForMediaType_("vide") == undecided and time.monotonic() < deadline_s:
            if not waited:
                logger.info("macOS is asking whether this terminal may use the camera. Waiting for your answer.")
            waited = True
            time.sleep(0.2)
        return waited
    return False


def _read(capture: cv2.VideoCapture, stopping: threading.Event) -> Image | None:
    """A failed read proves nothing: macOS gives a waking camera only a second, and one JPEG may arrive broken.

    Whoever waits for a frame notices a camera that stays silent.
    """
    while not stopping.is_set():
        with suppress(cv2.error):
            if (grabbed := capture.read())[0]:
                return grabbed[1]
        stopping.wait(0.01)
    return None


def _capture(capture: cv2.VideoCapture, stopping: threading.Event) -> _Images:
    """OpenCV reports no losses, so they are inferred from gaps that the driver's buffers can't have bridged."""
    gaps_ns: deque[int] = deque(maxlen=31)
    last_ns = None
    try:
        while (frame_bgr := _read(capture, stopping)) is not None:
            arrival_ns = now_ns()
            gaps_ns.append(arrival_ns - (last_ns or arrival_ns))
            periods = gaps_ns[-1] / max(statistics.median(gaps_ns), 1e9 / 60)
            last_ns = arrival_ns
            yield max(0, round(periods) - _BUFFERED_FRAMES), frame_bgr
    finally:
        capture.release()


def _play(video: Video, stopping: threading.Event) -> _Images:
    times_ns = video.times_ns
    period_ns = int(times_ns[-1] - times_ns[0]) // (len(video) - 1) if len(video) > 1 else 10**9 // 30
    zero_ns, played = now_ns() - int(times_ns[0]), True
    while played:
        played = False
        for time_ns, frame_bgr in video:
            late_ns = now_ns() - zero_ns - time_ns
            lost = max(0, late_ns // period_ns - _BUFFERED_FRAMES)
            zero_ns += lost * period_ns
            if stopping.wait(max(0, -late_ns / 1e9)):
                return
            played = True
            yield lost, frame_bgr
        zero_ns += int(times_ns[-1] - times_ns[0]) + period_ns
