"""One page's stay at the server: it either records a session, or watches its gaze."""

import threading
import time
from collections.abc import Callable
from typing import Any

from gazekit.collector.face_check import FaceCheck
from gazekit.collector.recorder import Recorder
from gazekit.collector.web.messages import Report, Sync, read_frames, scene_message
from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import Point, Press

PageTracker = Callable[[Image, int], tuple[Point | None, list[str]]]
"""From a BGR frame and its time in ns to a point in screen pixels, and lines to show beside it."""

_COVERED = -1
"""The number of no scene."""


class Visit:
    def __init__(self, frame_px: tuple[int, int]) -> None:
        self.frame_px = frame_px
        self.last_heard_s = time.monotonic()
        self._busy = threading.Lock()
        """A request that timed out may still be at work when the page sends it again."""

    def take_frames(self, body: bytes) -> dict[str, Any]:
        """Slow, so it is called off the server's loop."""
        raise NotImplementedError

    def close(self) -> None:
        """Lets go of any files, and leaves a session open for the page to come back to."""


class GazeVisit(Visit):
    """Its frames are never stored."""

    def __init__(self, frame_px: tuple[int, int], tracker: PageTracker) -> None:
        super().__init__(frame_px)
        self._tracker = tracker

    def take_frames(self, body: bytes) -> dict[str, Any]:
        with self._busy:
            answers = [self._tracker(frame.bgr, frame.time_ns) for frame in read_frames(body, self.frame_px)]
        point_px, notes = answers[-1] if answers else (None, [])
        return {"point_px": point_px, "notes": notes}


class RecordingVisit(Visit):
    def __init__(
        self, frame_px: tuple[int, int], recorder: Recorder, check: FaceCheck | None, last_report_ns: int = -1
    ) -> None:
        super().__init__(frame_px)
        self.recorder, self._check, self._last_report_ns = recorder, check, last_report_ns

    def sync(self, sync: Sync) -> dict[str, Any]:
        runner = self.recorder.runner
        for report in sync.reports:
            if report.time_ns > self._last_report_ns:
                self._apply(report)
                self._last_report_ns = report.time_ns
        if self._check:
            self.recorder.advise(self._check.advice(sync.now_ns))
        self.recorder.tick(sync.now_ns)
        scene = None if sync.scene == runner.scene_id else scene_message(runner.scene_id, runner.scene)
        return {"scene": scene, "finished": runner.finished, "stored": self.recorder.writer is not None}

    def take_frames(self, body: bytes) -> dict[str, Any]:
        with self._busy:
            frame = None
            for frame in read_frames(body, self.frame_px):
                self.recorder.add_frame(frame)
            if frame and self._check:
                self._check.look(frame)
        return {}

    def end(self) -> None:
        with self._busy:
            if self.recorder.writer:
                self.recorder.writer.end(self.recorder.completed)

    def close(self) -> None:
        with self._busy:
            if self.recorder.writer:
                self.recorder.writer.close()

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
            recorder.press(Press(report.kind, report.time_ns, report.point_px, report.key, report.text))
