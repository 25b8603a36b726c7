"""The best model that there is for a session, with that session's drift."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gazekit.analysis.dots import Dot, Rounds, observed_rounds, round_events
from gazekit.analysis.drift import Drift
from gazekit.calibration.calibrate import MIN_DOTS, calibrate
from gazekit.calibration.looks import Looks
from gazekit.choices import DriftFrom
from gazekit.errors import GazekitError
from gazekit.models.estimator import Estimator
from gazekit.recording.session import SESSION_FILE, Session
from gazekit.recording.study import Study, open_session
from gazekit.runs import sitting
from gazekit.runs.choice import choose_run, has_learned
from gazekit.runs.info import RUN_FILE
from gazekit.runs.run import Run
from gazekit.runs.shipped import shipped_run
from gazekit.tracking import mirroring
from gazekit.tracking.predictor import Predictor

OWN_DOTS, TRACKERS, UNCALIBRATED = "own dots", "tracker", "uncalibrated"
"""What a model that is no run is called."""
MAX_OTHER_SESSIONS = 3

Known = dict[str, dict[int, Dot | None]]
"""The dots that have been seen, by run and session, and then by time."""


@dataclass(frozen=True, eq=False)
class SessionModel:
    name: str
    run: Run
    estimator: Estimator
    drift: Drift

    def predictor(self, session: Session) -> Predictor:
        (predictor := _predictor(self.run, session)).use(self.estimator)
        return predictor


def model_for(
    study: Study, session: Session, named: Run | None = None, sides: DriftFrom = "both", known: Known | None = None
) -> SessionModel:
    """The first of these: the named run, a tracker's own, a run that knows them here, their dots, any run of theirs."""
    known, whose = {} if known is None else known, (session.participant, session.device_name)
    assert session.device is not None
    shipped = shipped_run(study, {session.device_name: session.device})
    run = named if named and named.fit_for(*whose) else None
    if run is None and (session.folder / RUN_FILE).exists():
        return _model(TRACKERS, Run.open(study, session.folder), session, sides, known)
    if run:
        return _model(run.name, run, session, sides, known)
    if (run := choose_run(study, *whose)) and has_learned(run, *whose):
        return _model(run.name, run, session, sides, known)
    if model := _of_dots(shipped, session, _other_teachers(study, shipped, session, known), sides, known):
        return model
    return _model(run.name if run else UNCALIBRATED, run or shipped, session, sides, known)


def _has_circles(session: Session) -> bool:
    return any(events[0].kind != "check" for events in round_events(session))


def _other_teachers(study: Study, shipped: Run, session: Session, known: Known) -> list[Rounds]:
    """The dots of their nearest sessions at this device that have circles. One that is damaged only teaches nothing."""
    others, found = [], list[Rounds]()
    for file in sorted(session.folder.parent.glob(f"[!.]*/{SESSION_FILE}")):
        with suppress(GazekitError):
            others.append(open_session(file.parent))
    for other in sorted(others, key=lambda other: abs(other.order[0] - session.order[0])):
        with suppress(GazekitError):
            if len(found) < MAX_OTHER_SESSIONS and other.info.id != session.info.id and _has_circles(other):
                found.append(_rounds(shipped, other, _predictor(shipped, other), known))
    return found


def _of_dots(
    shipped: Run, session: Session, others: list[Rounds], sides: DriftFrom, known: Known
) -> SessionModel | None:
    """No check is learned from, so that each can tell the accuracy."""
    predictor = _predictor(shipped, session)
    rounds = [_rounds(shipped, session, predictor, known), *others]
    taught = [(n, dot.look) for n, own in enumerate(rounds) for dots in own for dot in dots if not dot.is_check]
    if len(taught) < MIN_DOTS:
        return None
    numbers, looks = zip(*taught, strict=True)
    found = calibrate(predictor.estimator, predictor.grouping, Looks.of(looks, sessions=np.array(numbers)), "anew")
    if not found.is_believed:
        return None
    own = [[dot._replace(look=dot.look.shifted(found.shift)) for dot in dots] for dots in rounds[0]]
    return SessionModel(OWN_DOTS, shipped, found.model, Drift(found.model, predictor.grouping, own, sides))


def _model(name: str, run: Run, session: Session, sides: DriftFrom, known: Known) -> SessionModel:
    """What `adapt` has corrected for one session is dropped for any other."""
    estimator = (predictor := _predictor(run, session)).estimator
    if name != TRACKERS and not sitting.has_session(run, predictor.grouping, session):
        estimator = estimator.without_session(predictor.grouping)
    drift = Drift(estimator, predictor.grouping, _rounds(run, session, predictor, known), sides)
    return SessionModel(name, run, estimator, drift)


def _rounds(run: Run, session: Session, predictor: Predictor, known: Known) -> Rounds:
    return observed_rounds(session, predictor, known.setdefault(f"{run.name}/{session.info.id}", {}))


def _predictor(run: Run, session: Session) -> Predictor:
    mirrored = mirroring.of_session(run, session)
    return Predictor(
        run, participant=session.participant, device=session.device_name, described=session.device, mirrored=mirrored
    )
