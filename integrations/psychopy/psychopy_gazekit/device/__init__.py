"""The device that ioHub loads, with its kind of event."""

import time
from typing import Any

from psychopy.iohub.constants import EventConstants, EyeTrackerConstants
from psychopy.iohub.devices import Computer, Device
from psychopy.iohub.devices.eyetracker import EyeTrackerDevice
from psychopy.iohub.devices.eyetracker.eye_events import MonocularEyeSampleEvent

import gazekit

DOTS = {"THREE_POINTS": 5, "FIVE_POINTS": 5, "NINE_POINTS": 9, "THIRTEEN_POINTS": 13}
MISSING = 2
"""The status that ioHub's trackers give a sample without gaze."""


class EyeTracker(EyeTrackerDevice):
    EVENT_CLASS_NAMES = ["MonocularEyeSampleEvent"]
    _latest_sample: list[Any] | None
    _latest_gaze_position: tuple[float, float] | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._tracker: gazekit.Tracker | None = None
        self._is_recording, self._trials = False, 0
        self._keeps_video = self.getConfiguration()["gazekit"]["record"]
        self._latest_sample = self._latest_gaze_position = None
        self.setConnectionState(True)

    def setConnectionState(self, enable: bool) -> bool:
        if enable and self._tracker is None:
            own = {name: str(value) or None for name, value in self.getConfiguration()["gazekit"].items()}
            study = gazekit.Study(own["study"] or "study")
            self._tracker = gazekit.Tracker(
                study, participant=own["participant"], device=own["device"], camera=own["camera"] or 0, background=True
            )
            if self._keeps_video:
                self._tracker.record(study, consent=True)
        elif not enable and self._tracker:
            self.setRecordingState(False)
            self._tracker.close()
            self._tracker = None
        return self.isConnected()

    def isConnected(self) -> bool:
        return self._tracker is not None

    def trackerSec(self) -> float:
        return float(Computer.getTime())

    trackerTime = trackerSec

    def runSetupProcedure(self, calibration_args: dict[str, Any] | None = None) -> dict[str, Any]:
        from psychopy import visual

        asked = calibration_args or {}
        colour = {"color": asked.get("screen_background_color", 0), "colorSpace": asked.get("color_type") or "rgb"}
        screen = self._display_device
        window = visual.Window(screen.getPixelResolution(), fullscr=True, screen=screen.getIndex(), **colour)
        try:
            error = self._tracker and self._tracker.calibrate(window, DOTS.get(asked.get("type", ""), 9))
        finally:
            window.close()
        if not error:
            return {"RESULT": "CALIBRATION_ABORTED"}
        return {"RESULT": "CALIBRATION_OK", "error_deg": error.deg, "error_cm": error.cm}

    def setRecordingState(self, recording: bool) -> bool:
        """Each stretch of recording is a trial in the video."""
        if recording != self._is_recording and self._tracker:
            self._poll()
            self._is_recording, self._trials = recording, self._trials + recording
            self._latest_sample = self._latest_gaze_position = None
            self.sendMessage(f"recording {self._trials}" * recording)
        return bool(super().enableEventReporting(self._is_recording))

    def enableEventReporting(self, enabled: bool = True) -> bool:
        return self.setRecordingState(enabled)

    def isRecordingEnabled(self) -> bool:
        return self._is_recording

    def sendMessage(self, message_contents: str, time_offset: float | None = None) -> None:
        if self._tracker and self._keeps_video:
            self._tracker.mark(str(message_contents), time.perf_counter_ns() - round(1e9 * (time_offset or 0)))

    def _poll(self) -> None:
        gazes = self._tracker.new_gazes() if self._tracker else []
        for gaze in gazes if self._is_recording else ():
            self._latest_gaze_position = gaze.point_px and self._eyeTrackerToDisplayCoords(gaze.point_px)
            self._latest_sample = self._sample(gaze, self._latest_gaze_position)
            self._addNativeEventToBuffer(self._latest_sample)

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
