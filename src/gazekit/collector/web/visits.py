"""One page's stay at the server: it either records a session, or watches its gaze."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from gazekit.collector.face_check import FaceCheck
from gazekit.collector.recorder import Recorder
from gazekit.collector.web.messages import MAX_LAG_NS, Report, Sync, read_frames, read_snapshot, scene_message
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import Point, Press
from gazekit.video.camera import Frame
from gazekit.video.muxer import EncodedFrame

PageTracker = Callable[[Image, int], tuple[Point | None, list[str]]]
"""From a BGR frame and its time in ns to a point in screen pixels, and lines to show beside it."""

MAX_LOG_BYTES, MAX_VIDEOS = 30_000_000, 1000
"""Of one session, whose readers hold all its records in memory and open all its videos."""
TOO_LONG = "This session is as long as one can be. Record the rest as another."
_COVERED = -1
"""The number of no scene."""


class BusyError(GazekitError):
    """The host can't do it now. The page keeps what it has, and tries again."""


class Visit:
    IDLE_LIMIT_S = 30

    def __init__(self, participant: str, device_name: str, frame_px: tuple[int, int]) -> None:
        self.participant, self.device_name, self.frame_px = participant, device_name, frame_px
        self.last_heard_s = time.monotonic()
        self._busy = threading.Lock()
        """A request that timed out may still be at work when the page sends it again."""

    def take_frames(self, body: bytes, is_last_try: bool = False) -> dict[str, Any]:
        """Slow, so it is called off the server's loop."""
        raise NotImplementedError

    def close(self) -> None:
        """Lets go of any files, and leaves a session open for the page to come back to."""


class GazeVisit(Visit):
    """Its frames are never stored."""

    def __init__(self, participant: str, device_name: str, frame_px: tuple[int, int], tracker: PageTracker) -> None:
        super().__init__(participant, device_name, frame_px)
        self._tracker = tracker

    def take_frames(self, body: bytes, is_last_try: bool = False) -> dict[str, Any]:
        with self._busy:
            frame = next((frame for frame in read_frames(body, self.frame_px) if isinstance(frame, Frame)), None)
            point_px, notes = self._tracker(frame.bgr, frame.time_ns) if frame else (None, [])
        return {"point_px": point_px, "notes": notes}


class RecordingVisit(Visit):
    def __init__(
        self, participant: str, device_name: str, recorder: Recorder, check: FaceCheck | None, last_report_ns: int = -1
    ) -> None:
        assert recorder.setup.frame_px is not None
        super().__init__(participant, device_name, recorder.setup.frame_px)
        self.recorder, self._check, self._last_report_ns = recorder, check, last_report_ns
        self.last_sync = Sync(now_ns=0, scene=0, reports=())
        self.unsent_bytes = 0
        """As the page has last said, with its reports or its frames."""
        self._why_stopped: str | None = None
        self._is_closed = False
        self._looking, self._reporting = threading.Lock(), threading.Lock()

    @property
    def folder(self) -> Path | None:
        return self.recorder.writer.folder if self.recorder.writer else None

    @property
    def recorded_s(self) -> float:
        return self.recorder.writer.recorded_ns(self.last_sync.now_ns) / 1e9 if self.recorder.writer else 0

    def sync(self, sync: Sync, why_closed: str | None = None) -> dict[str, Any]:
        """With `why_closed` nothing new is recorded. What a closed page has left is not new."""
        recorder, runner = self.recorder, self.recorder.runner
        with self._holding(self._reporting):
            why_closed = why_closed or (TOO_LONG if self._is_full() else None)
            runner.finished |= sync.is_leftover
            if not self._why_stopped and (sync.is_leftover or not why_closed):
                self._take_reports(sync)
            if why_closed and not self._why_stopped:
                self._stop(why_closed, sync.now_ns if sync.is_leftover else self.last_sync.now_ns)
            self.last_sync, self.unsent_bytes = sync, sync.unsent_bytes
            return {
                "scene": None if sync.scene == runner.scene_id else scene_message(runner.scene_id, runner.scene),
                "expires_ns": runner.expires_ns,
                "finished": runner.finished,
                "why_stopped": None if runner.completed else self._why_stopped,
                "stored": recorder.writer is not None,
            }

    def look(self, body: bytes) -> dict[str, Any]:
        """At a snapshot, which is not stored. The video itself may come much later, and is never decoded here."""
        with self._looking:
            if self._check and (frame := read_snapshot(body, self.frame_px)):
                self._check.look(frame)
        return {"is_news": bool(self._check and self._check.latest_advice != self.recorder.runner.advice)}

    def take_frames(self, body: bytes, is_last_try: bool = False) -> dict[str, Any]:
        with self._holding(self._busy):
            if (writer := self.recorder.writer) and writer.videos < MAX_VIDEOS:
                for kind, frames in groupby(read_frames(body, self.frame_px), type):
                    if kind is Frame:
                        for frame in frames:
                            writer.add_frame(cast(Frame, frame))
                    elif not writer.add_encoded(cast(list[EncodedFrame], list(frames)), is_last_try):
                        return {"needs_keyframe": True}
        return {}

    def end(self) -> None:
        with self._holding(self._busy), self._reporting:
            self._is_closed = True
            if self.recorder.writer:
                self.recorder.writer.end(self.recorder.completed)

    def close(self) -> None:
        with self._busy, self._reporting:
            self._is_closed = True
            if self.recorder.writer:
                self.recorder.writer.close()

    @contextmanager
    def _holding(self, lock: AbstractContextManager[bool]) -> Iterator[None]:
        """The visit may be closed while a request waits."""
        with lock:
            if self._is_closed:
                raise BusyError("The host is taking up this recording again.")
            yield

    def _is_full(self) -> bool:
        writer = self.recorder.writer
        return writer is not None and (writer.log_bytes >= MAX_LOG_BYTES or writer.videos >= MAX_VIDEOS)

    def _take_reports(self, sync: Sync) -> None:
        recorder = self.recorder
        for report in sync.reports:
            if report.time_ns > self._last_report_ns:
                self._apply(report)
                self._last_report_ns = report.time_ns
        if self._check:
            recorder.advise(self._check.latest_advice)
        recorder.runner.lag_ns = min(sync.lag_ns, MAX_LAG_NS)
        recorder.tick(sync.now_ns)

    def _stop(self, why: str, time_ns: int) -> None:
        """No later frame or press is stored, whatever the page goes on to send."""
        self._why_stopped, self.recorder.runner.finished = why, True
        self.recorder.shown(_COVERED, max(time_ns, self._last_report_ns) + 1)

    def _apply(self, report: Report) -> None:
        recorder = self.recorder
        if report.kind == "shown":
            recorder.shown(report.scene, report.time_ns)
        elif report.kind == "finish":
            recorder.runner.finished = True
        elif report.kind == "covered" or report.kind == "disturbed":
            recorder.shown(_COVERED, report.time_ns)
            if report.kind == "disturbed":
                recorder.disturb(report.time_ns)
            recorder.runner.pause()
        else:
            details = report.point_px, report.key, report.text, report.shift, report.focus_px
            recorder.press(Press(report.kind, report.time_ns, *details))
