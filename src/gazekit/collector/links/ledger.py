"""What each participant has recorded, in brief. A server asks often, so each session is read once."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazekit.errors import GazekitError
from gazekit.recording.live.log import LOG_FILE
from gazekit.recording.live.resuming import is_whole
from gazekit.recording.live.session import LiveSession
from gazekit.recording.live.setup import Hardware
from gazekit.recording.live.trials import trials_of
from gazekit.recording.session import SESSION_FILE
from gazekit.recording.study import Study, open_session
from gazekit.storage import disk_bytes

NEAR_NS = 500_000_000


class Entry(NamedTuple):
    id: str
    device_name: str
    protocol: str | None
    started_utc: datetime
    is_whole: bool
    continues: str | None
    events: int
    """Those that count."""
    filmed_events: int
    """Of those, the ones with a frame near them."""
    seconds: float
    disk_bytes: int
    trials: int = 0
    """Those that were not interrupted."""
    filmed_trials: int = 0
    activity_s: float = 0
    activity_events: int = 0
    has_video: bool = True
    hardware: Hardware | None = None


class Ledger:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._read: dict[str, dict[Path, tuple[object, Entry | None]]] = {}

    def of(self, participant: str, without: Collection[Path] = ()) -> list[Entry]:
        """By start time. `without` are the folders of sessions that are being recorded."""
        before, found = self._read.get(participant, {}), {}
        for file in (self._study.recordings / participant).absolute().glob(f"[!.]*/[!.]*/{SESSION_FILE}"):
            with suppress(OSError, GazekitError):  # forgotten meanwhile, or damaged, as gazekit check tells
                if (folder := file.parent) not in without:
                    version = disk_bytes(folder) if (folder / LOG_FILE).exists() else None
                    is_known = folder in before and before[folder][0] == version
                    found[folder] = before[folder] if is_known else (version, _entry(folder))
        self._read[participant] = found
        return sorted((entry for _, entry in found.values() if entry), key=lambda entry: entry.started_utc)


def _entry(folder: Path) -> Entry | None:
    if not isinstance(session := open_session(folder), LiveSession) or session.info.started_utc is None:
        return None
    events, recorded_s = [event for event in session.events() if not event.rejected], session.recorded_s()
    events_ns = [event.time_ns or 0 for event in events]
    trials_ns = [(each.onset_ns + each.offset_ns) // 2 for each in trials_of(session) if not each.is_interrupted]
    frames_ns = session.frame_times_ns()

    def filmed(times_ns: list[int]) -> int:
        first, last = np.searchsorted(frames_ns, np.array(times_ns, np.int64) + np.array([[-NEAR_NS], [NEAR_NS]]))
        return int((first < last).sum())

    return Entry(
        id=session.info.id,
        device_name=session.device_name,
        protocol=session.info.protocol,
        started_utc=session.info.started_utc,
        is_whole=is_whole(session),
        continues=session.setup.continues,
        events=len(events_ns),
        filmed_events=filmed(events_ns),
        seconds=sum(recorded_s.values()),
        disk_bytes=disk_bytes(folder),
        trials=len(trials_ns),
        filmed_trials=filmed(trials_ns),
        activity_s=recorded_s.get("implicit", 0),
        activity_events=sum(event.source == "implicit" for event in events),
        has_video=len(frames_ns) > 0,
        hardware=session.setup.hardware,
    )
