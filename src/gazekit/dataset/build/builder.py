"""`gazekit build-dataset`: from a study's recordings to Parquet shards, doing only what is new.

Finished work lies aside as whole files, so a killed build goes on where it stopped. The dataset itself changes only
at the very end.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass

from gazekit.dataset.build.losses import note_built, require_no_loss
from gazekit.dataset.build.publishing import WrittenSession, publish
from gazekit.dataset.build.rows import SUMMARY_FILE
from gazekit.dataset.build.steps import build_sessions
from gazekit.dataset.folders import Folders, building
from gazekit.dataset.keys import Keys, session_keys
from gazekit.dataset.manifest import CARD_FILE, REPORT_FILE, BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.dataset.reasons import meaning
from gazekit.dataset.settings import BuildSettings
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.parallel import Workers, one_thread
from gazekit.progress import Progress, silent
from gazekit.recording.session import Session
from gazekit.recording.study import Study

__all__ = ["BuildSettings", "BuildSummary", "build_dataset"]

DEFAULT_SETTINGS = BuildSettings()

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuildSummary:
    dataset: Dataset
    built: int
    """Sessions that were new or changed. The others were kept as they were."""


def build_dataset(
    study: Study,
    settings: BuildSettings = DEFAULT_SETTINGS,
    *,
    name: str = "dataset",
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> BuildSummary:
    """Brings the study's folder `name` up to date. The rows are the same for any `jobs`, and on a `cluster`."""
    if not study.session_folders():
        raise GazekitError(f"{study.root} has no recordings. Run: gazekit collect, or gazekit import PATH")
    folders = Folders.of(study, name)
    with Workers(jobs, cluster) as workers, building(study), one_thread():
        folders.recover()
        folders.require_own()
        previous = _previous(study, name)
        keys = session_keys(sessions := study.sessions(), settings, previous.keys if previous else ())
        if not overwrite:
            require_no_loss(study, folders, previous, sessions)
        note_built(study, sessions)
        for copy in (session for session in sessions if session not in keys):
            logger.warning("%s is left out: it is a copy of another session. Remove its folder.", copy)
        finished = _finished_before(folders, previous, keys)
        pending = {session: key for session, key in keys.items() if session not in finished}
        earlier = [part.session for part in finished.values()]
        finished |= build_sessions(pending, earlier, settings, folders, workers, progress)
        parts = [finished[session] for session in keys]
        new = [part.session for part in parts if part.folder != folders.dataset]
        for session in new:
            for notice in session.notices:
                logger.warning("%s: %s", session, notice)
        dataset = Dataset(folders.dataset, settings, [part.session for part in parts])
        if _needs_publishing(dataset, previous, has_new_shards=bool(new)):
            progress("Writing the report", 0, 0)
            publish(folders, settings, parts)
            if previous and {s.id for s in previous.sessions} - {s.id for s in dataset.sessions}:
                folders.recover()  # the previous version has the faces of a session that was removed
        # A new session changes the lags of those that it is aligned with, which then need no new face search.
        folders.tidy({folders.of_frames(session, key) for session, key in keys.items() if key.is_shared})
    if not dataset.samples:
        raise _no_samples(dataset)
    return BuildSummary(dataset, len(new))


def _previous(study: Study, name: str) -> Dataset | None:
    """A damaged one counts as none."""
    with suppress(DamagedFileError):
        return Dataset.open(study, name) if Folders.of(study, name).dataset.exists() else None
    return None


def _needs_publishing(dataset: Dataset, previous: Dataset | None, has_new_shards: bool) -> bool:
    """A dataset without samples is worth having for its report, but not in place of a useful one."""
    if previous and previous.samples and not dataset.samples:
        return False
    described = all((dataset.folder / file).is_file() for file in (CARD_FILE, REPORT_FILE))
    return has_new_shards or dataset != previous or not described


def _finished_before(
    folders: Folders, previous: Dataset | None, keys: dict[Session, Keys]
) -> dict[Session, WrittenSession]:
    """The sessions whose shards are whole, in the dataset or from a build that was cut short."""
    published = {built.keys.rows: built for built in previous.sessions} if previous else {}
    finished = {}
    for session, key in keys.items():
        parts = [WrittenSession(published[key.rows], folders.dataset)] if key.rows in published else []
        with suppress(DamagedFileError):
            aside = folders.of_rows(session, key)
            parts.append(WrittenSession(BuiltSession.read(aside / SUMMARY_FILE), aside))
        if part := next((part for part in parts if part.is_intact()), None):
            finished[session] = part
    realigned = {session.participant for session, key in keys.items() if key.is_shared and session not in finished}
    return {s: part for s, part in finished.items() if not (keys[s].is_shared and s.participant in realigned)}


def _no_samples(dataset: Dataset) -> GazekitError:
    names = ", ".join(map(str, dataset.sessions[:3])) + (" and others" if len(dataset.sessions) > 3 else "")
    causes = "; ".join(f"{count:,} × {reason} ({meaning(reason)})" for reason, count in dataset.dropped.items())
    return GazekitError(
        f"No event of {names} gave a sample: {causes or 'there are no events'}. Record or import sessions in which "
        "the whole face is in view and well lit, and build again."
    )
