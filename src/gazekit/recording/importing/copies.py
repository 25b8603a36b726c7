"""Copies of sessions that wait in the study's cache until the whole import has succeeded."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.progress import Progress, silent
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import device_toml
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.imported.sessions import folder_sha256
from gazekit.recording.importing.incoming import Deferred
from gazekit.recording.session import DEVICE_FILE, SESSION_FILE, SessionInfo
from gazekit.recording.study import Study
from gazekit.storage import digest, staged
from gazekit.threads import for_files
from gazekit.version import __version__

Files = dict[str, Path | bytes]


def unfinished_imports(study: Study) -> Path:
    """Outlasts an interruption. It is laid out as the recordings are."""
    return study.cache.absolute() / "unfinished-imports"


def running_import(study: Study) -> Path:
    """Has a folder for each participant. The next import empties it, should this one be killed."""
    return study.cache / "import"


def waiting_copies(study: Study) -> list[Path]:
    """The participants' folders that imports have left."""
    return [*unfinished_imports(study).glob("*"), *running_import(study).glob("*")]


@dataclass(frozen=True)
class CopyJob:
    session: Deferred
    folder: Path
    source_key: str

    @classmethod
    def of(cls, study: Study, session: Deferred) -> "CopyJob":
        names = study.session_folder(session.participant, session.device_name, session.name).parts[-3:]
        if missing := next((path for path in session.sources if not path.exists()), None):
            raise GazekitError(f"{missing} is missing. Download or unpack it again.")
        states = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in session.sources]
        return cls(session, unfinished_imports(study).joinpath(*names), digest(__version__, session.name, states))

    @property
    def is_done(self) -> bool:
        with suppress(DamagedFileError):
            return SessionInfo.read(self.folder / SESSION_FILE).source_key == self.source_key
        return False


def copy_deferred(job: CopyJob) -> None:
    if job.is_done:
        return
    if not (job.session.origin.exists() and job.folder.parents[3].is_dir()):
        raise GazekitError(f"A worker can't see {job.session.origin} and the study. All must have them at these paths.")
    shutil.rmtree(job.folder, ignore_errors=True)
    with staged(job.folder) as aside:
        aside.mkdir()
        info, files, device = job.session.read(aside)
        write_files(aside, with_description(files, device and require_possible(device, job.session.origin)))
        keys = {"content_sha256": folder_sha256(aside), "source_key": job.source_key}
        info.model_copy(update=keys).write(aside / SESSION_FILE)


def with_description(files: Files, device: Device | None) -> Files:
    return files | ({DEVICE_FILE: device_toml(device)} if device else {})


def write_files(folder: Path, files: Files, progress: Progress = silent) -> None:
    def write(name: str) -> None:
        if isinstance(content := files[name], bytes):
            (folder / name).write_bytes(content)
        else:
            shutil.copyfile(content, folder / name)

    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for done, _ in enumerate(for_files(write, files), 1):
        progress("Copying", done, len(files))
