"""The sessions that a link asks for: which are done, and which is next."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from gazekit.choices import Kind
from gazekit.collector.links.ledger import Entry
from gazekit.collector.links.link import Terms
from gazekit.protocols.scene import HANDHELD
from gazekit.recording.live.setup import Hardware

DAY_GAP = timedelta(hours=16)
"""Another day begins this long after a session did, whatever the time zone. The same time tomorrow is always enough."""
USABLE_SHARE = 0.5
SLOWEST_PRESS_S = 20
"""On average. Someone who presses less often in an activity has not taken part in it."""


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
    tasks, counting = [], _counting(entries)
    for device in terms.devices or [None]:
        done: list[datetime] = []
        for last in counting:
            is_asked = last.protocol == protocol and device in (None, last.device_name)
            if is_asked and (not done or last.started_utc - done[-1] >= DAY_GAP):
                done.append(last.started_utc)
        for day in range(terms.days):
            from_utc = done[-1] + DAY_GAP if done and day == len(done) else None
            tasks.append(Task(day + 1, device, day < len(done), from_utc, day > len(done)))
    return sorted(tasks, key=lambda task: task.day)


def reasons_to_record_again(entries: Sequence[Entry], built: Mapping[str, int]) -> list[str]:
    """For each device and protocol, what is wrong with the last session. `built` has the samples of sessions by id."""
    last_chains = {(chain[-1].device_name, chain[-1].protocol): chain for chain in _chains(entries)}
    counting = _counting(entries)
    faults = ((device, _fault(chain, built, counting)) for (device, _), chain in last_chains.items())
    return [f"{device}: {fault}" for device, fault in faults if fault]


def why_last_did_not_count(protocol: str, entries: Sequence[Entry]) -> str | None:
    """For a participant who has gone through to the end, and would think that they are done."""
    chains = [chain for chain in _chains(entries) if chain[-1].protocol == protocol]
    return _fault(chains[-1], {}, _counting(entries)) if chains and chains[-1][-1].is_whole else None


def used_as_another(device_name: str, hardware: Hardware | None, entries: Sequence[Entry]) -> str | None:
    """The other device of theirs that this hardware has counted as."""
    return _other_name(device_name, hardware, _counting(entries))


def _counting(entries: Sequence[Entry]) -> list[Entry]:
    """The last session of each chain that has no fault."""
    counting: list[Entry] = []
    for chain in _chains(entries):
        if _fault(chain, {}, counting) is None:
            counting.append(chain[-1])
    return counting


def _fault(chain: Sequence[Entry], built: Mapping[str, int], counting: Sequence[Entry]) -> str | None:
    events, usable = sum(e.events for e in chain), sum(built.get(e.id, e.filmed_events) for e in chain)
    trials, filmed = sum(e.trials for e in chain), sum(e.filmed_trials for e in chain)
    activity_s, presses = sum(e.activity_s for e in chain), sum(e.activity_events for e in chain)
    if not chain[-1].is_whole:
        return "broke off"
    if presses < activity_s / SLOWEST_PRESS_S:
        return f"the activity had {presses} taps, clicks or keys, and needs {math.ceil(activity_s / SLOWEST_PRESS_S)}"
    if usable < USABLE_SHARE * events:
        return f"only {usable} of {events} samples are usable"
    if filmed < USABLE_SHARE * trials:
        return f"only {filmed} of {trials} trials have video"
    if not any(e.has_video for e in chain):
        return "it has no video"
    if other := _other_name(chain[-1].device_name, chain[-1].hardware, counting):
        return f"it was recorded on the {other}"
    return None


def _other_name(device_name: str, hardware: Hardware | None, counting: Sequence[Entry]) -> str | None:
    """A laptop, a desktop and a TV often have equal screens, so those are the same only with the same camera."""
    for entry in counting:
        if hardware is None or entry.hardware is None or entry.device_name == device_name:
            continue
        has_same_screen = entry.hardware.model_copy(update={"camera_key": hardware.camera_key}) == hardware
        has_same_camera = hardware.camera_key is not None and hardware.camera_key == entry.hardware.camera_key
        if has_same_screen and (has_same_camera or device_name in HANDHELD or entry.device_name in HANDHELD):
            return entry.device_name
    return None


def _chains(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each session with those that continue it, in the order in which the last began."""
    by_last_id: dict[str | None, list[Entry]] = {}
    for entry in entries:
        by_last_id[entry.id] = [*by_last_id.pop(entry.continues, []), entry]
    return list(by_last_id.values())
