"""What a participant is told of their dots: the result of a check, and whether their eyes followed the circles."""

from pathlib import Path

import numpy as np

from gazekit.analysis.dots import round_events
from gazekit.analysis.session_model import Known, model_for
from gazekit.calibration.calibrate import MIN_DOTS
from gazekit.calibration.looks import DotsError, Looks
from gazekit.protocols.scene import Question, Verdict
from gazekit.recording.study import Study, open_session
from gazekit.runs.shipped import shipped_run

MIN_CORRELATION, MIN_SLOPE = 0.6, 0.25
"""Of the shipped model's gaze against the dots'. Eyes that wander miss the first, and eyes that rest the second."""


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


def eyes_followed(study: Study, folder: Path) -> bool:
    """False where the eyes did not move with a session's dots, mirrored or not. Too few dots tell nothing."""
    session = open_session(folder)
    assert session.device is not None
    drift = model_for(study, session, shipped_run(study, {session.device_name: session.device})).drift
    if len(seen := [dot.look for dots in drift.rounds for dot in dots]) < MIN_DOTS:
        return True
    looks = Looks.of(seen)
    found_rad = drift.trained.readout(looks.features, drift.grouping)
    dots_rad, eyes_rad = (each - each.mean(axis=0) for each in (looks.gaze_rad, found_rad))
    of_pitch, of_yaw = (dots_rad * eyes_rad).sum(axis=0)
    slope = (of_pitch + abs(of_yaw)) / (dots_rad**2).sum()
    return bool(slope > max(MIN_SLOPE, MIN_CORRELATION * np.linalg.norm(eyes_rad) / np.linalg.norm(dots_rad)))
