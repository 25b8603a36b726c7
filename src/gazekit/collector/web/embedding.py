"""Gaze for other people's pages, which load `webgazer.js` from this host. Their frames are never stored."""

import time
import typing
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field

from gazekit.choices import Kind
from gazekit.collector.hardware import has_screen
from gazekit.collector.web.devices import known_devices
from gazekit.collector.web.guest import Guest
from gazekit.collector.web.host import Host, UnknownVisitError
from gazekit.collector.web.messages import FrameSide, Point, Side, Time, read_frames
from gazekit.collector.web.visits import Visit
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.recording.devices.device import Device, same_shape
from gazekit.storage import Settings
from gazekit.video.camera import Frame

Dots = Sequence[tuple[Point, int, int]]


class TeachableTracker(typing.Protocol):
    def __call__(self, frame_bgr: Image, time_ns: int) -> tuple[Point | None, list[str]]: ...

    def teach(self, dots: Dots, afresh: bool) -> None: ...


class Beginning(Settings):
    agreed: Literal[True]
    kind: Kind
    screen_px: tuple[Side, Side]
    frame_px: tuple[FrameSide, FrameSide]


class Lesson(Settings):
    dots: tuple[tuple[Point, Time, Time], ...] = Field(max_length=100)
    afresh: bool = False


class EmbeddedVisit(Visit):
    IDLE_LIMIT_S = 300
    """Its calibration goes with it, and a tab in the background is heard from only once a minute."""

    def __init__(
        self, participant: str, device_name: str, frame_px: tuple[int, int], tracker: TeachableTracker
    ) -> None:
        super().__init__(participant, device_name, frame_px)
        self._tracker, self._last_ns = tracker, -1

    def take_frames(self, body: bytes, is_last_try: bool = False) -> dict[str, Any]:
        """Several may be on their way at once. One that has been overtaken is left out."""
        frame = next((frame for frame in read_frames(body, self.frame_px) if isinstance(frame, Frame)), None)
        with self._busy:
            if frame is None or frame.time_ns <= self._last_ns:
                return {}
            self._last_ns, (point_px, notes) = frame.time_ns, self._tracker(frame.bgr, frame.time_ns)
        return {"point_px": point_px, "notes": notes}

    def teach(self, lesson: Lesson) -> None:
        with self._busy:
            self._tracker.teach(lesson.dots, lesson.afresh)


@dataclass(frozen=True)
class Embedding:
    """Whoever comes by the open link is nobody, and has the participant's name ""."""

    host: Host
    origins: Sequence[str]
    open_tracker: Callable[[str, str, Device], TeachableTracker]

    def begin(self, guest: Guest, beginning: Beginning) -> str:
        """A participant's own device is known by its screen. Any other is guessed, which calibration makes up for."""
        width_px, height_px = beginning.screen_px
        name, device = (
            str(beginning.kind),
            Device(kind=beginning.kind, screen={"width_px": width_px, "height_px": height_px}),
        )
        for known_name, known in known_devices(self.host.study, guest).items() if guest.participant else ():
            if has_screen(known, beginning.screen_px) and same_shape(
                known.frame_px or beginning.frame_px, beginning.frame_px
            ):
                name, device = known_name, known
        tracker, visit_id = self.open_tracker(guest.participant, name, device), uuid.uuid4().hex
        visit = EmbeddedVisit(guest.participant, name, beginning.frame_px, tracker)
        self.host.roster.admit(visit_id, visit, has_a_link=bool(guest.link and guest.participant))
        return visit_id

    def visit(self, guest: Guest, visit_id: str) -> EmbeddedVisit:
        visit = self.host.roster.get(visit_id)
        if not isinstance(visit, EmbeddedVisit) or visit.participant != guest.participant:
            raise UnknownVisitError("The gaze tracker's host has restarted, so the calibration is lost.")
        visit.last_heard_s = time.monotonic()
        return visit


def checked_origin(url: str) -> str:
    """As a browser names a page's origin."""
    try:
        parts = urlsplit(url.strip().lower())
        port = "" if parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme)) else f":{parts.port}"
        if parts.scheme in ("http", "https") and parts.hostname and "*" not in parts.hostname:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
            return f"{parts.scheme}://{host}{port}"
    except ValueError:
        pass
    raise GazekitError(
        f"{url!r} can't be an --origin. Give the start of your page's address, as https://lab.example.org"
    )
