"""What a study holds, for each participant and device."""

import logging
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from gazekit.analysis.erase import exports_outside, forgotten_names
from gazekit.collector.links.store import LinkStore
from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.recording.live.resuming import unfinished
from gazekit.recording.session import Session
from gazekit.recording.study import Study, open_session
from gazekit.storage import disk_bytes

_log = logging.getLogger(__name__)


@dataclass
class Cell:
    sessions: int = 0
    unfinished: int = 0
    """Of those, the ones that were broken off and not continued."""
    samples: int = 0
    """Usable ones, from the sessions that are built."""
    unbuilt_events: int = 0
    """Events that count, from the sessions that are not."""
    disk_bytes: int = 0


@dataclass(frozen=True)
class Status:
    participants: list[str]
    devices: list[str]
    cells: dict[tuple[str, str], Cell]
    """By participant and device. A gap has none."""
    study_bytes: int
    free_bytes: int
    has_links: bool
    gaps_to_record: list[tuple[str, str]]
    """Without those of a participant or a device that only imports have brought, and who or which may be anywhere."""
    exports_with_forgotten: list[Path]
    """Outside the study. Someone may have withdrawn on their page while nobody watched the server."""


def study_status(study: Study) -> Status:
    if not study.session_folders() and not study.device_names():
        raise GazekitError(f"{study.root} has no recordings yet. Run: gazekit collect, or name another --study")
    built: dict[str, int] = {}
    with suppress(GazekitError):  # not built yet; gazekit check tells of damage
        built = {session.id: session.samples for session in Dataset.open(study).sessions}
    cells: dict[tuple[str, str], Cell] = defaultdict(Cell)
    readable: list[Session] = []
    for folder in study.session_folders():
        cell = cells[folder.parts[-3], folder.parts[-2]]
        cell.sessions += 1
        cell.disk_bytes += disk_bytes(folder)
        try:
            session = open_session(folder)
            readable.append(open_session(folder))  # apart, since a session keeps what it has read
            if session.info.id in built:
                cell.samples += built[session.info.id]
            else:
                cell.unbuilt_events += sum(not event.rejected for event in session.events())
        except GazekitError as error:
            _log.warning("%s", error)
    with suppress(GazekitError):  # gazekit check tells of damage
        for session in unfinished(readable):
            cells[session.participant, session.device_name].unfinished += 1
    participants, devices = study.participant_names(), study.device_names()
    recorded = [session for session in readable if session.info.content == "live"]
    people_here = {session.participant for session in recorded}
    devices_elsewhere = {device for _, device in cells} - {session.device_name for session in recorded}
    gaps = [pair for pair in product(participants, devices) if pair not in cells]
    return Status(
        participants,
        devices,
        dict(cells),
        study_bytes=disk_bytes(study.root),
        free_bytes=shutil.disk_usage(study.root).free,
        has_links=bool(LinkStore(study).all()),
        gaps_to_record=[
            (who, device) for who, device in gaps if who in people_here and device not in devices_elsewhere
        ],
        exports_with_forgotten=[folder for folder in exports_outside(study) if forgotten_names(study, folder)],
    )
