"""Devices as a browser sees them. They are described their natural way up, and recorded as they are held."""

import logging
import math
from typing import get_args

from gazekit.collector.hardware import hardware_difference, in_scaled_pixels, may_be_their_own, other_hardware, turned
from gazekit.collector.links.link import Link
from gazekit.collector.naming import known_spelling, probably_meant
from gazekit.collector.web.guest import Guest
from gazekit.collector.web.messages import Edge, Layout, NewDevice, Opening
from gazekit.errors import GazekitError
from gazekit.ordering import natural_key
from gazekit.protocols.scene import HANDHELD
from gazekit.recording.devices.descriptions import changed, with_frame_size
from gazekit.recording.devices.device import MM_PER_INCH, PRESETS, Device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.live.setup import Hardware
from gazekit.recording.names import checked_name
from gazekit.recording.study import Study
from gazekit.storage import digest, validated
from gazekit.wording import joined

MAX_DEVICES = 200
LARGEST_PHONE_CSS_PX = 500
"""Of a screen's shorter side. Tablets begin at about 530, and TVs at 540."""
_log = logging.getLogger(__name__)


class UndescribedError(GazekitError):
    """The name stands for other hardware. The page goes on to describe this participant's own."""


def known_devices(study: Study, guest: Guest) -> dict[str, Device]:
    """A link knows only its participant's own. A paired device is in the researcher's hands, and knows the study's."""
    names = {folder.name for folder in (study.recordings / guest.participant).glob("[!.]*") if any(folder.glob("*"))}
    names |= set(() if guest.link else study.device_names())
    devices = {name: study.described(name, guest.participant) for name in sorted(names, key=natural_key)}
    return {name: device for name, device in devices.items() if device}


def for_page(study: Study, guest: Guest, name: str, device: Device) -> dict[str, object]:
    """Somebody else's phone or tablet is likely to be another model, so it is not offered."""
    is_theirs = guest.link or not (device.kind in HANDHELD and may_be_their_own(study, guest.participant, name))
    return {
        "kind": device.kind,
        "words": _in_words(device),
        "is_offered": bool(is_theirs),
        "may_correct": _is_rough(device),
    }


def add_device(study: Study, guest: Guest, new: NewDevice) -> str:
    """Returns its name. A page never changes another participant's description, nor one that has been measured."""
    name, is_own = _name_for_link(guest.link, new) if guest.link else _name_for_paired(study, guest.participant, new)
    known = known_devices(study, guest).get(name)
    if known and not _is_rough(known) and (guest.link or new.corrects):
        raise GazekitError(f"The researcher has measured '{name}', so only they can change its description.")
    turns = new.layout.quarter_turns if new.kind in HANDHELD else 0
    width_px, height_px = new.layout.screen_px[:: -1 if turns % 2 else 1]
    screen = {"width_px": width_px, "height_px": height_px, "diagonal_in": new.diagonal_in}
    if new.mm_per_px and not new.diagonal_in:
        screen |= {"width_mm": round(width_px * new.mm_per_px, 1), "height_mm": round(height_px * new.mm_per_px, 1)}
    device = validated(Device, {"kind": new.kind, "screen": screen}, "The device")
    edges = get_args(Edge)
    _require_usual_size(device)
    device = require_possible(_with_camera_on(device, edges[(edges.index(new.camera_edge) - turns) % 4]), name)
    if not new.only_check:
        study.describe_device(name, device, guest.participant if is_own else None)
        _log.info("%s has described their %s.", guest.participant, name)
    return name


def _require_usual_size(device: Device) -> None:
    """In the words of the page's own form."""
    inches = math.hypot(*device.screen_size_mm) / MM_PER_INCH
    smallest, largest = PRESETS[device.kind].diagonal_range_in
    if not smallest <= round(inches, 2) <= largest:
        raise GazekitError(
            f"That makes a screen of {inches:.1f} inches, and a {device.kind}'s has {smallest:g} to {largest:g}. "
            "Check the kind and the diagonal, or measure with the card again."
        )


def _name_for_link(link: Link, new: NewDevice) -> tuple[str, bool]:
    if link.terms.devices and new.kind not in link.terms.devices:
        raise GazekitError(f"This study asks for a {joined(link.terms.devices, 'and a')}. Open your link on one.")
    if link.terms.devices and (why := _why_not_of_its_kind(new)):
        raise GazekitError(
            f"{why}, so it is no {new.kind}. Choose its real kind, or open your link on your {new.kind}."
        )
    return new.kind, True


def _why_not_of_its_kind(new: NewDevice) -> str | None:
    if new.touch == "none" and new.kind in HANDHELD:
        return "This device has no touch screen"
    is_small = min(new.layout.screen_px) / new.layout.pixel_ratio < LARGEST_PHONE_CSS_PX
    return "This device has a phone's screen" if new.touch == "only" and is_small and new.kind != "phone" else None


def hardware_of(guest: Guest, opening: Opening) -> Hardware | None:
    """Only where it is needed."""
    if guest.link is None or len(guest.link.terms.devices) < 2:
        return None
    return Hardware(
        sides_px=(min(opening.layout.screen_px), max(opening.layout.screen_px)),
        pixel_ratio=opening.layout.pixel_ratio,
        touch=opening.touch,
        camera_key=digest(guest.participant, opening.camera_id) if opening.camera_id else None,
    )


def _name_for_paired(study: Study, participant: str, new: NewDevice) -> tuple[str, bool]:
    """The name, and whether the description is the participant's own rather than the study's."""
    known = study.device_names()
    if taken := known_spelling("device", new.name, known):
        if not (new.corrects or may_be_their_own(study, participant, taken)):
            raise GazekitError(f"There is a device '{taken}' already. Pick it from the list, or choose another name.")
        return taken, bool(set(study.users_of(taken)) - {participant}) or study.device_file(taken, participant).exists()
    if not new.is_new and (meant := probably_meant(new.name, known)):
        raise GazekitError(f"Did you mean '{meant}'? If this is another device, save it once more.")
    if len(known) >= MAX_DEVICES:
        raise GazekitError(f"A page can't add to a study that has {MAX_DEVICES} devices.")
    return checked_name("device", new.name), False


def _is_rough(device: Device) -> bool:
    """Whether it holds no more than a page can say."""
    return {"camera place", "focal length"} <= set(device.guessed) and not device.camera.mirrored


def _in_words(device: Device) -> str:
    screen, guess = device.screen_geometry(), " (a guess)" * ("screen size" in device.guessed)
    across, down = (-screen.corner_camera_mm @ screen.camera_from_screen)[:2] / screen.size_mm - 0.5
    sides = ("left of", "right of") if abs(across) > abs(down) else ("above", "below")
    side, upright = sides[int(max(across, down, key=abs) > 0)], " when it is held upright" * (device.kind in HANDHELD)
    kind, inches = device.kind.replace("tv", "TV"), math.hypot(*screen.size_mm) / MM_PER_INCH
    return f"A {kind} of {inches:.1f} inches{guess}, with its camera {side} the screen{upright}."


def as_held(study: Study, guest: Guest, name: str, layout: Layout, frame_px: tuple[int, int]) -> Device:
    """The description for a session in this layout. Refuses other hardware under the name."""
    participant, device = guest.participant, study.device(name, guest.participant)
    if device.kind not in HANDHELD:
        device = in_scaled_pixels(device, layout.screen_px, layout.pixel_ratio)
    turns = layout.quarter_turns if device.kind in HANDHELD else 0
    device = turned(with_frame_size(device, (frame_px[1], frame_px[0]) if turns % 2 else frame_px), turns)
    if difference := hardware_difference(device, layout.screen_px):
        if guest.link or may_be_their_own(study, participant, name):
            raise UndescribedError(f"This is not the '{name}' that was described.")
        _log.warning("%s", other_hardware(participant, name, difference, layout.screen_px))
        raise GazekitError(
            f"'{name}' is described with {difference}. Choose \"This is another device\", or ask the researcher."
        )
    try:
        require_possible(device, name).intrinsics(frame_px)
    except GazekitError as error:  # its advice is for somebody at the host
        _log.warning("%s: %s", participant, error)
        raise GazekitError(
            f"This camera does not fit the description of '{name}'. Ask the researcher to check it."
        ) from error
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
