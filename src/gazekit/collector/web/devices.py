"""Devices as a browser sees them. They are described their natural way up, and recorded as they are held."""

from typing import get_args

from gazekit.collector.hardware import hardware_difference, may_be_their_own, other_hardware, turned
from gazekit.collector.naming import known_spelling, probably_meant
from gazekit.collector.web.messages import Edge, Layout, NewDevice
from gazekit.errors import GazekitError
from gazekit.protocols.scene import HANDHELD
from gazekit.recording.devices.descriptions import changed, with_frame_size
from gazekit.recording.devices.device import PRESETS, Device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.names import checked_name
from gazekit.recording.study import Study
from gazekit.storage import validated

MAX_DEVICES = 200


class UndescribedError(GazekitError):
    """The name stands for other participants' hardware. The page goes on to describe this participant's own."""


def offered(study: Study, participant: str) -> dict[str, Device]:
    """The devices that a page may say it is. Somebody else's phone or tablet is likely to be another model."""
    devices = {name: study.described(name, participant) for name in study.device_names()}
    return {
        name: device
        for name, device in devices.items()
        if device and not (device.kind in HANDHELD and may_be_their_own(study, participant, name))
    }


def add_device(study: Study, participant: str, new: NewDevice) -> str:
    """Returns its name. A page can add a device, or its participant's own under a known name, and never change one."""
    known = study.device_names()
    taken = known_spelling("device", new.name, known)
    if taken and not may_be_their_own(study, participant, taken):
        raise GazekitError(f"There is a device '{taken}' already. Pick it from the list, or choose another name.")
    if not (taken or new.is_new) and (meant := probably_meant(new.name, known)):
        raise GazekitError(f"Did you mean '{meant}'? If this is another device, save it once more.")
    if not taken and len(known) >= MAX_DEVICES:
        raise GazekitError(f"A page can't add to a study that has {MAX_DEVICES} devices.")
    turns = new.layout.quarter_turns if new.kind in HANDHELD else 0
    width_px, height_px = new.layout.screen_px[:: -1 if turns % 2 else 1]
    screen = {"width_px": width_px, "height_px": height_px, "diagonal_in": new.diagonal_in}
    if new.mm_per_px and not new.diagonal_in:
        screen |= {"width_mm": round(width_px * new.mm_per_px, 1), "height_mm": round(height_px * new.mm_per_px, 1)}
    device = validated(Device, {"kind": new.kind, "screen": screen}, "The device")
    edges = get_args(Edge)
    name = taken or checked_name("device", new.name)
    device = require_possible(_with_camera_on(device, edges[(edges.index(new.camera_edge) - turns) % 4]), name)
    study.describe_device(name, device, participant if taken else None)
    return name


def as_held(study: Study, participant: str, name: str, layout: Layout, frame_px: tuple[int, int]) -> Device:
    """The description for a session in this layout. Refuses other hardware under the name."""
    device = study.device(name, participant)
    turns = layout.quarter_turns if device.kind in HANDHELD else 0
    device = turned(with_frame_size(device, (frame_px[1], frame_px[0]) if turns % 2 else frame_px), turns)
    if difference := hardware_difference(device, layout.screen_px):
        if may_be_their_own(study, participant, name):
            raise UndescribedError(f"This is not the '{name}' that others have used.")
        raise other_hardware(participant, name, difference, layout.screen_px)
    require_possible(device, name).intrinsics(frame_px)
    return changed(device, {"width_px": layout.screen_px[0], "height_px": layout.screen_px[1]})


def _with_camera_on(device: Device, edge: Edge) -> Device:
    if edge == "top":  # where the kind's preset has it
        return device
    (width_mm, height_mm), gap_mm = device.screen_size_mm, PRESETS[device.kind].camera_above_mm
    x_mm, y_mm = {
        "left": (-gap_mm, height_mm / 2),
        "right": (width_mm + gap_mm, height_mm / 2),
        "bottom": (width_mm / 2, height_mm + gap_mm),
    }[edge]
    return changed(
        device, camera={"x_mm": round(x_mm, 1), "y_mm": round(y_mm, 1), "tilt_deg": 0, "place_guessed": True}
    )
