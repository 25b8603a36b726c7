"""Brings another study's recordings into this one, by their unique ids."""

import logging
import shutil
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.progress import Progress, silent
from gazekit.recording.devices.adoption import adopt_description
from gazekit.recording.importing.copies import Files, write_files
from gazekit.recording.importing.storing import importing
from gazekit.recording.live.log import LOG_FILE
from gazekit.recording.live.session import LiveSession
from gazekit.recording.names import name_key
from gazekit.recording.session import SESSION_FILE, Session
from gazekit.recording.study import Study
from gazekit.recording.tombstones import is_forgotten
from gazekit.storage import write_whole

_log = logging.getLogger(__name__)


def merge_study(study: Study, other: Study, progress: Progress = silent) -> list[Path]:
    """Copies the sessions that `study` lacks, and returns their folders. After an error the study has none of them."""
    with importing(study) as aside:
        copies = _lacking(study, other)
        for number, (folder, session) in enumerate(copies.items(), 1):
            _copy_folder(session.folder, aside / folder.parts[-3] / str(number))
            progress("Merging sessions", number, len(copies))
        for picture in (path for path in other.stimuli.glob("[!.]*") if path.is_file() and not path.is_symlink()):
            if not (study.stimuli / picture.name).exists():
                write_whole(study.stimuli / picture.name, picture.read_bytes())
        for folder, session in {folder.parent: (folder, session) for folder, session in copies.items()}.values():
            _adopt_device(study, other, folder, session)
        for number, folder in enumerate(copies, 1):
            _move_in(aside / folder.parts[-3] / str(number), folder)
    return list(copies)


def _lacking(study: Study, other: Study) -> dict[Path, Session]:
    """The sessions to copy, by their folder in `study`."""
    own = study.sessions()
    by_key = {key: session for session in own for key in (session.info.id, session.info.content_sha256) if key}
    spellings = [
        {name_key(name): name for name in names} for names in (study.participant_names(), study.device_names())
    ]
    copies: dict[Path, Session] = {}
    for session in other.sessions():
        twin = by_key.get(session.info.id) or by_key.get(session.info.content_sha256 or "")
        if is_forgotten(study, session.info):
            _log.info("Left out %s: this study has forgotten it.", session)
        elif twin is None:
            copies[_free_folder(study, session, *spellings)] = session
        elif _continues(session, twin):
            copies[twin.folder] = session
    return copies


def _free_folder(study: Study, session: Session, participants: dict[str, str], devices: dict[str, str]) -> Path:
    participant = participants.setdefault(name_key(session.participant), session.participant)
    device = devices.setdefault(name_key(session.device_name), session.device_name)
    folder = study.session_folder(participant, device, session.name)
    if folder.exists():
        raise GazekitError(f"{folder} holds another recording than {session.folder}. Rename one, and import again.")
    if link := next((path for path in session.folder.rglob("*") if path.is_symlink()), None):
        raise GazekitError(f"{link} is a link, which no recording holds. Replace it with the file, and import again.")
    return folder


def _continues(session: Session, twin: Session) -> bool:
    """Whether `twin` was copied while `session` was still being recorded."""
    if not isinstance(session, LiveSession) or not isinstance(twin, LiveSession) or twin.ending:
        return False
    longer, shorter = ((each.folder / LOG_FILE).read_bytes() for each in (session, twin))
    return len(longer) > len(shorter) and longer.startswith(shorter)


def _copy_folder(source: Path, copy: Path) -> None:
    """`shutil.copytree` would go on after a full disk, and give all its errors as one long list."""
    files: Files = {path.relative_to(source).as_posix(): path for path in source.rglob("*") if path.is_file()}
    write_files(copy, files)
    for name in files:
        shutil.copystat(source / name, copy / name)


def _move_in(copy: Path, folder: Path) -> None:
    if not (folder / SESSION_FILE).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        copy.rename(folder)
        return
    for path in sorted(copy.iterdir(), key=lambda path: path.name == LOG_FILE):  # the log vouches for the rest
        path.replace(folder / path.name)


def _adopt_device(study: Study, other: Study, folder: Path, session: Session) -> None:
    """A participant who has sessions here keeps the device that they have here."""
    participant, name = folder.parts[-3:-1]
    if not (device := session.device and (other.described(session.device_name, session.participant) or session.device)):
        return
    known = study.described(name, participant) if folder.parent.exists() else None
    if known and sorted(known.screen_px) != sorted(device.screen_px):
        _log.warning("%s was recorded on another screen than their '%s' here. They will share a model.", session, name)
    else:
        adopt_description(study, participant, name, device)
