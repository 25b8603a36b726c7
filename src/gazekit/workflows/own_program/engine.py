"""All that a tracker does, in the process that has the camera."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazekit.calibration.looks import DotsError
from gazekit.errors import GazekitError
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.learning import Dot
from gazekit.tracking.stream import GazeStream

if TYPE_CHECKING:
    from gazekit.workflows.own_program.recording import Recording


class Engine(GazeStream):
    def __init__(self, run: Run, **options: Any) -> None:
        super().__init__(run, **options)
        self._first_model = self.predictor.estimator
        self._recording: Recording | None = None

    def __next__(self) -> Gaze:
        if self._recording:
            self._recording.raise_failure()
        return super().__next__()

    def screen(self) -> tuple[str, tuple[int, int]]:
        return self.predictor.device.kind, self.predictor.screen.size_px

    def take_dots(self, dots: Sequence[Dot], is_check: bool) -> DotsError | None:
        if self._recording:
            self._recording.add_dots(dots, is_check)
        looks = self.learner.looks_at(dots)
        return self.learner.check(looks) if is_check else self.learner.teach(looks)

    def record(self, study: Study | None, consent: bool) -> None:
        from gazekit.workflows.own_program.recording import Recording

        if self.camera is None or self._recording:
            raise GazekitError("It is recording already." if self._recording else "Only a live tracker records.")
        if study is None and self.predictor.run.study.root == self.predictor.run.folder:
            raise GazekitError("This run is in no study. Name one to record into.")
        self._recording = Recording(study or self.predictor.run.study, self.predictor, self.camera, consent)
        if self.predictor.estimator is not self._first_model:
            self._recording.keep_model(self.predictor)

    def mark(self, text: str, time_ns: int) -> None:
        if self._recording:
            self._recording.mark(text, time_ns)

    def stop_recording(self) -> Path | None:
        recording, self._recording = self._recording, None
        return recording.end() if recording else None

    def close(self) -> None:
        try:
            self.stop_recording()
        finally:
            super().close()
