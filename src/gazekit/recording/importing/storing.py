"""How sessions enter a study: all of them, or none."""

import logging
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gazekit.errors import GazekitError
from gazekit.own_files import remove_empty
from gazekit.parallel import Workers
from gazekit.progress import Progress
from gazekit.recording.devices.adoption import adopt_description
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.imported.sessions import content_sha256
from gazekit.recording.importing.copies import (
    CopyJob,
    copy_deferred,
    running_import,
    unfinished_imports,
    with_description,
    write_files,
)
from gazekit.recording.importing.incoming import Deferred, Incoming, Unread
from gazekit.recording.names import name_key
from gazekit.recording.session import SESSION_FILE, SessionInfo
from gazekit.recording.study import Study, open_session
from gazekit.recording.tombstones import is_forgotten
from gazekit.storage import folder_state, remove

WORTH_KEEPING_S = 30

logger = logging.getLogger(__name__)


@dataclass
class ImportSummary:
    added: list[Path] = field(default_factory=list)
    """The folders of the new sessions."""
    already_there: int = 0


@contextmanager
def importing(study: Study) -> Iterator[Path]:
    """Lets one process at a time import, and gives it a folder for copies that is emptied before and after."""
    aside = running_import(study)
    with FileLock(study.cache / "import.lock"):
        with suppress(FileNotFoundError):
            remove(aside)
        try:
            yield aside
        finally:
            with suppress(OSError):
                remove(aside)


class _Copy(NamedTuple):
    folder: Path
    device: Device | None


def store(
    study: Study, sessions: Iterable[Incoming | Unread | Deferred], workers: Workers, progress: Progress
) -> ImportSummary:
    """Copies every new session aside, and moves them in only when none has failed."""
    with importing(study) as aside:
        plan, jobs = _Plan(study), []
        for session in sessions:
            if isinstance(session, Deferred):
                jobs.append(CopyJob.of(study, session))
                continue
            keys = {}
            if isinstance(session, Unread):
                keys["source_key"] = folder_state(session.origin.resolve())
                if plan.index.is_stored(plan.index.folder_for(session), keys["source_key"]):
                    plan.already_there += 1
                    continue
                session = session.read(session)
            files = with_description(session.files, session.device)
            info = session.info.model_copy(update=keys | {"content_sha256": content_sha256(files)})
            participant = plan.index.folder_for(session).parts[-3]
            if plan.takes(session, info, copy := _Copy(aside / participant / str(len(plan.copies)), session.device)):
                write_files(copy.folder, files, progress)
                info.write(copy.folder / SESSION_FILE)
            session.files.clear()  # a large data set would not fit in memory
        new = [job for job in jobs if not plan.index.is_stored(plan.index.folder_for(job.session), job.source_key)]
        plan.already_there += len(jobs) - len(new)
        with _resumable(study, new):
            _copy_all(new, workers, progress)
            for job in new:
                copied = open_session(job.folder)
                plan.takes(job.session, copied.info, _Copy(job.folder, copied.device))
            return ImportSummary(plan.carry_out(), plan.already_there)


@contextmanager
def _resumable(study: Study, jobs: list[CopyJob]) -> Iterator[None]:
    """The finished copies stay after an interruption, and after an error if they took a while to make."""
    started_s, were_there = time.monotonic(), any(job.is_done for job in jobs)
    for cut_short in unfinished_imports(study).glob("*/*/.staged-*"):
        shutil.rmtree(cut_short, ignore_errors=True)

    def discard() -> None:
        for job in jobs:
            shutil.rmtree(job.folder, ignore_errors=True)
        remove_empty(unfinished_imports(study))

    try:
        yield
    except GazekitError:
        if not were_there and time.monotonic() - started_s < WORTH_KEEPING_S:
            discard()
        raise
    discard()


def _copy_all(jobs: list[CopyJob], workers: Workers, progress: Progress) -> None:
    if not (waiting := [job for job in jobs if not job.is_done]):
        return
    if len(waiting) < len(jobs):
        logger.info(
            "Going on with an earlier import, which had read %d of %d sessions.", len(jobs) - len(waiting), len(jobs)
        )
    with workers:
        for done, _ in enumerate(workers.run(copy_deferred, waiting), 1):
            progress("Reading sessions", done, len(waiting))


class _Plan:
    """Which copy is to go where."""

    def __init__(self, study: Study) -> None:
        self._study, self.index = study, _StudyIndex(study)
        self.copies: dict[Path, _Copy] = {}
        self.already_there = 0

    def takes(self, session: Incoming | Deferred, info: SessionInfo, copy: _Copy) -> bool:
        folder = self.index.folder_for(session)
        if is_forgotten(self._study, info):
            logger.warning("Left out %s: this study has forgotten it.", session.origin)
            return False
        if self.index.is_stored(folder, info.content_sha256):
            self.already_there += 1
            return False
        if copy.device:
            require_possible(copy.device, session.origin)
        if folder.exists() or folder in self.copies:
            raise GazekitError(
                f"{session.origin} differs from {'/'.join(folder.parts[-3:])}, which the study has already. "
                "Nothing was imported. Rename it, or import it with another --participant or --device."
            )
        self.index.add(folder, info)
        self.copies[folder] = copy
        return True

    def carry_out(self) -> list[Path]:
        adopted: dict[Path, Device] = {}
        for folder, (copy, device) in self.copies.items():
            if device and adopted.get(folder.parent) != device:
                adopted[folder.parent] = device
                # The copy's differs for pixels that are not square, but no longer tells which keys were stated.
                as_read = open_session(copy).device or device
                adopt_description(
                    self._study, folder.parts[-3], folder.parts[-2], device if as_read == device else as_read
                )
            folder.parent.mkdir(parents=True, exist_ok=True)
            copy.rename(folder)
        return list(self.copies)


class _StudyIndex:
    """The study's names and contents. Each folder is read once, so that an import takes linear time."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._children = cache(lambda folder: {name_key(path.name): path for path in sorted(folder.glob("*"))})
        self._contents = cache(self._keys_in)

    @staticmethod
    def _keys_in(folder: Path) -> set[str | None]:
        infos = map(SessionInfo.read, folder.glob(f"[!.]*/{SESSION_FILE}"))
        return {key for info in infos for key in (info.content_sha256, info.source_key)}

    def folder_for(self, session: Incoming | Unread | Deferred) -> Path:
        """Names that differ only in letter case are one name, as they are on Windows and macOS."""
        folder = self._study.recordings
        for name in self._study.session_folder(session.participant, session.device_name, session.name).parts[-3:]:
            folder = self._children(folder).setdefault(name_key(name), folder / name)
        return folder

    def is_stored(self, folder: Path, key: str | None) -> bool:
        """Under any name, for this participant and device: a copy would count twice, and leak into a holdout."""
        return key in self._contents(folder.parent)

    def add(self, folder: Path, info: SessionInfo) -> None:
        self._contents(folder.parent).add(info.content_sha256)
