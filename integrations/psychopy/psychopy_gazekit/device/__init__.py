"""The device that ioHub loads, with its kind of event."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psutil
from psychopy import iohub
from psychopy.iohub.constants import EventConstants, EyeTrackerConstants
from psychopy.iohub.devices import Computer, Device
from psychopy.iohub.devices.eyetracker import EyeTrackerDevice
from psychopy.iohub.devices.eyetracker.eye_events import MonocularEyeSampleEvent
from psychopy.iohub.errors import print2err

import gazekit

DOTS = {"THREE_POINTS": 5, "FIVE_POINTS": 5, "NINE_POINTS": 9, "THIRTEEN_POINTS": 13}
MISSING = 2
"""The status that ioHub's trackers give a sample without gaze."""
START_LIMIT_S = 20
"""ioHub ends a process that has not answered 30 s after its start. A first start fetches the face models."""
STALE_S = 0.5
"""After so long without a frame, the last point is no longer where they look."""


class EyeTracker(EyeTrackerDevice):
    """No method raises once it runs: ioHub would stop polling for good, or hand the experiment a text as the result."""

    EVENT_CLASS_NAMES = ["MonocularEyeSampleEvent"]
    _latest_sample: list[Any] | None
    _latest_gaze_position: tuple[float, float] | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._tracker: gazekit.Tracker | None = None
        self._starting: Future[gazekit.Tracker] | None = None
        self._is_recording, self._trials, self._heard_s = False, 0, 0.0
        self._keeps_video = self.getConfiguration()["gazekit"]["record"]
        self._latest_sample = self._latest_gaze_position = None
        starting = self._begin_starting()
        age_s = time.time() - psutil.Process().create_time()
        if wait([starting], max(START_LIMIT_S - age_s, 0)).done:
            starting.result()  # an experiment without its camera does not begin

    def setConnectionState(self, enable: bool) -> bool:
        if enable and not self.isConnected():
            self._begin_starting()
        elif not enable and self.isConnected():
            self.setRecordingState(False)
            self._disconnect()
        return self.isConnected()

    def isConnected(self) -> bool:
        """Waits for a start that is still under way, as every call that needs the tracker does."""
        self._finish_starting()
        self._poll()
        return self._tracker is not None

    def trackerSec(self) -> float:
        return float(Computer.getTime())

    trackerTime = trackerSec

    def runSetupProcedure(self, calibration_args: dict[str, Any] | None = None) -> dict[str, Any]:
        from psychopy import visual

        if not self.isConnected():
            return {"RESULT": "CALIBRATION_ABORTED"}
        asked, error = calibration_args or {}, None
        colour = {"color": asked.get("screen_background_color", 0), "colorSpace": asked.get("color_type") or "rgb"}
        screen = self._display_device
        window = visual.Window(screen.getPixelResolution(), fullscr=True, screen=screen.getIndex(), **colour)
        with closing(window), self._unless_it_has_stopped():
            error = self._tracker and self._tracker.calibrate(window, DOTS.get(asked.get("type", ""), 9))
        if not error:
            return {"RESULT": "CALIBRATION_ABORTED"}
        return {"RESULT": "CALIBRATION_OK", "error_deg": error.deg, "error_cm": error.cm}

    def setRecordingState(self, recording: bool) -> bool:
        """Each stretch of recording is a trial in the video."""
        if recording != self._is_recording and self.isConnected():
            self._is_recording, self._trials = recording, self._trials + recording
            self._latest_sample = self._latest_gaze_position = None
            self.sendMessage(f"recording {self._trials}" * recording)
        return bool(super().enableEventReporting(self._is_recording))

    def enableEventReporting(self, enabled: bool = True) -> bool:
        return self.setRecordingState(enabled)

    def isRecordingEnabled(self) -> bool:
        return self._is_recording

    def sendMessage(self, message_contents: str, time_offset: float | None = None) -> None:
        time_ns = time.perf_counter_ns() - round(1e9 * (time_offset or 0))
        if self._keeps_video and self.isConnected() and self._tracker:
            try:
                self._tracker.mark(str(message_contents), time_ns)
            except gazekit.GazekitError as error:  # the next poll notices a tracker that has stopped
                print2err(f"gazekit: {error}")

    def _poll(self) -> None:
        if self._starting and self._starting.done():
            self._finish_starting()
        with self._unless_it_has_stopped():
            for gaze in self._tracker.new_gazes() if self._tracker else []:
                self._report(gaze)
        if self._latest_gaze_position and time.monotonic() - self._heard_s > STALE_S:
            self._report_no_gaze()

    def _report(self, gaze: gazekit.Gaze) -> None:
        self._heard_s = time.monotonic()
        if self._is_recording:
            self._latest_gaze_position = gaze.point_px and self._eyeTrackerToDisplayCoords(gaze.point_px)
            self._latest_sample = self._sample(gaze, self._latest_gaze_position)
            self._addNativeEventToBuffer(self._latest_sample)

    def _report_no_gaze(self) -> None:
        self._report(gazekit.Gaze(0, time.perf_counter_ns(), status="no_face"))

    def _begin_starting(self) -> "Future[gazekit.Tracker]":
        thread = ThreadPoolExecutor(1, "gazekit")
        self._starting = starting = thread.submit(_open_tracker, self.getConfiguration()["gazekit"])
        thread.shutdown(wait=False)
        return starting

    def _finish_starting(self) -> None:
        starting, self._starting = self._starting, None
        if starting:
            with self._unless_it_has_stopped():
                self._tracker = starting.result()

    @contextmanager
    def _unless_it_has_stopped(self) -> Iterator[None]:
        try:
            yield
        except gazekit.GazekitError as error:
            print2err(f"gazekit has stopped tracking: {error}")
            self._report_no_gaze()
            self._is_recording = False
            self._disconnect()

    def _disconnect(self) -> None:
        tracker, self._tracker = self._tracker, None
        if tracker:
            try:
                tracker.close()
            except gazekit.GazekitError as error:
                print2err(f"gazekit: {error}")

    def _eyeTrackerToDisplayCoords(self, eyetracker_point: tuple[float, float]) -> tuple[float, float]:
        assert self._tracker is not None
        (left, top, right, bottom), (x, y) = self._display_device.getBounds(), eyetracker_point
        x, y = (
            left + x * (right - left) / self._tracker.screen_px[0],
            top + y * (bottom - top) / self._tracker.screen_px[1],
        )
        x, y = self._display_device._pixel2DisplayCoord(x, y, self._display_device.getIndex())
        return float(x), float(y)

    def _sample(self, gaze: gazekit.Gaze, position: tuple[float, float] | None) -> list[Any]:
        now_s, delay_s = Computer.getTime(), (time.perf_counter_ns() - (gaze.time_ns or 0)) / 1e9
        fields = {"event_id": Device._getNextEventID(), "type": EventConstants.MONOCULAR_EYE_SAMPLE}
        fields |= {"device_time": now_s - delay_s, "logged_time": now_s, "time": now_s - delay_s, "delay": delay_s}
        fields |= {"eye": EyeTrackerConstants.BINOCULAR_AVERAGED, "status": 0 if position else MISSING}
        fields |= dict(zip(("gaze_x", "gaze_y"), position or (float("nan"),) * 2, strict=True))
        return [fields.get(name, 0) for name in MonocularEyeSampleEvent.CLASS_ATTRIBUTE_NAMES]

    def _close(self) -> None:
        self.setConnectionState(False)
        super()._close()


def _open_tracker(settings: dict[str, Any]) -> gazekit.Tracker:
    study, camera = gazekit.Study(_beside_the_experiment(settings["study"] or "study")), str(settings["camera"] or 0)
    tracker = gazekit.Tracker(
        study,
        participant=str(settings["participant"]) or None,
        device=str(settings["device"]) or None,
        camera=camera if camera.isdecimal() else _beside_the_experiment(camera),
        background=True,
    )
    with ExitStack() as on_failure:
        on_failure.callback(tracker.close)
        if settings["record"]:
            tracker.record(study, consent=True)
        on_failure.pop_all()
    return tracker


def _beside_the_experiment(path: str) -> Path:
    """ioHub runs in its own package's folder, where no recording belongs.

    It names the experiment's folder as that was typed, and Builder's script may have moved into it since.
    """
    working_folder = Path(Computer.psychopy_process.cwd())
    folder = working_folder / iohub.EXP_SCRIPT_DIRECTORY
    return (folder if folder.is_dir() else working_folder) / Path(path).expanduser()
