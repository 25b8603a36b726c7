"""What the server does for a paired page, apart from HTTP."""

import logging
import re
import secrets
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gazekit.collector.consent import consent_now, consent_text, earlier_consent
from gazekit.collector.face_check import FaceCheck
from gazekit.collector.recorder import Destination, Recorder, session_info
from gazekit.collector.web.devices import as_held, offered
from gazekit.collector.web.messages import Opening
from gazekit.collector.web.visits import GazeVisit, PageTracker, RecordingVisit, Visit
from gazekit.errors import GazekitError
from gazekit.protocols.protocol import FIVE_DOTS, Protocol
from gazekit.protocols.scene import Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import Disturbed, Pressed, Shown
from gazekit.recording.live.session import LiveSession, Recorded
from gazekit.recording.live.setup import Consent, Setup
from gazekit.recording.session import Session
from gazekit.recording.study import Study, choose, open_session
from gazekit.recording.tombstones import any_forgotten

OpenTracker = Callable[[str, str, Device, Session | None], PageTracker | None]
"""For a participant, a device's name, that device as it is held, and perhaps five dots. None where no run fits."""

MAX_VISITS = 16
IDLE_LIMIT_S = 30
_log = logging.getLogger(__name__)


class UnknownVisitError(GazekitError):
    """Nothing of it was stored, or it has ended. The page starts afresh."""


@dataclass
class Host:
    """Its methods may be called from several threads."""

    study: Study
    participant: str
    plan: Protocol
    device_name: str | None = None
    """Where given, pages have no choice of device."""
    consent_stated: bool = False
    face_check: bool = True
    open_tracker: OpenTracker | None = None
    on_recorded: Callable[[Recorded], None] = lambda recorded: None
    _visits: dict[str, Visit] = field(default_factory=dict, init=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False)

    def __post_init__(self) -> None:
        self._session_ids = self.study.session_ids(self.participant)

    def greeting(self) -> dict[str, Any]:
        return {
            "participant": self.participant,
            "protocol": self.plan.name,
            "consent": None if self._consent() else consent_text(self.study),
            "devices": {name: device.kind for name, device in offered(self.study, self.participant).items()},
            "described": [name for name in self.study.device_names() if self.study.described(name, self.participant)],
            "device": self.device_name,
            "can_watch": self.open_tracker is not None and any(self.study.runs.glob("[!.]*")),
        }

    def record(self, opening: Opening) -> str:
        """Returns the visit's id, which is also the session's."""
        destination, text = self._destination(opening), consent_text(self.study)
        consent = self._consent() or (consent_now(text, "asked") if opening.agreed_to == text else None)
        if consent is None:
            raise GazekitError("Without consent nothing is recorded. Reload the page.")
        stage = Stage(destination.device.kind, *opening.layout.stage_px, opening.layout.corner_px)
        seed, frame_px, plan = secrets.randbits(32), opening.frame_px, FIVE_DOTS if opening.five_dots else self.plan
        setup = Setup(front_end="web", consent=consent, stage=stage, plan=plan, seed=seed, frame_px=frame_px)
        info = session_info(plan.name)
        self._session_ids.append(info.id)
        self._admit(
            info.id, RecordingVisit(frame_px, Recorder.start(destination, setup, info), self._check(destination.device))
        )
        _log.info("%s is at %s.", self.participant, destination.device_name)
        return info.id

    def watch(self, opening: Opening) -> str | None:
        """None where there is no model to watch with."""
        destination, dots = self._destination(opening), self._session(opening.after_dots or "")
        if dots and (dots.participant, dots.info.protocol) != (self.participant, FIVE_DOTS.name):
            raise GazekitError("Those dots are not this participant's. Reload the page.")
        tracker = self.open_tracker and self.open_tracker(
            destination.participant, destination.device_name, destination.device, dots
        )
        if tracker is None:
            return None
        self._admit(visit_id := uuid.uuid4().hex, GazeVisit(opening.frame_px, tracker))
        return visit_id

    def visit(self, visit_id: str) -> Visit:
        """One that the server has lost in a restart is taken up from its session."""
        if (visit := self._visits.get(visit_id)) is None:  # the others don't wait while one is reopened or ended
            with self._lock:
                self._admit(visit_id, visit := self._visits.get(visit_id) or self._reopen(visit_id))
        visit.last_heard_s = time.monotonic()
        return visit

    def end(self, visit_id: str) -> int:
        """Returns the count of samples, also to a page that asks again."""
        with self._lock:
            session = self._session(visit_id)
            if session is None or session.ending:
                self.drop(visit_id)
                return Recorded.read(session.folder).samples if session else 0
            visit = self.visit(visit_id)
            assert isinstance(visit, RecordingVisit)
            visit.end()
            self.drop(visit_id)
        self.on_recorded(recorded := Recorded.read(session.folder))
        return recorded.samples

    def drop(self, visit_id: str) -> None:
        with self._lock:
            if visit := self._visits.pop(visit_id, None):
                visit.close()

    def close(self) -> None:
        for visit_id in list(self._visits):
            self.drop(visit_id)

    def _destination(self, opening: Opening) -> Destination:
        if opening.participant != self.participant:
            raise GazekitError("The host has moved on to another participant. Reload the page.")
        name = choose("device", opening.device, [self.device_name] if self.device_name else self.study.device_names())
        return Destination(
            self.study,
            self.participant,
            name,
            as_held(self.study, self.participant, name, opening.layout, opening.frame_px),
        )

    def _consent(self) -> Consent | None:
        """The word that they had agreed no longer holds once they have been forgotten."""
        text = consent_text(self.study)
        if self.consent_stated and not any_forgotten(self.study, *self._session_ids):
            return consent_now(text, "stated")
        return earlier_consent(self.study, self.participant, text)

    def _check(self, device: Device) -> FaceCheck | None:
        return FaceCheck(device) if self.face_check else None

    def _admit(self, visit_id: str, visit: Visit) -> None:
        with self._lock:
            for other_id, other in list(self._visits.items()):
                if time.monotonic() - other.last_heard_s > IDLE_LIMIT_S:
                    self.drop(other_id)
            if visit_id not in self._visits and len(self._visits) >= MAX_VISITS:
                visit.close()
                raise GazekitError(f"{MAX_VISITS} pages are connected, which is the limit. Close one, and try again.")
            self._visits[visit_id] = visit

    def _session(self, visit_id: str) -> LiveSession | None:
        if re.fullmatch("[0-9a-f]{32}", visit_id):
            for folder in self.study.session_folders():
                session = open_session(folder) if folder.name.endswith(visit_id[:6]) else None
                if isinstance(session, LiveSession) and session.info.id == visit_id and session.setup.frame_px:
                    return session
        return None

    def _reopen(self, visit_id: str) -> RecordingVisit:
        session = self._session(visit_id)
        if session is None or session.ending:
            raise UnknownVisitError("This recording is over. Start a new one.")
        assert session.setup.frame_px and session.device
        times_ns = [record.time_ns for record in session.records if isinstance(record, Shown | Pressed | Disturbed)]
        recorder, last_report_ns = Recorder.reopen(session), max(times_ns, default=-1)
        if session.participant != self.participant:  # the device may have changed hands, so it only sends what it has
            recorder.runner.finished = True
            return RecordingVisit(session.setup.frame_px, recorder, None, last_report_ns)
        _log.info("%s goes on.", session)
        return RecordingVisit(session.setup.frame_px, recorder, self._check(session.device), last_report_ns)
