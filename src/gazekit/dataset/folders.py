"""Where a dataset and its unfinished work lie, and how a new version takes the place of the old."""

import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from gazekit.dataset.keys import Keys
from gazekit.dataset.manifest import CARD_FILE, MANIFEST_FILE, REPORT_FILE
from gazekit.errors import GazekitError
from gazekit.recording.names import checked_name
from gazekit.recording.session import Session
from gazekit.recording.study import Study
from gazekit.storage import EXPLORER_FILES

_REPLACEABLE = {"data", "extras", "rejected", MANIFEST_FILE, CARD_FILE, REPORT_FILE, *EXPLORER_FILES}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Folders:
    dataset: Path
    work: Path

    @classmethod
    def of(cls, study: Study, name: str) -> "Folders":
        name = checked_name("dataset", name)
        return cls(study.root.absolute() / name, work_root(study) / name)

    @property
    def current(self) -> Path:
        """The dataset's folder. Between the two renames that publish a version, that is the outgoing one."""
        return self._outgoing if self._outgoing.is_dir() and not self.dataset.exists() else self.dataset

    @property
    def _outgoing(self) -> Path:
        return self.work / ".outgoing"

    def of_frames(self, session: Session, keys: Keys) -> Path:
        """For what was measured in a session's frames."""
        return self.work / session.participant / f"frames-{keys.frames}"

    def of_rows(self, session: Session, keys: Keys) -> Path:
        """For a session's shards, until they are published."""
        return self.work / session.participant / f"rows-{keys.rows}"

    def recover(self) -> None:
        """Undoes what a build that was killed while publishing had begun. The caller holds the lock."""
        if self.current != self.dataset:
            self._outgoing.rename(self.dataset)
        for leftover in self.work.glob(".*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def refuse_strangers(self) -> None:
        """A build replaces the dataset's whole folder, and must not take a user's own files with it."""
        if self.dataset.is_symlink():
            raise GazekitError(f"{self.dataset} is a link, which a build would replace. Move the whole study instead.")
        if strangers := [path for path in self.dataset.glob("[!.]*") if path.name not in _REPLACEABLE]:
            raise GazekitError(f"{strangers[0]} is not gazekit's, and a build would remove it. Move it elsewhere.")

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """An empty folder that becomes the dataset if the block succeeds. The caller holds the lock."""
        incoming = self.work / ".incoming"
        (incoming / "data").mkdir(parents=True)
        try:
            yield incoming
            if self.dataset.exists():
                self.dataset.rename(self._outgoing)
            incoming.rename(self.dataset)
        finally:
            self.recover()

    def tidy(self, kept: Collection[Path]) -> None:
        """Removes all work but the folders in `kept`."""
        for folder in self.work.glob("[!.]*/*"):
            if folder not in kept:
                shutil.rmtree(folder, ignore_errors=True)
        for participant in self.work.glob("[!.]*"):
            if not any(participant.glob("*")):
                shutil.rmtree(participant, ignore_errors=True)


def work_root(study: Study) -> Path:
    return study.cache.absolute() / "datasets"


def all_folders(study: Study) -> list[Folders]:
    """Of every dataset that was built or begun."""
    begun = [*work_root(study).glob("[!.]*"), *(path.parent for path in study.root.glob(f"[!.]*/{MANIFEST_FILE}"))]
    return [Folders.of(study, name) for name in sorted({path.name for path in begun})]


@contextmanager
def building(study: Study) -> Iterator[None]:
    """Lets one process at a time change a study's datasets. The system frees the lock of a killed one."""
    lock = FileLock(study.cache / "build.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for another build of %s to finish.", study.root)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def link(source: Path, destination: Path) -> None:
    """A second name for a file, or a copy where the file system has no hard links."""
    destination.parent.mkdir(exist_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
