"""What every importer yields, and how it enters a study: all of it, or nothing."""

import io
import logging
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.ordering import natural_key
from gazekit.progress import Progress
from gazekit.recording.devices.adoption import adopt_description
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import device_toml
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.imported.sessions import content_sha256
from gazekit.recording.names import name_key
from gazekit.recording.session import DEVICE_FILE, SESSION_FILE, SessionInfo
from gazekit.recording.study import Study, choose, open_session
from gazekit.recording.tombstones import is_forgotten
from gazekit.threads import for_files

MAX_SEARCH_DEPTH = 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Incoming:
    """A session that has been checked, and is not stored yet."""

    origin: Path
    participant: str
    device_name: str
    name: str
    info: SessionInfo
    files: dict[str, Path | bytes]
    """By their path in the stored session: a file to copy, or the content."""
    device: Device | None = None


@dataclass(frozen=True)
class Importer:
    """A format that `gazekit import` reads."""

    read: Callable[[Study, Path, str | None, str | None], Iterable[Incoming]]
    """From the path, and the participant and device that the user has named."""
    credit: str | None = None
    """For the card of a dataset that has sessions whose `dataset` is this importer's name."""
    takes_studies: bool = False
    """Whether a path that is another study is merged whole."""


@dataclass
class ImportSummary:
    added: list[Path] = field(default_factory=list)
    """The folders of the new sessions."""
    already_there: int = 0


def names_to_import(what: str, wanted: str | None, found: Iterable[str]) -> dict[str, str]:
    """The participants or devices to take, each with its name in the study.

    A wanted name renames the only one that was found, and picks one from several.
    """
    names = list(dict.fromkeys(found))
    if wanted is None:
        return {name: name for name in names}
    picked = choose(what, wanted if len(names) > 1 else None, names)
    return {picked: picked if len(names) > 1 else wanted}


def find_below(path: Path, pattern: str) -> list[Path]:
    """The shallowest files that match, so that a data set may be named by any folder down to one participant's."""
    matches = (list(path.resolve().glob("[!._]*/" * depth + pattern)) for depth in range(MAX_SEARCH_DEPTH + 1))
    return sorted(next(filter(None, matches), []), key=lambda file: natural_key(file.as_posix()))


def read_numbers(file: Path, columns: Sequence[int], delimiter: str | None = None) -> Floats:
    """Columns of a data set's text file that has no header."""
    try:
        with warnings.catch_warnings(action="error"):  # an empty file is only a warning to NumPy
            rows = np.loadtxt(file, delimiter=delimiter, usecols=columns, ndmin=2, encoding="utf-8-sig")
        return np.asarray_chkfinite(rows)
    except (OSError, ValueError, UserWarning) as error:
        raise GazekitError(f"{file} is missing or is not as published ({error}). Download it again.") from error


def npy_bytes(array: ArrayLike) -> bytes:
    content = io.BytesIO()
    np.save(content, np.ascontiguousarray(array))
    return content.getvalue()


@contextmanager
def importing(study: Study) -> Iterator[Path]:
    """Lets one process at a time import, and gives it a folder for copies that is emptied before and after."""
    aside = study.cache / "import"
    with FileLock(study.cache / "import.lock"):
        shutil.rmtree(aside, ignore_errors=True)
        try:
            yield aside
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def store(study: Study, sessions: Iterable[Incoming], progress: Progress) -> ImportSummary:
    """Copies every new session aside, and moves them in only when none has failed."""
    summary = ImportSummary()
    staged: dict[Path, tuple[Path, Incoming]] = {}
    with importing(study) as aside:
        index = _StudyIndex(study)
        for session in sessions:
            folder = index.folder_for(session)
            files = session.files | ({DEVICE_FILE: device_toml(session.device)} if session.device else {})
            info = session.info.model_copy(update={"content_sha256": content_sha256(files)})
            if is_forgotten(study, info):
                logger.warning("Left out %s: this study has forgotten it.", session.origin)
                continue
            if index.is_stored(folder, info):
                summary.already_there += 1
                continue
            if session.device:
                require_possible(session.device, session.origin)
            if folder.exists() or folder in staged:
                raise GazekitError(
                    f"{session.origin} differs from {'/'.join(folder.parts[-3:])}, which the study has already. "
                    "Nothing was imported. Rename it, or import it with another --participant or --device."
                )
            index.add(folder, info)
            staged[folder] = aside / str(len(staged)), session
            _write(staged[folder][0], info, files, progress)
            session.files.clear()  # a large data set would not fit in memory
        adopted: dict[Path, Device] = {}
        for folder, (copy, session) in staged.items():
            if session.device and adopted.get(folder.parent) != session.device:
                adopted[folder.parent] = session.device
                as_read = open_session(copy).device or session.device  # it differs for pixels that are not square
                adopt_description(
                    study, folder.parts[-3], folder.parts[-2], session.device if as_read == session.device else as_read
                )
            folder.parent.mkdir(parents=True, exist_ok=True)
            summary.added.append(copy.rename(folder))
    return summary


class _StudyIndex:
    """The study's names and contents. Each folder is read once, so that an import takes linear time."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._children = cache(lambda folder: {name_key(path.name): path for path in sorted(folder.glob("*"))})
        self._contents = cache(
            lambda folder: {SessionInfo.read(path).content_sha256 for path in folder.glob(f"[!.]*/{SESSION_FILE}")}
        )

    def folder_for(self, session: Incoming) -> Path:
        """Names that differ only in letter case are one name, as they are on Windows and macOS."""
        folder = self._study.recordings
        for name in self._study.session_folder(session.participant, session.device_name, session.name).parts[-3:]:
            folder = self._children(folder).setdefault(name_key(name), folder / name)
        return folder

    def is_stored(self, folder: Path, info: SessionInfo) -> bool:
        """Under any name, for this participant and device: a copy would count twice, and leak into a holdout."""
        return info.content_sha256 in self._contents(folder.parent)

    def add(self, folder: Path, info: SessionInfo) -> None:
        self._contents(folder.parent).add(info.content_sha256)


def _write(folder: Path, info: SessionInfo, files: dict[str, Path | bytes], progress: Progress) -> None:
    def write(name: str) -> None:
        if isinstance(content := files[name], bytes):
            (folder / name).write_bytes(content)
        else:
            shutil.copyfile(content, folder / name)

    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for done, _ in enumerate(for_files(write, files), 1):
        progress("Copying", done, len(files))
    info.write(folder / SESSION_FILE)
