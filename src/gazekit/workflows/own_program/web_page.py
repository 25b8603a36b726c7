"""The tracker behind `webgazer.js`. It stores nothing."""

from collections.abc import Sequence

from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import Point
from gazekit.recording.devices.device import Device
from gazekit.recording.study import Study
from gazekit.runs.choice import choose_run, has_learned
from gazekit.runs.shipped import shipped_run
from gazekit.tracking.learning import Dot, Learner
from gazekit.tracking.notes import trouble
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.smoothing import FixationFilter


class WebPageTracker:
    def __init__(self, study: Study, participant: str, device_name: str, device: Device) -> None:
        run = choose_run(study, participant, device_name)
        if not (run and has_learned(run, participant, device_name)):
            run = shipped_run(study, {device_name: device})  # the page's own dots then fit a whole model
        self._predictor = Predictor(run, participant=participant, device=device_name, described=device)
        self._predictor.drop_stale_session()
        self._learner, self._smooth = Learner(self._predictor), FixationFilter()

    def __call__(self, frame_bgr: Image, time_ns: int) -> tuple[Point | None, list[str]]:
        self._predictor.run.require_not_forgotten(self._predictor.grouping)
        gaze = self._predictor.predict(frame_bgr, time_ns)
        self._learner.remember(time_ns)
        return self._smooth(gaze).point_px, list(filter(None, [trouble(gaze)]))

    def teach(self, dots: Sequence[Dot], afresh: bool) -> None:
        self._learner.teach(self._learner.looks_at(dots), afresh)
