"""What the server does for a participant's page, apart from HTTP."""

import logging
import re
import secrets
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from gazekit.collector.consent import consent_now, consent_text, earlier_consent
from gazekit.collector.face_check import FaceCheck
from gazekit.collector.links.link import Link
from gazekit.collector.links.store import ClosedError, LinkStore
from gazekit.collector.links.tasks import tasks_of, used_as_another, why_last_did_not_count
from gazekit.collector.recorder import Destination, Judge, Recorder, session_info
from gazekit.collector.web.devices import as_held, for_page, hardware_of, known_devices
from gazekit.collector.web.guest import Guest
from gazekit.collector.web.messages import Opening, OutsideId, Sync
from gazekit.collector.web.roster import Roster
from gazekit.collector.web.visits import GazeVisit, PageTracker, RecordingVisit, Visit
from gazekit.errors import GazekitError
from gazekit.protocols.protocol import FIVE_DOTS, Protocol
from gazekit.protocols.scene import Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import Disturbed, Pressed, Shown
from gazekit.recording.live.resuming import rest_of, resumable, share_done
from gazekit.recording.live.session import LiveSession, Recorded
from gazekit.recording.live.setup import Consent, Setup
from gazekit.recording.session import SESSION_FILE, Session
from gazekit.recording.stimuli import picture_files
from gazekit.recording.study import Study, choose, open_session
from gazekit.recording.tombstones import any_forgotten

OpenTracker = Callable[[str, str, Device, Session | None], PageTracker | None]
"""For a participant, a device's name, that device as it is held, and perhaps five dots. None where no run fits."""

EXPIRED = "This link has expired. If there is more to record, ask the researcher."
UNKNOWN = "The host does not know this recording. It may be serving another study. Tell the researcher."
SNAPSHOT_PX = {"tv": 1280}
USUAL_SNAPSHOT_PX = 640
"""The longer side of the pictures that the face is checked in."""
_log = logging.getLogger(__name__)


class UnknownVisitError(GazekitError):
    """Nothing of it is here. The page starts afresh, or keeps what it has for a host that knows it."""


class VisitOverError(GazekitError):
    """Its session has ended or is forgotten. A page then deletes what it has not sent."""


@dataclass
class Host:
    """Its methods may be called from several threads."""

    study: Study
    plan: Protocol
    paired: Guest | None = None
    face_check: bool = True
    has_model: Callable[[str], bool] = lambda participant: False
    open_tracker: OpenTracker = lambda *_: None
    on_recorded: Callable[[Recorded], None] = lambda recorded: None
    forget: Callable[[str], bool] = lambda participant: False
    """Returns whether it has succeeded."""
    new_judge: Callable[[], Judge] | None = None

    def __post_init__(self) -> None:
        self.links, self.roster = LinkStore(self.study), Roster(self.study)
        self._paired_ids = self.study.session_ids(self.paired.participant) if self.paired else []

    def guest_of(self, link: Link) -> Guest:
        assert link.participant is not None
        return Guest(link.participant, link.terms.protocol or self.plan, link)

    def greeting(self, guest: Guest) -> dict[str, Any]:
        """Somebody who has finished is greeted after their link has expired too, since they may not have been paid."""
        standing, devices = guest.link and self._standing(guest, guest.link), {}
        if standing and standing["is_expired"] and not all(task["is_done"] for task in standing["tasks"]):
            raise ClosedError(EXPIRED)
        for name, device in known_devices(self.study, guest).items():
            last = self._resumable(guest, name)
            devices[name] = for_page(self.study, guest, name, device) | {"share_done": last and share_done(last)}
        return {
            "participant": guest.participant,
            "protocol": guest.plan.name,
            "consent": None if self._consent(guest) else consent_text(self.study),
            "devices": devices,
            "device": guest.device_name,
            "pictures": picture_files(guest.plan),
            "can_watch": self.has_model(guest.participant),
            "link": standing,
        }

    def record(self, guest: Guest, opening: Opening) -> dict[str, Any]:
        """The visit's id is also the session's."""
        destination, text = self._destination(guest, opening), consent_text(self.study)
        consent = self._consent(guest) or (consent_now(text, "asked") if opening.agreed_to == text else None)
        if consent is None:
            raise GazekitError("Without consent nothing is recorded. Reload the page.")
        if guest.link and (why := self.roster.used_up(guest.participant, guest.link.terms)):
            raise ClosedError(why)
        hardware, entries = hardware_of(guest, opening), self.roster.entries(guest.participant) if guest.link else []
        if other := used_as_another(destination.device_name, hardware, entries):
            raise GazekitError(
                f"You have used this device as your {other}. Open your link on your {destination.device_name}."
            )
        stage = Stage(destination.device.kind, *opening.layout.stage_px, opening.layout.corner_px)
        seed, plan = secrets.randbits(32), FIVE_DOTS if opening.five_dots else guest.plan
        setup = Setup(
            front_end="web",
            consent=consent,
            stage=stage,
            plan=plan,
            seed=seed,
            frame_px=opening.frame_px,
            hardware=hardware,
        )
        if opening.resumes and not opening.five_dots and (last := self._resumable(guest, destination.device_name)):
            setup = setup.model_copy(update=rest_of(last))
        info, check = session_info(plan.name), self._check(destination.device)
        self._paired_ids += [] if guest.link else [info.id]
        recorder = Recorder.start(destination, setup, info)
        with self.roster.lock, self.roster.claiming(info.id):
            if guest.link and guest.link.is_recruited:
                self.links.require_place(guest.participant, self.roster.recording_now())
            self._admit(guest, info.id, RecordingVisit(guest.participant, destination.device_name, recorder, check))
        _log.info("%s is at %s.", guest.participant, destination.device_name)
        return {"id": info.id, "snapshot_px": check and SNAPSHOT_PX.get(stage.kind, USUAL_SNAPSHOT_PX)}

    def watch(self, guest: Guest, opening: Opening) -> str | None:
        """None where there is no model to watch with."""
        destination, dots = self._destination(guest, opening), self._session(guest, opening.after_dots or "")
        if dots and (dots.participant, dots.info.protocol) != (guest.participant, FIVE_DOTS.name):
            raise GazekitError("Those dots are not this participant's. Reload the page.")
        names = destination.participant, destination.device_name
        if (tracker := self.open_tracker(*names, destination.device, dots)) is None:
            return None
        self._admit(guest, visit_id := uuid.uuid4().hex, GazeVisit(*names, opening.frame_px, tracker))
        return visit_id

    def visit(self, guest: Guest, visit_id: str) -> Visit:
        """One that the server has lost in a restart is taken up from its session. A link's limits are applied."""
        if (visit := self.roster.get(visit_id)) is None:  # the others don't wait while one is reopened or ended
            with self.roster.lock:
                if (visit := self.roster.get(visit_id)) is None:
                    with self.roster.claiming(visit_id):
                        self._admit(guest, visit_id, visit := self._reopen(guest, visit_id))
        if guest.link and visit.participant != guest.participant:
            raise UnknownVisitError(UNKNOWN)
        if guest.link and guest.link.is_expired and isinstance(visit, GazeVisit):
            raise ClosedError(EXPIRED)
        visit.last_heard_s = time.monotonic()
        return visit

    def refusal(self, link: Link | None, visit_id: str) -> GazekitError:
        """For a visit that can't be reached. A forgotten participant's link is gone, so the session's id must tell."""
        withdrawn = self.study.session_ids(link.participant) if link and link.participant and link.is_withdrawn else []
        if visit_id in withdrawn or any_forgotten(self.study, visit_id):
            return VisitOverError("Recording stopped: its participant has been forgotten.")
        return ClosedError(link.why_closed) if link and link.why_closed else UnknownVisitError(UNKNOWN)

    def completion_address(self, guest: Guest, given: OutsideId) -> str | None:
        """None where the address needs the id with which they came, and `given` is not it."""
        if guest.link is None or (url := self._standing(guest, guest.link)["completion_url"]) is None:
            raise ClosedError("Not all of the study is done yet.")
        own_id = given.id.strip() if guest.link.is_recruited else guest.participant
        if guest.link.is_recruited and "{id}" in url and self.links.pseudonym(own_id) != guest.participant:
            return None
        return str(url).replace("{id}", quote(own_id, safe="", errors="replace"))

    def sync(self, guest: Guest, visit_id: str, sync: Sync) -> dict[str, Any]:
        visit, why_closed = self._recording(guest, visit_id), None
        if guest.link:
            why_closed = EXPIRED if guest.link.is_expired else self.roster.used_up(guest.participant, guest.link.terms)
        return visit.sync(sync, why_closed)

    def look(self, guest: Guest, visit_id: str, body: bytes) -> dict[str, Any]:
        return self._recording(guest, visit_id).look(body)

    def take_frames(
        self, guest: Guest, visit_id: str, body: bytes, is_last_try: bool, unsent_bytes: int | None = None
    ) -> dict[str, Any]:
        """What was on its way when a quota ran out still has some room."""
        visit = self.visit(guest, visit_id)
        if unsent_bytes is not None and isinstance(visit, RecordingVisit):
            visit.unsent_bytes = unsent_bytes
        if (
            guest.link
            and isinstance(visit, RecordingVisit)
            and self.roster.used_up(guest.participant, guest.link.terms, 1.1)
        ):
            return {}
        return visit.take_frames(body, is_last_try)

    def end(self, guest: Guest, visit_id: str) -> int | None:
        """Returns the count of samples, also to a page that asks again. None where nothing was recorded."""
        with self.roster.lock:
            session = self._session(guest, visit_id)
            if session is None or session.ending:
                if visit_id in self.roster.of(guest.participant if guest.link else None):
                    self.roster.drop(visit_id)
                return Recorded.read(session.folder).samples if session else None
            self._recording(guest, visit_id).end()
            self.roster.drop(visit_id)
        self.on_recorded(recorded := Recorded.read(session.folder))
        return recorded.samples

    def close_files(self, visit_id: str) -> None:
        """After a failure to write, so that the next request opens them afresh. A visit that has none goes on."""
        if isinstance(visit := self.roster.get(visit_id), RecordingVisit) and visit.folder:
            self.roster.drop(visit_id)

    def withdraw(self, guest: Guest) -> None:
        """Their links stop working at once. `forget` then removes those too."""
        if guest.link is None or not guest.link.may_withdraw:
            raise ClosedError("To withdraw, use the browser in which you began, or ask the researcher.")
        with self.links.changing():
            self.links.withdraw(guest.participant)
        for visit_id in self.roster.of(guest.participant):
            self.roster.drop(visit_id)
        _log.info("%s has withdrawn, and is being forgotten.", guest.participant)

    def close(self) -> None:
        for visit_id in self.roster.of():
            self.roster.drop(visit_id)

    def _recording(self, guest: Guest, visit_id: str) -> RecordingVisit:
        if not isinstance(visit := self.visit(guest, visit_id), RecordingVisit):
            raise GazekitError("This visit is no recording.")
        return visit

    def _standing(self, guest: Guest, link: Link) -> dict[str, Any]:
        """The completion address is a code for payment, so it is told only when all is done."""
        entries, now_utc = self.roster.entries(guest.participant), datetime.now(UTC)
        tasks = tasks_of(link.terms, guest.plan.name, entries)
        return {
            "kinds": link.terms.devices,
            "is_expired": link.is_expired,
            "tasks": [
                task._asdict()
                | {"from_utc": task.from_utc.isoformat() if task.from_utc and task.from_utc > now_utc else None}
                for task in tasks
            ],
            "fault": why_last_did_not_count(guest.plan.name, entries),
            "completion_url": link.terms.completion_url if all(task.is_done for task in tasks) else None,
        }

    def _resumable(self, guest: Guest, device_name: str) -> LiveSession | None:
        last = resumable(self.study.sessions_at(guest.participant, device_name))
        return last if last and last.setup.plan == guest.plan else None

    def _destination(self, guest: Guest, opening: Opening) -> Destination:
        if opening.participant != guest.participant:
            raise GazekitError("The host has moved on to another participant. Reload the page.")
        name = choose(
            "device", opening.device, [guest.device_name] if guest.device_name else known_devices(self.study, guest)
        )
        return Destination(
            self.study, guest.participant, name, as_held(self.study, guest, name, opening.layout, opening.frame_px)
        )

    def _consent(self, guest: Guest) -> Consent | None:
        """The word that they had agreed no longer holds once they have been forgotten."""
        text = consent_text(self.study)
        if guest.consent_stated and not any_forgotten(self.study, *self._paired_ids):
            return consent_now(text, "stated")
        return earlier_consent(self.study, guest.participant, text)

    def _check(self, device: Device) -> FaceCheck | None:
        return FaceCheck(device) if self.face_check else None

    def _admit(self, guest: Guest, visit_id: str, visit: Visit) -> None:
        if isinstance(visit, RecordingVisit) and self.new_judge:
            visit.recorder.judge = self.new_judge()
        self.roster.admit(visit_id, visit, has_a_link=guest.link is not None)

    def _session(self, guest: Guest, visit_id: str) -> LiveSession | None:
        """A link finds only its participant's. A paired device may have changed hands."""
        if re.fullmatch("[0-9a-f]{32}", visit_id):
            root, levels = (self.study.recordings / guest.participant, 1) if guest.link else (self.study.recordings, 2)
            for file in root.glob(f"{'[!.]*/' * levels}[!.]*{visit_id[:6]}/{SESSION_FILE}"):
                session = open_session(file.parent)
                if isinstance(session, LiveSession) and session.info.id == visit_id and session.setup.frame_px:
                    return session
        return None

    def _reopen(self, guest: Guest, visit_id: str) -> RecordingVisit:
        session = self._session(guest, visit_id)
        if session is None:
            raise self.refusal(None, visit_id)
        if session.ending:
            raise VisitOverError("This recording is over. Start a new one.")
        assert session.device
        times_ns = [record.time_ns for record in session.records if isinstance(record, Shown | Pressed | Disturbed)]
        recorder, is_handed_on = Recorder.reopen(session), session.participant != guest.participant
        if is_handed_on:  # it only sends what it has
            recorder.runner.finished = True
        else:
            _log.info("%s goes on.", session)
        check = None if is_handed_on else self._check(session.device)
        return RecordingVisit(session.participant, session.device_name, recorder, check, max(times_ns, default=-1))
