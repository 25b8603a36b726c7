"""Devices as a browser sees them. They are described their natural way up, and recorded as they are held."""

from typing import get_args

from gazekit.collector.hardware import changed, require_same_hardware, turned
from gazekit.collector.naming import known_spelling, probably_meant
from gazekit.collector.web.messages import Edge, Layout, NewDevice
from gazekit.errors import GazekitError
from gazekit.protocols.scene import HANDHELD
from gazekit.recording.device import PRESETS, Device
from gazekit.recording.names import checked_name
from gazekit.recording.study import Study
from gazekit.storage import validated

MAX_DEVICES = 200


def add_device(study: Study, new: NewDevice) -> str:
    """Returns its name. A page can add a device, and never change one."""
    known = study.device_names()
    if taken := known_spelling("device", new.name, known):
        raise GazekitError(f"There is a device '{taken}' already. Pick it from the list, or choose another name.")
    if not new.is_new and (meant := probably_meant(new.name, known)):
        raise GazekitError(f"Did you mean '{meant}'? If this is another device, save it once more.")
    if len(known) >= MAX_DEVICES:
        raise GazekitError(f"A page can't add to a study that has {MAX_DEVICES} devices.")
    turns = new.layout.quarter_turns if new.kind in HANDHELD else 0
    width_px, height_px = new.layout.screen_px[:: -1 if turns % 2 else 1]
    screen = {"width_px": width_px, "height_px": height_px, "diagonal_in": new.diagonal_in}
    if new.mm_per_px and not new.diagonal_in:
        screen |= {"width_mm": round(width_px * new.mm_per_px, 1), "height_mm": round(height_px * new.mm_per_px, 1)}
    device = validated(Device, {"kind": new.kind, "screen": screen}, "The device")
    edges = get_args(Edge)
    name = checked_name("device", new.name)
    study.describe_device(name, _with_camera_on(device, edges[(edges.index(new.camera_edge) - turns) % 4]))
    return name


def as_held(study: Study, name: str, layout: Layout, frame_px: tuple[int, int]) -> Device:
    """The description for a session in this layout. Refuses other hardware under the name."""
    device = study.device(name)
    if device.kind in HANDHELD:
        device = turned(device, layout.quarter_turns)
    require_same_hardware(name, device, layout.screen_px, None)
    device.intrinsics(frame_px)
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
    return changed(device, camera={"x_mm": round(x_mm, 1), "y_mm": round(y_mm, 1), "tilt_deg": 0})
