"""Removes a participant from a study: their recordings, and all that was made from them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gazekit.dataset import upkeep as datasets
from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.recording.session import SESSION_FILE, SessionInfo
from gazekit.recording.study import Study, choose
from gazekit.recording.tombstones import mark_forgotten
from gazekit.storage import remove
from gazekit.training import upkeep as runs


@dataclass(frozen=True)
class Traces:
    """What `forget` removes."""

    participant: str
    sessions: list[Path]
    samples: int
    fits: list[Path]


def find_traces(study: Study, participant: str) -> Traces:
    built = []
    with suppress(GazekitError):
        built = Dataset.open(study).sessions
    known = {path.name for path in study.recordings.glob("[!.]*")} | {session.participant for session in built}
    participant = choose("participant", participant, known)
    sessions = sorted(path for path in (study.recordings / participant).glob("*/*") if path.is_dir())
    samples = sum(session.samples for session in built if session.participant == participant)
    return Traces(participant, sessions, samples, runs.fits_of(study, participant))


def forget(study: Study, participant: str) -> Traces:
    """Their folder goes last, so that a removal that was interrupted can be run again."""
    traces = find_traces(study, participant)
    for session in traces.sessions:
        with suppress(DamagedFileError):
            mark_forgotten(study, SessionInfo.read(session / SESSION_FILE))
    for session in traces.sessions:
        remove(session)
    datasets.forget_participant(study, traces.participant)
    runs.forget_participant(study, traces.participant)
    if (folder := study.recordings / traces.participant).exists():
        remove(folder)
    return traces
