"""Checks this computer's cameras, screens and permissions, and the integrity of a study."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from gazekit.collector.background.system import check_listening
from gazekit.collector.state import study_key
from gazekit.dataset import damage as datasets
from gazekit.dataset.folders import all_folders
from gazekit.display.screens import monitors
from gazekit.errors import GazekitError
from gazekit.face.landmarkers import open_landmarker
from gazekit.progress import Progress, silent
from gazekit.recording.devices.files import read_device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.live.session import LiveSession
from gazekit.recording.session import DEVICE_FILE
from gazekit.recording.stimuli import damaged_pictures, picture_files
from gazekit.recording.study import Study, open_session
from gazekit.runs import damage as runs
from gazekit.runs.info import RUN_FILE
from gazekit.runs.run import Run
from gazekit.storage import digest, folder_state, write_whole
from gazekit.version import __version__
from gazekit.video.camera import Camera

CAMERAS_TRIED = 6
LOW_DISK_BYTES = 1_000_000_000
"""Half an hour of recording."""
_FRAMES_TIMED = 15


@dataclass(frozen=True)
class Finding:
    subject: str
    good: bool
    text: str


def check_computer(study: Study, camera: str | None = None) -> Iterator[Finding]:
    """None of these is needed for every use: a computer that only trains has neither camera nor screen."""
    checks: dict[str, Callable[[], str]] = {
        "Screens": lambda: ", ".join(map(str, monitors())),
        "Face models": lambda: "ready" if open_landmarker() else "",
        "Cameras": lambda: _describe_camera(camera) if camera else _describe_cameras(),
        "Background logging": check_listening,
        "Disk": lambda: _describe_disk(study.root),
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check())
        except GazekitError as error:
            yield Finding(subject, False, str(error))


def damage(study: Study, progress: Progress = silent, every_byte: bool = False) -> list[str]:
    """A message for each damaged file. What was whole at the last check is read only if it has been written since."""
    faults = []
    for path in sorted([*study.devices.glob("[!.]*.toml"), *study.recordings.glob(f"[!.]*/[!.]*/{DEVICE_FILE}")]):
        try:
            require_possible(read_device(path), path)
        except GazekitError as error:
            faults += [str(error)] if path.exists() else []  # its participant may have been forgotten meanwhile
    try:
        study_key(study)
    except GazekitError as error:
        faults.append(f"{error} Restore it from a backup, or remove it and invite everybody again.")
    folders = sorted(path for path in study.recordings.glob("[!.]*/[!.]*/[!.]*") if path.is_dir())
    memory, whole, state_of = study.cache / "checked", set[str](), cache(folder_state)
    known = set(memory.read_text(errors="replace").split()) if memory.is_file() and not every_byte else set()

    def check(what: str, folders: list[Path], read: Callable[[], list[str]]) -> list[str]:
        """What `forget` takes away meanwhile is no damage."""
        try:
            state = digest(__version__, what, *map(state_of, folders))
        except FileNotFoundError:  # a folder is being swapped or removed
            state = ""
        try:
            found = [] if state in known else read()
            whole.update([state] if state and not found else [])
        except FileNotFoundError as error:
            found = [f"{error.filename} is missing."]
        return found if all(folder.is_dir() for folder in folders) else []

    for done, folder in enumerate(folders, 1):
        faults += check("session", [folder], partial(_session_damage, study, folder))
        progress("Checking recordings", done, len(folders))
    pictures = [study.stimuli] if study.stimuli.is_dir() else []
    faults += check("stimuli", [*pictures, *folders], partial(_stimuli_damage, study, folders))
    derived = [each.current for each in all_folders(study) if each.current.is_dir()]
    faults += check("datasets", derived, partial(datasets.damaged, study))
    faults += runs.damaged(study)
    if study.experiments.is_dir():
        faults += check("experiments", [study.experiments], partial(_experiments_damage, study))
    if folders:
        with suppress(OSError):  # a study may be read-only
            write_whole(memory, "\n".join(sorted(whole)).encode())
    return [fault.replace(" Run: gazekit check", "") for fault in faults]


def _session_damage(study: Study, folder: Path) -> list[str]:
    try:
        session = open_session(folder)
        faults, _ = session.damage(), session.device
        if isinstance(session, LiveSession) and (folder / RUN_FILE).exists():
            run = Run.open(study, folder)
            run.load(run.info.fits[0])
    except GazekitError as error:
        return [str(error)]
    return faults


def _stimuli_damage(study: Study, folders: Iterable[Path]) -> list[str]:
    files = []
    for folder in folders:
        with suppress(GazekitError):  # a damaged session has been named
            if isinstance(session := open_session(folder), LiveSession) and session.setup.plan:
                files += picture_files(session.setup.plan)
    return damaged_pictures(study, files)


def _experiments_damage(study: Study) -> list[str]:
    from gazekit.experiments.damage import damaged  # it imports SciPy, for which most checks need not wait

    return damaged(study)


def _describe_cameras() -> str:
    found = []
    for index in range(CAMERAS_TRIED):
        with suppress(GazekitError):
            found.append(_describe_camera(str(index)))
    if not found:
        raise GazekitError(
            "None can be opened. Plug one in, close programs that use it, and allow this terminal to use it (on Linux, "
            "by joining the group video)."
        )
    return "; ".join(found)


def _describe_camera(source: str) -> str:
    with Camera(source) as camera:
        first, *_, last = (camera.read() for _ in range(_FRAMES_TIMED))
    rate = (last.number - first.number) * 1e9 / (last.time_ns - first.time_ns)
    name, face = f" ({camera.name})" if camera.name else "", "a face" if open_landmarker().find(last.bgr) else "no face"
    return f"{camera.label}{name}: {last.size_px[0]}×{last.size_px[1]} at {rate:.0f} fps, with {face} in view"


def _describe_disk(root: Path) -> str:
    folder = next(path for path in (root.absolute(), *root.absolute().parents) if path.exists())
    free_bytes = shutil.disk_usage(folder).free
    if not os.access(folder, os.W_OK):
        raise GazekitError(f"{folder} can't be written. Change its permissions, or pass another --study.")
    if free_bytes < LOW_DISK_BYTES:
        raise GazekitError(f"Only {free_bytes / 1e6:.0f} MB are free, and a minute of recording takes up to 28.")
    return f"{free_bytes / 1e9:.1f} GB free"
