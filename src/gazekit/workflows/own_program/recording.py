"""A tracker's session: video, with the marks and dots of the user's program."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from gazekit.collector.consent import consent_now, consent_text, earlier_consent
from gazekit.collector.feed import Feed
from gazekit.collector.naming import known_spelling
from gazekit.collector.recorder import Destination, session_info
from gazekit.collector.window_loop import ending
from gazekit.errors import GazekitError
from gazekit.protocols.scene import Stage, Target
from gazekit.protocols.step import Position
from gazekit.recording.live.log import Issued, Marked, Shown
from gazekit.recording.live.setup import Setup
from gazekit.recording.names import checked_name
from gazekit.recording.study import Study
from gazekit.runs.info import RUN_FILE, RunInfo, StoredFit
from gazekit.tracking.learning import Dot
from gazekit.tracking.predictor import Predictor
from gazekit.video.camera import Camera, now_ns

PROTOCOL = "tracker"
_VIEWING = 1
"""The scene that shows whenever no dot does."""
_log = logging.getLogger(__name__)


class Recording:
    """Times are on the camera's clock."""

    completed = True
    """It has no protocol that could be left unfinished."""

    def __init__(self, study: Study, predictor: Predictor, camera: Camera, consent_stated: bool) -> None:
        (participant, device_name, _), device, text = predictor.grouping, predictor.device, consent_text(study)
        participant = known_spelling("participant", participant, study.participant_names()) or participant
        if not participant:
            raise GazekitError("A recording belongs to somebody. Pass participant= to the Tracker.")
        consent = consent_now(text, "stated") if consent_stated else earlier_consent(study, participant, text)
        if consent is None:
            raise GazekitError(f"{participant} has not agreed to be recorded. Pass consent=True once they have.")
        setup = Setup(front_end="program", consent=consent, stage=Stage(device.kind, *device.screen_px))
        destination = Destination(study, checked_name("participant", participant), device_name, device)
        self._zero_ns, self._scenes, self._rounds = now_ns(), _VIEWING, 0
        self.writer = destination.new_session(setup, session_info(PROTOCOL))
        self.writer.add(Issued(scene=_VIEWING, source="viewing"))
        self.writer.add(Shown(time_ns=0, scene=_VIEWING))
        self._feeding = ExitStack()
        self._feed = self._feeding.enter_context(
            Feed(
                camera,
                lambda frame: self.writer.add_frame(replace(frame, time_ns=frame.time_ns - self._zero_ns)),
                None,
            )
        )

    def raise_failure(self) -> None:
        """What has stopped the video: the camera or the disk."""
        self._feed.newest()

    def keep_model(self, predictor: Predictor) -> None:
        """What it has learned from dots before the video began, as a run inside the session."""
        run, (participant, device_name, _) = predictor.run, predictor.grouping
        if (own := run.fit_for(participant, device_name)) and set(own.saw) - {participant}:
            _log.warning("The recording lacks the dots so far. To have them in its export, record before calibrating.")
            return  # that fit holds something of other people, who may ask to be forgotten
        fit = StoredFit(file="fit-0.safetensors", saw=[], devices=[device_name])
        predictor.estimator.write(self.writer.folder / fit.file)
        settings, devices = {"settings": run.info.settings, "build": run.info.build}, {device_name: predictor.device}
        info = RunInfo.model_validate(settings | {"fits": [fit], "participants": {}, "devices": devices})
        info.write(self.writer.folder / RUN_FILE)

    def mark(self, text: str, time_ns: int) -> None:
        self.raise_failure()
        self.writer.add(Marked(time_ns=max(0, time_ns - self._zero_ns), text=text))

    def add_dots(self, dots: Sequence[Dot], is_check: bool) -> None:
        self._rounds += 1
        for point_px, start_ns, end_ns in (dot for dot in dots if self._zero_ns <= dot[1] < min(dot[2], now_ns())):
            self._scenes += 1
            target = Target("check" if is_check else "hold", point_px, 0, end_ns - start_ns)
            self.writer.add(
                Issued(scene=self._scenes, source="viewing", target=target, position=Position(self._rounds))
            )
            self.writer.add(Shown(time_ns=start_ns - self._zero_ns, scene=self._scenes))
            self.writer.add(Shown(time_ns=end_ns - self._zero_ns, scene=_VIEWING))

    def end(self) -> Path:
        with ending(self), self._feeding:
            self.raise_failure()
        return self.writer.folder
