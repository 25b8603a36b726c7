"""The visits that are going on, and what each participant has used of their quota."""

import threading
import time

from gazekit.collector.links.ledger import Entry, Ledger
from gazekit.collector.links.link import Terms
from gazekit.collector.web.visits import RecordingVisit, Visit
from gazekit.errors import GazekitError
from gazekit.recording.study import Study
from gazekit.storage import disk_bytes

MAX_VISITS, MAX_VISITS_EACH = 100, 3
"""At once: in all, and for one link's participant."""


class BusyError(GazekitError):
    """There is no room for another visit now. The page tries again."""


class Roster:
    """Its methods may be called from several threads."""

    def __init__(self, study: Study) -> None:
        self.lock = threading.RLock()
        self._visits: dict[str, Visit] = {}
        self._ledger = Ledger(study)
        self._stored: dict[str, list[Entry]] = {}
        """By participant, while their visits stay the same."""

    def get(self, visit_id: str) -> Visit | None:
        return self._visits.get(visit_id)

    def of(self, participant: str | None = None) -> dict[str, Visit]:
        return {key: visit for key, visit in self._visits.copy().items() if participant in (None, visit.participant)}

    def admit(self, visit_id: str, visit: Visit, most_each: int = MAX_VISITS) -> None:
        """A participant's oldest visit makes room. Its page takes it up again, if it is still there."""
        with self.lock:
            self.drop_idle()
            own = self.of(visit.participant)
            for other_id in sorted(own, key=lambda key: -own[key].last_heard_s)[most_each - 1 :]:
                self.drop(other_id)
            if len(self._visits) >= MAX_VISITS:
                visit.close()
                raise BusyError(f"{MAX_VISITS} pages are connected, which is the limit. Try again in a few minutes.")
            self._visits[visit_id] = visit
            self._stored.pop(visit.participant, None)

    def drop(self, visit_id: str) -> None:
        with self.lock:
            if visit := self._visits.pop(visit_id, None):
                visit.close()
                self._stored.pop(visit.participant, None)

    def drop_idle(self) -> None:
        for visit_id, visit in self.of().items():
            if time.monotonic() - visit.last_heard_s > visit.IDLE_LIMIT_S:
                self.drop(visit_id)

    def entries(self, participant: str) -> list[Entry]:
        """Their sessions, but for those that are being recorded."""
        return self._ledger.of(participant, [visit.folder for visit in self._recording(participant) if visit.folder])

    def used_up(self, participant: str, terms: Terms, slack: float = 1) -> str | None:
        """Which of their quotas is, in words for them."""
        if (entries := self._stored.get(participant)) is None:
            entries = self._stored[participant] = self.entries(participant)
        visits = self._recording(participant)
        seconds = sum(entry.seconds for entry in entries) + sum(visit.recorded_s for visit in visits)
        size = sum(entry.disk_bytes for entry in entries) + sum(disk_bytes(v.folder) for v in visits if v.folder)
        if seconds >= 60 * terms.minutes * slack or size >= 10**6 * terms.megabytes * slack:
            what = "time" if seconds >= 60 * terms.minutes else "space"
            return f"Your link's quota of {what} is used up. If there is more to record, ask the researcher."
        return None

    def _recording(self, participant: str) -> list[RecordingVisit]:
        return [visit for visit in self.of(participant).values() if isinstance(visit, RecordingVisit)]
