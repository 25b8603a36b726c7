"""What a session from outside tells a study about its participant's device. Nothing that was measured is lost."""

import logging

from gazekit.recording.devices.descriptions import differing_parts, part, updated, with_mirrored
from gazekit.recording.devices.device import Device
from gazekit.recording.study import Study

logger = logging.getLogger(__name__)


def adopt_description(study: Study, participant: str, name: str, incoming: Device) -> None:
    """Call it before the session is moved in. The study's own description is only ever made, never changed."""
    if (known := study.described(name, participant)) is None:
        study.describe_device(name, incoming)
        return
    own_file, device = study.device_file(name, participant), updated(known, incoming)
    if device.camera.mirrored and not own_file.parent.exists() and study.users_of(name):
        device = with_mirrored(device, incoming.camera.mirrored)  # that was said of somebody else's camera
    if device == known:
        return
    if own_file.is_file() and _would_lose_a_measurement(study, participant, name, known, device):
        logger.warning("%s differs from the new session's description, and is kept: it has measurements.", own_file)
    else:
        study.describe_device(name, device, participant)


def _would_lose_a_measurement(study: Study, participant: str, name: str, known: Device, new: Device) -> bool:
    copies = [study.described(name), *(session.device for session in study.sessions_at(participant, name))]
    lost = (key for key in differing_parts(known, new) if part(known, key))
    return any(all(part(copy, key) != part(known, key) for copy in copies if copy) for key in lost)
