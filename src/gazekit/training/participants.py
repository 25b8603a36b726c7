"""What a run keeps of each participant: which samples it saw, and their own devices."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd

from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.recording.devices.descriptions import other_frame_shape, with_frame_size, with_parts
from gazekit.recording.devices.device import Device, same_shape
from gazekit.recording.study import Study
from gazekit.runs.info import Participant
from gazekit.samples.catalogue import as_seen, merged, sessions_of


def participants_of(
    study: Study, dataset: Dataset, names: set[str], learned: pd.DataFrame, before: dict[str, Participant]
) -> dict[str, Participant]:
    """For a run that has `learned` from these rows of the catalogue, and starts from one that saw those `before`."""
    participants = dict(before)
    for name, group in groupby(dataset.sessions, lambda session: session.participant):
        if name in names:
            rows = learned[learned["participant"] == name]
            participants[name] = _participant(study, list(group), rows, before.get(name))
    return participants


def devices_of(study: Study, dataset: Dataset, rows: pd.DataFrame) -> dict[str, Device | None]:
    of_sessions = {session.device_name: session.device for session in sessions_of(dataset, rows)}
    return {name: device and (study.described(name) or device) for name, device in of_sessions.items()}


def _participant(
    study: Study, sessions: Sequence[BuiltSession], rows: pd.DataFrame, before: Participant | None
) -> Participant:
    hashed = rows.dropna(subset="picture_hash").groupby("session_id")["picture_hash"]
    by_device: dict[str, list[BuiltSession]] = {}
    for session in sessions:
        if session.device and session.samples:
            by_device.setdefault(session.device_name, []).append(session)
    described = {name: study.described(name, sessions[0].participant) for name in by_device}
    return Participant(
        dataset=sessions[-1].dataset,
        seen=merged({session.id: [] for session in sessions}, as_seen(rows), before.seen if before else {}),
        pictures=merged({str(key): hashes.tolist() for key, hashes in hashed}, before.pictures if before else {}),
        devices={name: _to_predict_with(own, described[name]) for name, own in by_device.items()},
        described={name: device for name, device in described.items() if device},
        mended_mirrors={name: _mirrored(own) for name, own in by_device.items() if _is_mended(own)},
        mirrored={session.id: session.flipped for own in by_device.values() for session in own},
    )


def _to_predict_with(sessions: Sequence[BuiltSession], now: Device | None) -> Device:
    """A model learns to undo what is wrong with its labels' geometry, so a better measurement alone changes nothing.

    New pixels, another camera mode and a change of mirroring do, since they are how the device is from now on.
    """
    last = sessions[-1]
    if now is not None:
        last = next((s for s in reversed(sessions) if s.device and not _is_turned(s.device, now)), last)
    own = last.device
    assert own is not None
    if now is None:
        return own
    if _is_turned(own, now):
        return with_frame_size(now, own.frame_px[::-1]) if own.frame_px else now
    if not same_shape(own.screen_px, now.screen_px):
        return now
    changes = {
        "pixels": True,
        "lens": other_frame_shape(own, now),
        "mirrored": now.camera.mirrored != (last.flipped != last.mirror_mended),
    }
    return with_parts(own, now, [part for part, is_changed in changes.items() if is_changed])


def _is_turned(own: Device, now: Device) -> bool:
    return same_shape(own.screen_px[::-1], now.screen_px) and not same_shape(own.screen_px, now.screen_px)


def _comparable(sessions: Sequence[BuiltSession]) -> list[BuiltSession]:
    """A recorded session has a date, so the last speaks for its camera. Imported ones have none."""
    last = sessions[-1]
    if last.content == "live":
        return [last]
    return [s for s in sessions if (s.flipped != s.mirror_mended) == (last.flipped != last.mirror_mended)]


def _is_mended(sessions: Sequence[BuiltSession]) -> bool:
    return any(session.mirror_mended for session in _comparable(sessions))


def _mirrored(sessions: Sequence[BuiltSession]) -> bool | None:
    found = {session.flipped for session in _comparable(sessions)}
    return found.pop() if len(found) == 1 else None
