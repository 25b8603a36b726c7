"""Whether frames are from the sitting that `adapt` has corrected a run for. In any other, the correction does harm."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from gazekit.models.readout import Grouping
from gazekit.recording.session import Session
from gazekit.runs.run import Run

SITTING_LASTS = timedelta(hours=6)


def has_moment(run: Run, moment_utc: datetime) -> bool:
    return abs(moment_utc - run.info.created_utc) <= SITTING_LASTS


def has_session(run: Run, grouping: Grouping, session: Session) -> bool:
    """Whether the correction is for this session. In format 2, any session that the run learned from counts."""
    corrected = _corrected_session(run, grouping)
    return session.info.id == corrected if corrected else bool(run.info.seen.get(session.info.id))


def has_pictures(run: Run, grouping: Grouping, hashes: Iterable[str]) -> bool:
    """Whether a picture with one of these hashes is among the samples of the correction."""
    corrected = _corrected_session(run, grouping)
    return bool(
        corrected and set(hashes) & set(run.info.participants[grouping.participant].pictures.get(corrected, ()))
    )


def _corrected_session(run: Run, grouping: Grouping) -> str | None:
    known = run.info.participants.get(grouping.participant)
    return known.corrected.get(grouping.device) if known else None
