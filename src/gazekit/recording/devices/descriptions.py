"""Compares and combines descriptions of a device. A name is not hardware: many participants may each own a `phone`."""

from collections.abc import Iterable
from typing import Any

from gazekit.recording.devices.device import Device, same_shape
from gazekit.storage import validated

PARTS = {
    "pixels": ("screen", ("width_px", "height_px")),
    "size": ("screen", ("width_mm", "height_mm", "diagonal_in")),
    "place": ("camera", ("x_mm", "y_mm", "tilt_deg", "screen_rvec", "screen_tvec_mm", "place_guessed")),
    "lens": ("camera", ("width_px", "height_px", "fx", "fy", "cx", "cy", "distortion", "fov_deg")),
    "mirrored": ("camera", ("mirrored",)),
    "name": ("camera", ("name",)),
}
"""The keys that are measured together, and so only make sense together."""


def changed(device: Device, screen: dict[str, object] | None = None, camera: dict[str, object] | None = None) -> Device:
    content = device.model_dump()
    content["screen"] |= screen or {}
    content["camera"] |= camera or {}
    return validated(Device, content, "The device")


def with_frame_size(device: Device, frame_px: tuple[int, int]) -> Device:
    """For a description that gives none."""
    return device if device.frame_px else changed(device, camera={"width_px": frame_px[0], "height_px": frame_px[1]})


def with_mirrored(device: Device, mirrored: bool) -> Device:
    return changed(device, camera={"mirrored": mirrored})


def part(device: Device, name: str) -> dict[str, Any]:
    """What the description states of one of `PARTS`."""
    section, keys = PARTS[name]
    return dict(getattr(device, section).model_dump(include=set(keys), exclude_none=True))


def with_parts(device: Device, other: Device, names: Iterable[str]) -> Device:
    sections: dict[str, dict[str, object]] = {"screen": {}, "camera": {}}
    for name in names:
        sections[PARTS[name][0]] |= dict.fromkeys(PARTS[name][1]) | part(other, name)
    return changed(device, **sections)


def differing_parts(first: Device, second: Device) -> list[str]:
    return [name for name in PARTS if part(first, name) != part(second, name)]


def contradict(first: Device, second: Device) -> bool:
    """Whether they differ in something that both state."""
    return any(part(first, name) and part(second, name) for name in differing_parts(first, second))


def updated(known: Device, incoming: Device) -> Device:
    """With all that `incoming` states. What it leaves to a guess stays as it is known, if the screen is the same."""
    if (known.kind, known.screen_px) != (incoming.kind, incoming.screen_px):
        return incoming
    stated = {name for name in PARTS if part(incoming, name)}
    if "mirrored" not in incoming.camera.model_fields_set:
        stated.remove("mirrored")
    if "focal length" in incoming.guessed and known.frame_px and not other_frame_shape(known, incoming):
        stated.discard("lens")
    return with_parts(known, incoming, stated)


def other_frame_shape(first: Device, second: Device) -> bool:
    return bool(first.frame_px and second.frame_px and not same_shape(first.frame_px, second.frame_px))
