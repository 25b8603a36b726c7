"""Decides from a session's log which presses and holds count. No front end has a say in it."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gazekit.protocols.scene import Target
from gazekit.protocols.targets import EARLY_NS, LATE_NS, mistimed
from gazekit.recording.live.log import Disturbed, Issued, Pressed, Record, Shown
from gazekit.recording.session import Event

FIXATION_LEAD_NS = EARLY_NS + 150_000_000
"""A circle's fixation starts this long before it is a dot, so that the earliest press in time still finds a frame."""
DISTURBANCE_LEAD_NS = 1_500_000_000
"""A phone has been turning for a while when its browser notices."""


@dataclass
class Showing:
    """A scene's time on the screen. `scene` is None where it is unknown what showed."""

    scene: Issued | None
    start_ns: int
    end_ns: int
    presses: list[Pressed] = field(default_factory=list)


def decide_events(records: Sequence[Record | None], last_frame_ns: int) -> list[Event]:
    events = (event for _, event in _verdicts(records, last_frame_ns) if event.kind != "check")
    return sorted(events, key=lambda event: event.time_ns or 0)


def dot_rounds(records: Sequence[Record | None], last_frame_ns: int) -> list[list[Event]]:
    """The targets that count, checks among them, in a round for each step and each kind of target."""
    rounds: list[list[Event]] = []
    last = None
    for scene, event in _verdicts(records, last_frame_ns):
        if scene and scene.target and not event.rejected:
            key = scene.position.step, scene.target.kind
            rounds += [[]] * (key != last)
            rounds[-1].append(event)
            last = key
    return rounds


def counted_targets(records: Sequence[Record | None], step: int) -> set[int]:
    """The numbers of that step's targets that have an event which counts."""
    return {
        scene.target.number
        for scene, event in _verdicts(records, 0)
        if scene
        and scene.target
        and scene.target.number is not None
        and scene.position.step == step
        and not event.rejected
    }


def _verdicts(records: Sequence[Record | None], last_frame_ns: int) -> Iterator[tuple[Issued | None, Event]]:
    disturbances_ns, circle = sorted(record.time_ns for record in records if isinstance(record, Disturbed)), None
    for showing in showings(records, last_frame_ns):
        scene = showing.scene
        if scene is None or scene.source is None:
            events = [Event(p.kind, "explicit", None, p.time_ns, rejected="no_target") for p in showing.presses]
        elif scene.source == "viewing" and scene.target is None:
            events, circle = [], None
        elif scene.source == "implicit":
            events = [_implicit(press, scene) for press in showing.presses]
        elif scene.target is None:
            reason = "no_target" if circle is None else "repeated" if circle else "too_late"
            events = [Event(p.kind, "explicit", None, p.time_ns, rejected=reason) for p in showing.presses]
            circle = None
        elif scene.target.kind != "circle":
            events = [_hold(showing, scene.target)]
        else:
            events = list(_circle(showing, scene.target))
            circle = any(not event.rejected for event in events)
        yield from ((scene, _unless_disturbed(event, disturbances_ns)) for event in events)


def recorded_s(records: Sequence[Record | None], last_frame_ns: int) -> dict[str, float]:
    """How long scenes of each kind showed. A prompt counts towards the targets before it."""
    seconds: dict[str, float] = {}
    kind = "circle"
    for showing in showings(records, last_frame_ns):
        if (scene := showing.scene) and scene.source:
            kind = scene.target.kind if scene.target else kind
            key = kind if scene.source == "explicit" else scene.source
            seconds[key] = seconds.get(key, 0) + (showing.end_ns - showing.start_ns) / 1e9
    return seconds


def showings(records: Sequence[Record | None], last_frame_ns: int) -> list[Showing]:
    scenes = {record.scene: record for record in records if isinstance(record, Issued)}
    presses = [record for record in records if isinstance(record, Pressed)]
    onsets: list[tuple[int, Issued | None]] = [(-1, None)]
    latest_ns = 0
    for record in records:
        if record is None:  # the garbled line may have told of another scene
            onsets.append((latest_ns + 1, None))
        elif isinstance(record, Shown | Pressed):
            latest_ns = max(latest_ns, record.time_ns)
            if isinstance(record, Shown):
                onsets.append((record.time_ns, scenes.get(record.scene)))
    onsets.sort(key=lambda onset: onset[0])
    starts_ns = [start_ns for start_ns, _ in onsets]
    ends_ns = [*starts_ns[1:], max(latest_ns, last_frame_ns) + 1]
    found = [Showing(scene, start_ns, end_ns) for (start_ns, scene), end_ns in zip(onsets, ends_ns, strict=True)]
    for press in presses:
        found[max(0, bisect.bisect_right(starts_ns, press.time_ns) - 1)].presses.append(press)
    return found


def _implicit(press: Pressed, scene: Issued) -> Event:
    point_px = press.point_px or scene.focus_px
    return Event(press.kind, "implicit", point_px, press.time_ns, rejected=None if point_px else "no_caret")


def _circle(showing: Showing, target: Target) -> Iterator[Event]:
    dot_ns, hit = showing.start_ns + target.ready_ns, False
    fixation_ns = dot_ns - FIXATION_LEAD_NS, min(dot_ns + LATE_NS, showing.end_ns - 1)
    for press in showing.presses:
        reason = "repeated" if hit else mistimed(target, press.time_ns - showing.start_ns)
        hit = hit or not reason
        yield Event(press.kind, "explicit", target.point_px, press.time_ns, fixation_ns=fixation_ns, rejected=reason)


def _hold(showing: Showing, target: Target) -> Event:
    start_ns = showing.start_ns + target.ready_ns
    end_ns = start_ns + target.hold_ns
    reason = None if showing.end_ns >= end_ns else "interrupted"
    middle_ns = (start_ns + end_ns) // 2
    return Event(
        target.kind, "explicit", target.point_px, middle_ns, fixation_ns=(start_ns, end_ns - 1), rejected=reason
    )


def _unless_disturbed(event: Event, disturbances_ns: list[int]) -> Event:
    first_ns, last_ns = event.fixation_ns or (event.time_ns or 0,) * 2
    disturbed = bisect.bisect_left(disturbances_ns, first_ns) < bisect.bisect_right(
        disturbances_ns, last_ns + DISTURBANCE_LEAD_NS
    )
    return replace(event, rejected="screen_changed") if disturbed and not event.rejected else event
