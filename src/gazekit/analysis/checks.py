"""The result of a check, while its session is being recorded."""

from pathlib import Path

from gazekit.analysis.dots import round_events
from gazekit.analysis.session_model import Known, model_for
from gazekit.protocols.scene import Question, Verdict
from gazekit.recording.study import Study, open_session
from gazekit.tracking.labelled import DotsError


class Checker:
    """For one session, whose dots it remembers from one check to the next."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._known: Known = {}

    def verdict(self, folder: Path, question: Question) -> Verdict:
        session = open_session(folder)
        drift, rounds = model_for(self._study, session, known=self._known).drift, round_events(session)
        if not drift.rounds or drift.rounds[-1][-1].time_ns not in {event.time_ns for event in rounds[-1]}:
            return Verdict(None)
        assert session.device is not None
        errors = drift.errors(len(drift.rounds) - 1, session.device.screen_geometry(), question == "corrected_error")
        error = DotsError.mean_of(errors) if drift.rounds[-1][-1].is_check else None
        return Verdict(error.deg, error.cm) if error else Verdict(None)
