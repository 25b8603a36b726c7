"""The sessions that a link asks for: which are done, and which is next."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from gazekit.choices import Kind
from gazekit.collector.links.ledger import Entry
from gazekit.collector.links.link import Terms

DAY_GAP = timedelta(hours=16)
"""Another day begins this long after a session did, whatever the time zone. The same time tomorrow is always enough."""
USABLE_SHARE = 0.5


class Task(NamedTuple):
    day: int
    """From 1."""
    device: Kind | None
    is_done: bool
    from_utc: datetime | None
    """The earliest that it counts. None where that is any time, or follows from a session that is still to do."""
    is_waiting: bool
    """On the session of the day before."""


def tasks_of(terms: Terms, protocol: str, entries: Sequence[Entry]) -> list[Task]:
    """By day, and then in the order of the devices. A link's device is named after its kind."""
    tasks = []
    for device in terms.devices or [None]:
        done: list[datetime] = []
        for chain in _chains(entries):
            last, is_filmed = chain[-1], _mostly(sum(e.filmed_events for e in chain), sum(e.events for e in chain))
            is_due = not done or last.started_utc - done[-1] >= DAY_GAP
            if (
                last.protocol == protocol
                and device in (None, last.device_name)
                and last.is_whole
                and is_filmed
                and is_due
            ):
                done.append(last.started_utc)
        for day in range(terms.days):
            from_utc = done[-1] + DAY_GAP if done and day == len(done) else None
            tasks.append(Task(day + 1, device, day < len(done), from_utc, day > len(done)))
    return sorted(tasks, key=lambda task: task.day)


def reasons_to_record_again(entries: Sequence[Entry], built: Mapping[str, int]) -> list[str]:
    """For each device and protocol, what is wrong with the last session. `built` has the samples of sessions by id."""
    reasons = []
    for (device, _), chain in {(c[-1].device_name, c[-1].protocol): c for c in _chains(entries)}.items():
        events = sum(entry.events for entry in chain)
        usable = sum(built.get(entry.id, entry.filmed_events) for entry in chain)
        if not chain[-1].is_whole:
            reasons.append(f"{device}: broke off")
        elif not _mostly(usable, events):
            reasons.append(f"{device}: only {usable} of {events} samples are usable")
    return reasons


def _mostly(part: int, whole: int) -> bool:
    return part >= USABLE_SHARE * whole


def _chains(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each session with those that continue it, in the order in which the last began."""
    by_last_id: dict[str | None, list[Entry]] = {}
    for entry in entries:
        by_last_id[entry.id] = [*by_last_id.pop(entry.continues, []), entry]
    return list(by_last_id.values())
