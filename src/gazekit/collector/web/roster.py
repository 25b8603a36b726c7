"""The visits that are going on, and what each participant has used of their quota."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gazekit.collector.links.ledger import Entry, Ledger
from gazekit.collector.links.link import Terms
from gazekit.collector.state import private_folder
from gazekit.collector.web.visits import BusyError, RecordingVisit, Visit
from gazekit.recording.study import Study
from gazekit.storage import digest, disk_bytes

MAX_VISITS, MAX_VISITS_EACH = 100, 3
"""At once: in all, and for one link's participant."""
MAX_NAMELESS_VISITS = MAX_VISITS // 2
"""Of pages that load `webgazer.js` by the open link, which anybody may have. The rest are kept for participants."""
MAX_SESSIONS = 2000
"""For one link's participant: more than five devices on each day of a year."""


class Roster:
    """Its methods may be called from several threads."""

    def __init__(self, study: Study) -> None:
        self.lock = threading.RLock()
        self._visits: dict[str, Visit] = {}
        self._claims: dict[str, FileLock] = {}
        self._ledger = Ledger(study)
        self._stored: dict[str, list[Entry]] = {}
        """By participant, while their visits stay the same."""

    def get(self, visit_id: str) -> Visit | None:
        return self._visits.get(visit_id)

    def of(self, participant: str | None = None) -> dict[str, Visit]:
        return {key: visit for key, visit in self._visits.copy().items() if participant in (None, visit.participant)}

    @contextmanager
    def claiming(self, visit_id: str) -> Iterator[None]:
        """If the block admits this visit, no other server writes into its session until it is dropped."""
        claim = FileLock(private_folder() / f"visit-{digest(visit_id)}.lock", blocking=False, thread_local=False)
        try:
            claim.acquire()
        except Timeout as error:
            raise BusyError("Another gazekit serve still has this recording. It lets go within a minute.") from error
        self._claims[visit_id] = claim
        try:
            yield
        finally:
            if visit_id not in self._visits:
                self._release(visit_id)

    def admit(self, visit_id: str, visit: Visit, has_a_link: bool) -> None:
        """The oldest visit of a link's participant makes room. Its page takes it up again, if it is still there."""
        with self.lock:
            self.drop_idle()
            own = self.of(visit.participant) if has_a_link else {}
            for other_id in sorted(own, key=lambda key: -own[key].last_heard_s)[MAX_VISITS_EACH - 1 :]:
                self.drop(other_id)
            if len(self._visits) >= MAX_VISITS or (not visit.participant and len(self.of("")) >= MAX_NAMELESS_VISITS):
                visit.close()
                raise BusyError("As many pages are connected as the host takes. Try again in a few minutes.")
            self._visits[visit_id] = visit
            self._stored.pop(visit.participant, None)

    def drop(self, visit_id: str) -> None:
        with self.lock:
            if visit := self._visits.pop(visit_id, None):
                visit.close()
                self._release(visit_id)
                self._stored.pop(visit.participant, None)

    def drop_idle(self) -> None:
        for visit_id, visit in self.of().items():
            if time.monotonic() - visit.last_heard_s > visit.IDLE_LIMIT_S:
                self.drop(visit_id)

    def recording_now(self) -> set[str]:
        """Also those who are still at the first screen."""
        return {visit.participant for visit in self.of().values() if isinstance(visit, RecordingVisit)}

    def entries(self, participant: str) -> list[Entry]:
        """Their sessions, but for those that are being recorded."""
        return self._ledger.of(participant, [visit.folder for visit in self._recording(participant) if visit.folder])

    def used_up(self, participant: str, terms: Terms, slack: float = 1) -> str | None:
        """Which of their quotas is, in words for them."""
        visits, entries = self._recording(participant), self._stored.get(participant)
        if entries is None or not visits:  # between two visits they may have been forgotten
            entries = self._stored[participant] = self.entries(participant)
        seconds = sum(entry.seconds for entry in entries) + sum(visit.recorded_s for visit in visits)
        size = sum(entry.disk_bytes for entry in entries) + sum(disk_bytes(v.folder) for v in visits if v.folder)
        shares = {
            "time": seconds / (60 * terms.minutes),
            "space": size / (10**6 * terms.megabytes),
            "sessions": len(entries) / MAX_SESSIONS,
        }
        what = next((what for what, share in shares.items() if share >= slack), None)
        return what and f"Your link's quota of {what} is used up. If there is more to record, ask the researcher."

    def _release(self, visit_id: str) -> None:
        if claim := self._claims.pop(visit_id, None):
            with suppress(OSError):  # Windows removes it with the release, and not before
                Path(claim.lock_file).unlink()
            claim.release()

    def _recording(self, participant: str) -> list[RecordingVisit]:
        return [visit for visit in self.of(participant).values() if isinstance(visit, RecordingVisit)]
