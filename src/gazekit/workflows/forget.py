"""Removes a participant from a study: their recordings, and all that was made from them."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gazekit.analysis import erase as exports
from gazekit.collector.links.sheets import remove_from_sheets
from gazekit.collector.links.store import LinkStore
from gazekit.dataset import erase as datasets
from gazekit.errors import DamagedFileError
from gazekit.experiments import folders as experiments
from gazekit.own_files import OwnFiles
from gazekit.recording.identity import Identity
from gazekit.recording.imported.sessions import ANGLES_FILE, EVENTS_FILE, LABELS_FILE
from gazekit.recording.live.log import LOG_FILE
from gazekit.recording.names import name_key
from gazekit.recording.search import folders_with, inner_studies
from gazekit.recording.session import SESSION_FILE, SessionInfo
from gazekit.recording.study import Study, choose
from gazekit.recording.tombstones import mark_forgotten, retire_name
from gazekit.runs import erase as runs
from gazekit.storage import remove_while_in_use

_DESCRIPTIONS = OwnFiles(r"[^/]+/device\.toml")
_SIGNS_OF_A_SESSION = (SESSION_FILE, LOG_FILE, LABELS_FILE, EVENTS_FILE, ANGLES_FILE)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Traces:
    """What `forget` removes, and what it can only name."""

    identity: Identity
    folders: list[Path]
    """Theirs in `recordings/`. There may be several, whose names differ only in letter case or encoding."""
    sessions: list[Path]
    """Also those that were moved or copied within the study."""
    samples: dict[Path, int]
    """By dataset."""
    fits: list[Path]
    unfinished: list[Path]
    """What a killed import or build has left of them."""
    exports: list[Path]
    """Those in the study, which lose their rows."""
    exports_elsewhere: list[Path]
    inner_studies: list[tuple[Study, str]]
    """Copies of the study within itself, each with their name there."""
    renamed_to: list[str]
    """Participants whose folders now have sessions that were once under this name. Those stay."""


def find_traces(study: Study, participant: str) -> Traces:
    built, moved = list(datasets.built_sessions(study)), _moved_sessions(study)
    stored = [*_stored_names(study), *((session.participant, [session.id]) for _, session in built)]
    for folder, info in moved.items():
        above = folder.relative_to(study.root).parts[:-1]
        stored += [(name, [info.id]) for name in above if name_key(name) == name_key(participant.strip())]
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
    sessions = {path for folder in folders for path in folder.glob("*/*") if _is_session(path)}
    return Traces(
        identity,
        folders,
        sessions=sorted(sessions.union(folder for folder, info in moved.items() if info.id in ids)),
        samples=samples,
        fits=runs.fits_of(study, identity) + experiments.experiments_of(study, identity),
        unfinished=[folder for folder in datasets.unfinished_work(study) if identity.was_called(folder.name)],
        exports=[folder for folder in exports.exports_inside(study) if exports.names_of(folder, identity)],
        exports_elsewhere=[folder for folder in exports.exports_outside(study) if exports.names_of(folder, identity)],
        inner_studies=[
            (inner, each)
            for inner in inner_studies(study)
            for each in inner.participant_names()
            if not ids.isdisjoint(inner.session_ids(each))
        ],
        renamed_to=[each for each, keys in others.items() if keys & under_name],
    )


def forget(study: Study, participant: str) -> Traces:
    """The marks come first, which stops recordings and fits. The recordings go last, so that it can be run again."""
    traces, links = find_traces(study, participant), LinkStore(study)
    identity = traces.identity
    links.withdraw(identity.name)
    mark_forgotten(study, *identity.session_ids)
    retire_name(study, identity.name)
    for session in [*traces.sessions, *(path for folder in traces.unfinished for path in folder.glob("*/*"))]:
        with suppress(DamagedFileError, NotADirectoryError):
            mark_forgotten(study, SessionInfo.read(session / SESSION_FILE).content_sha256)
    for inner, name in traces.inner_studies:
        forget(inner, name)
    runs.forget_participant(study, identity)
    experiments.forget_participant(study, identity)
    datasets.forget_participant(study, identity)
    exports.forget_participant(study, identity)
    latest = (path for folder in traces.folders for path in folder.glob("*/*") if _is_session(path))
    for session in {*traces.sessions, *latest}:
        remove_while_in_use(session)
    for folder in traces.folders:
        _DESCRIPTIONS.remove(folder)
    remove_from_sheets(links, identity.name)
    links.remove(identity.name)
    _name_what_is_left(study, traces)
    return traces


def _stored_names(study: Study) -> Iterator[tuple[str, list[str]]]:
    """Each name in what was made from the recordings, with the ids of the sessions under it where those are known."""
    yield from runs.stored_participants(study)
    for _, info in experiments.stored_experiments(study, anywhere=True):
        yield from ((name, []) for name in (info.participants if info else ()))
    for folder in exports.exports_inside(study):
        yield from exports.stored_participants(folder).items()
    yield from ((folder.name, []) for folder in datasets.unfinished_work(study))
    yield from ((link.participant, []) for link in LinkStore(study).all() if link.participant)


def _moved_sessions(study: Study) -> dict[Path, SessionInfo]:
    """Those that lie anywhere but in their place, such as in a folder for the excluded."""
    moved, in_place = {}, set(study.session_folders())
    for folder in folders_with(study, SESSION_FILE):
        if folder not in in_place and folder != study.root:
            with suppress(DamagedFileError):
                moved[folder] = SessionInfo.read(folder / SESSION_FILE)
    return moved


def _name_what_is_left(study: Study, traces: Traces) -> None:
    name = traces.identity.name
    for folder in [*traces.folders, *traces.fits]:
        if folder.is_dir():
            logger.warning("%s is kept: it has files that gazekit did not make. Look through them.", folder)
    for folder in traces.exports_elsewhere:
        logger.warning(
            "The export %s is outside the study, and still has %s. Export into it again, or delete it.", folder, name
        )
    for inner in inner_studies(study):
        if inner.has_sessions(name):
            logger.warning("%s is another study, whose %s has other sessions. Those are kept.", inner.root, name)


def _is_session(path: Path) -> bool:
    """A damaged or half-written one too, but no folder of the user's own."""
    return path.is_dir() and (path.name.startswith(".staged-") or any((path / f).exists() for f in _SIGNS_OF_A_SESSION))
