"""Keeps a build from destroying samples that can't be built again, since the study lacks their recordings."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gazekit.dataset.folders import Folders
from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.recording.session import Session
from gazekit.recording.study import Study
from gazekit.recording.tombstones import any_forgotten
from gazekit.storage import write_whole
from gazekit.wording import counted, some

_ADVICE = "To keep them, rename that folder, or import their recordings. To replace them, pass --overwrite."
_log = logging.getLogger(__name__)


def require_no_loss(study: Study, folders: Folders, previous: Dataset | None, sessions: Sequence[Session]) -> None:
    """A session that this study has built, and whose folder its researcher has since removed, is meant to go."""
    present, built_here = {session.info.id for session in sessions}, _built_here(study)
    if previous is None:
        if folders.has_shards and not built_here:
            raise GazekitError(
                f"{folders.dataset} has samples that were not built here, and no whole list of them. {_ADVICE}"
            )
        return
    absent = [each for each in previous.sessions if each.id not in present and not any_forgotten(study, each.id)]
    if not (samples := sum(each.samples for each in absent)):
        return
    names = set(map(str, sessions))
    shares_a_session = any(each.id in present or str(each) in names for each in previous.sessions)
    if not shares_a_session or not built_here.issuperset(each.id for each in absent):
        raise GazekitError(
            f"{folders.dataset} has {counted(samples, 'sample')} whose recordings are not in this study, so a build "
            f"would lose them: {some(absent)}. {_ADVICE}"
        )
    _log.warning("The dataset loses %s, since these recordings are gone: %s.", counted(samples, "sample"), some(absent))


def note_built(study: Study, sessions: Sequence[Session]) -> None:
    known, ids = _built_here(study), {session.info.id for session in sessions}
    if not ids <= known:
        write_whole(_list_file(study), "\n".join(sorted(known | ids)).encode())


def _built_here(study: Study) -> set[str]:
    """The ids of all sessions that a build has ever found in this study."""
    path = _list_file(study)
    return set(path.read_text("utf-8", "replace").splitlines()) if path.is_file() else set()


def _list_file(study: Study) -> Path:
    return study.cache / "built-sessions"
