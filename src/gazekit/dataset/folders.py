"""Where a dataset and its unfinished work lie, and how a new version takes the place of the old."""

import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from gazekit.dataset.keys import Keys
from gazekit.dataset.manifest import CARD_FILE, MANIFEST_FILE, REPORT_FILE, Manifest
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.own_files import OwnFiles, is_edited, set_aside
from gazekit.recording.names import checked_name
from gazekit.recording.session import Session
from gazekit.recording.study import Study

DATASET_FILES = OwnFiles(r"dataset\.json|README\.md|report\.html|(data|extras|rejected)/.*-[0-9a-f]{10}-\d{4}\.parquet")
_SHARDS = "*/*-??????????-????.parquet"
_USUAL_NAMES = ("dataset", "dataset-paper")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Folders:
    dataset: Path

    @classmethod
    def of(cls, study: Study, name: str) -> "Folders":
        return cls(study.root.absolute() / checked_name("dataset", name))

    @property
    def work(self) -> Path:
        return work_root(Study(self.dataset.parent)) / self.dataset.name

    @property
    def current(self) -> Path:
        """The dataset's folder. Between the two renames that publish a version, that is the outgoing one."""
        return self._outgoing if self._outgoing.is_dir() and not self.dataset.exists() else self.dataset

    @property
    def versions(self) -> list[Path]:
        """Where a reader looks for a file, in an order that finds it at any moment of a swap.

        The previous version is kept until the next build, for the commands that had opened it.
        """
        return [self.dataset, self._outgoing, self.dataset, self._previous]

    @property
    def _outgoing(self) -> Path:
        return self.work / ".outgoing"

    @property
    def _previous(self) -> Path:
        return self.work / ".previous"

    def of_frames(self, session: Session, keys: Keys) -> Path:
        """For what was measured in a session's frames."""
        return self.work / session.participant / f"frames-{keys.frames}"

    def of_rows(self, session: Session, keys: Keys) -> Path:
        """For a session's shards, until they are published."""
        return self.work / session.participant / f"rows-{keys.rows}"

    def recover(self) -> None:
        """Undoes what a killed build had begun to publish, and removes older versions. The caller holds the lock."""
        if self.current != self.dataset:
            self._outgoing.rename(self.dataset)
        for leftover in self.work.glob(".*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def require_own(self) -> None:
        """Refuses a folder of the user's that only has the dataset's name."""
        if self.dataset.is_symlink():
            raise GazekitError(f"{self.dataset} is a link, which a build would replace. Move the whole study instead.")
        if any(self.dataset.glob("[!.]*")) and not self.is_own:
            raise GazekitError(f"{self.dataset} is not gazekit's, and a build would write into it. Move it elsewhere.")

    @property
    def is_own(self) -> bool:
        """A folder under another name that also has a user's files is theirs, whatever they have copied into it."""
        if self.dataset.name in _USUAL_NAMES or self.work.is_dir():
            return self.has_shards or self.has_manifest
        return self.has_shards and self.has_manifest and not DATASET_FILES.foreign(self.dataset)

    @property
    def has_shards(self) -> bool:
        return any(self.dataset.glob(_SHARDS))

    @property
    def has_manifest(self) -> bool:
        with suppress(DamagedFileError, NotADirectoryError):
            return bool(Manifest.read(self.dataset / MANIFEST_FILE))
        return False

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """An empty folder that becomes the dataset if the block succeeds. The caller holds the lock."""
        incoming = self.work / ".incoming"
        (incoming / "data").mkdir(parents=True)
        try:
            yield incoming
            DATASET_FILES.swap(incoming, self.dataset, self._outgoing)
        except BaseException:
            self.recover()
            raise
        if self._outgoing.exists():
            self._outgoing.rename(self._previous)

    def keep_edited_card(self) -> None:
        """People write into it before they publish a data set."""
        sha256 = None
        with suppress(DamagedFileError):
            sha256 = Manifest.read(self.dataset / MANIFEST_FILE).card_sha256
        if is_edited(self.dataset / CARD_FILE, sha256, self.dataset / REPORT_FILE):
            set_aside(self.dataset / CARD_FILE)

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
    begun = {path.name for path in work_root(study).glob("[!.]*")}
    built = {*_USUAL_NAMES, *(path.parent.name for path in study.root.glob(f"[!.]*/{MANIFEST_FILE}"))}
    found = (Folders(study.root.absolute() / name) for name in sorted(begun | built))
    return [folders for folders in found if folders.dataset.name in begun or folders.is_own]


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
