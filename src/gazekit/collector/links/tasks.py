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
            last = chain[-1]
            is_asked = last.protocol == protocol and device in (None, last.device_name)
            is_due = not done or last.started_utc - done[-1] >= DAY_GAP
            if is_asked and is_due and _fault(chain, {}) is None:
                done.append(last.started_utc)
        for day in range(terms.days):
            from_utc = done[-1] + DAY_GAP if done and day == len(done) else None
            tasks.append(Task(day + 1, device, day < len(done), from_utc, day > len(done)))
    return sorted(tasks, key=lambda task: task.day)


def reasons_to_record_again(entries: Sequence[Entry], built: Mapping[str, int]) -> list[str]:
    """For each device and protocol, what is wrong with the last session. `built` has the samples of sessions by id."""
    last_chains = {(chain[-1].device_name, chain[-1].protocol): chain for chain in _chains(entries)}
    return [f"{device}: {fault}" for (device, _), chain in last_chains.items() if (fault := _fault(chain, built))]


def _fault(chain: Sequence[Entry], built: Mapping[str, int]) -> str | None:
    events, usable = sum(e.events for e in chain), sum(built.get(e.id, e.filmed_events) for e in chain)
    trials, filmed = sum(e.trials for e in chain), sum(e.filmed_trials for e in chain)
    if not chain[-1].is_whole:
        return "broke off"
    if usable < USABLE_SHARE * events:
        return f"only {usable} of {events} samples are usable"
    if filmed < USABLE_SHARE * trials:
        return f"only {filmed} of {trials} trials have video"
    return None


def _chains(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each session with those that continue it, in the order in which the last began."""
    by_last_id: dict[str | None, list[Entry]] = {}
    for entry in entries:
        by_last_id[entry.id] = [*by_last_id.pop(entry.continues, []), entry]
    return list(by_last_id.values())
