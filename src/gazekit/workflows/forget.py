"""Removes a participant from a study: their recordings, and all that was made from them."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gazekit.collector.links.store import LinkStore
from gazekit.dataset import erase as datasets
from gazekit.errors import DamagedFileError
from gazekit.experiments import folders as experiments
from gazekit.own_files import OwnFiles
from gazekit.recording.identity import Identity
from gazekit.recording.imported.sessions import ANGLES_FILE, EVENTS_FILE, LABELS_FILE
from gazekit.recording.live.log import LOG_FILE
from gazekit.recording.names import name_key
from gazekit.recording.session import SESSION_FILE, SessionInfo
from gazekit.recording.study import Study, choose
from gazekit.recording.tombstones import mark_forgotten
from gazekit.runs import erase as runs
from gazekit.storage import remove_while_in_use

_DESCRIPTIONS = OwnFiles(r"[^/]+/device\.toml")
_SIGNS_OF_A_SESSION = (SESSION_FILE, LOG_FILE, LABELS_FILE, EVENTS_FILE, ANGLES_FILE)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Traces:
    """What `forget` removes."""

    identity: Identity
    folders: list[Path]
    """Theirs in `recordings/`. There may be several, whose names differ only in letter case or encoding."""
    sessions: list[Path]
    samples: dict[Path, int]
    """By dataset."""
    fits: list[Path]
    renamed_to: list[str]
    """Participants whose folders now have sessions that were once under this name. Those stay."""


def find_traces(study: Study, participant: str) -> Traces:
    built = list(datasets.built_sessions(study))
    stored = [*runs.stored_participants(study), *((session.participant, [session.id]) for _, session in built)]
    stored += [(name, []) for _, info in experiments.stored_experiments(study) if info for name in info.participants]
    stored += [(link.participant, []) for link in LinkStore(study).all() if link.participant]
    recorded = {
        path.name: set(study.session_ids(path.name)) for path in study.recordings.glob("[!.]*") if path.is_dir()
    }
    name = choose("participant", participant, {*recorded, *(name for name, _ in stored)})
    theirs = [each for each in recorded if name_key(each) == name_key(name)]
    under_name = {key for each, ids in stored if name_key(each) == name_key(name) for key in ids}
    others = {each: ids for each, ids in recorded.items() if each not in theirs}
    ids = under_name.union(*(recorded[each] for each in theirs)).difference(*others.values())
    identity = Identity(name, frozenset(ids), frozenset(each for each, keys in stored if not ids.isdisjoint(keys)))

    samples: dict[Path, int] = {}
    for folder, session in built:
        if identity.matches(session.participant, [session.id]):
            samples[folder] = samples.get(folder, 0) + session.samples
    folders = [study.recordings / each for each in theirs]
    sessions = sorted(path for folder in folders for path in folder.glob("*/*") if _is_session(path))
    renamed_to = [each for each, keys in others.items() if keys & under_name]
    return Traces(
        identity,
        folders,
        sessions,
        samples,
        runs.fits_of(study, identity) + experiments.experiments_of(study, identity),
        renamed_to,
    )


def forget(study: Study, participant: str) -> Traces:
    """The marks come first, which stops recordings and fits. The recordings go last, so that it can be run again."""
    traces = find_traces(study, participant)
    links = LinkStore(study)
    for link in links.of(traces.identity.name):
        links.save(link.model_copy(update={"is_withdrawn": True}))
    mark_forgotten(study, *traces.identity.session_ids)
    for session in traces.sessions:
        with suppress(DamagedFileError):
            mark_forgotten(study, SessionInfo.read(session / SESSION_FILE).content_sha256)
    runs.forget_participant(study, traces.identity)
    experiments.forget_participant(study, traces.identity)
    datasets.forget_participant(study, traces.identity)
    for folder in traces.folders:
        for session in list(filter(_is_session, folder.glob("*/*"))):
            remove_while_in_use(session)
        _DESCRIPTIONS.remove(folder)
    links.remove(traces.identity.name)
    for folder in [*traces.folders, *traces.fits]:
        if folder.is_dir():
            logger.warning("%s is kept: it has files that gazekit did not make. Look through them.", folder)
    return traces


def _is_session(path: Path) -> bool:
    """A damaged or half-written one too, but no folder of the user's own."""
    return path.is_dir() and (path.name.startswith(".staged-") or any((path / f).exists() for f in _SIGNS_OF_A_SESSION))
