"""Holds the hardware at hand against a device's description: describes a new one, and notices a swap or a turn."""

import math
import sys
from typing import get_args

import cv2
import numpy as np

from gazekit.choices import Kind
from gazekit.display.screens import Monitor
from gazekit.errors import GazekitError
from gazekit.recording.devices.descriptions import changed
from gazekit.recording.devices.device import Device
from gazekit.recording.study import Study
from gazekit.storage import validated

_RETINA_SCALE = 2
_PIXEL_TOLERANCE = 0.01
"""Browsers give sizes in rounded, scaled pixels."""


def kind_in_name(device_name: str) -> Kind | None:
    kinds: tuple[Kind, ...] = get_args(Kind)
    return next((kind for kind in kinds if kind in device_name.casefold()), None)


def describe_monitor(monitor: Monitor, kind: Kind, diagonal_in: float | None = None) -> Device:
    """The user's diagonal goes before the system's word."""
    screen: dict[str, float | None] = {"width_px": monitor.size_px[0], "height_px": monitor.size_px[1]}
    if diagonal_in is not None or not monitor.size_mm:
        screen["diagonal_in"] = diagonal_in
    else:
        screen["width_mm"], screen["height_mm"] = monitor.size_mm
    return validated(Device, {"kind": kind, "screen": screen}, "The screen")


def has_screen(device: Device, size_px: tuple[int, int]) -> bool:
    return all(math.isclose(a, b, rel_tol=_PIXEL_TOLERANCE) for a, b in zip(device.screen_px, size_px, strict=True))


def in_scaled_pixels(device: Device, size_px: tuple[int, int], scale: float) -> Device:
    """With these pixels, if they are the described ones times `scale`. One screen may be counted in points too."""
    if not has_screen(device, (round(size_px[0] / scale), round(size_px[1] / scale))):
        return device
    return changed(device, {"width_px": size_px[0], "height_px": size_px[1]})


def as_the_system_counts(device: Device, monitor: Monitor) -> Device:
    """A browser may have described a Retina screen in pixels, where macOS counts points."""
    return in_scaled_pixels(device, monitor.size_px, 1 / _RETINA_SCALE) if sys.platform == "darwin" else device


def hardware_difference(device: Device, size_px: tuple[int, int], camera_name: str | None = None) -> str | None:
    """How the description differs from the screen and camera at hand."""
    if not has_screen(device, size_px):
        return "a screen of {}×{} px, but this one has {}×{}".format(*device.screen_px, *size_px)
    if device.camera.name and camera_name and device.camera.name != camera_name:
        return f"the camera '{device.camera.name}', but this one is '{camera_name}'"
    return None


def may_be_their_own(study: Study, participant: str, name: str) -> bool:
    """Whether the name has so far stood only for other participants' hardware."""
    users = study.users_of(name)
    return bool(users) and participant not in users


def other_hardware(participant: str, name: str, difference: str, size_px: tuple[int, int]) -> GazekitError:
    return GazekitError(
        f"'{name}' is described with {difference}. Give other hardware another name, or, if the device itself has "
        f"changed, run: gazekit calibrate --participant {participant} --device {name} "
        f"--screen-px {size_px[0]}x{size_px[1]}"
    )


def turned(device: Device, quarter_turns: int) -> Device:
    """The description of a handheld device that is turned anticlockwise, whose screen and frames stay upright."""
    for _ in range(quarter_turns % 4):
        device = _turned_once(device)
    return device


def _turned_once(device: Device) -> Device:
    screen, camera, geometry = device.screen, device.camera, device.screen_geometry()
    # The top-right corner becomes the top left. The camera faces the viewer, so its picture turns the other way.
    old_from_new_screen = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    new_from_old_camera = old_from_new_screen
    corner_camera_mm = geometry.to_camera_mm(np.array([screen.width_px, 0.0]))
    rotation = new_from_old_camera @ geometry.camera_from_screen @ old_from_new_screen
    lens: dict[str, object] = {"width_px": camera.height_px, "height_px": camera.width_px}
    if (camera.fx or camera.fov_deg) and camera.width_px and camera.height_px:
        (fx, _, cx), (_, fy, cy), _ = device.intrinsics((camera.width_px, camera.height_px)).matrix.tolist()
        lens |= {"fx": fy, "fy": fx, "cx": camera.height_px - 1 - cy, "cy": cx, "fov_deg": None}
        if camera.distortion:
            k1, k2, p1, p2, *rest = camera.distortion
            lens["distortion"] = (k1, k2, p2, -p1, *rest[:4])
    place = {
        "screen_rvec": tuple(cv2.Rodrigues(rotation)[0].ravel().tolist()),
        "screen_tvec_mm": tuple((new_from_old_camera @ corner_camera_mm).tolist()),
        "place_guessed": "camera place" in device.guessed or None,
    }
    sizes: dict[str, object] = {"width_px": screen.height_px, "height_px": screen.width_px}
    sizes |= {"width_mm": screen.height_mm, "height_mm": screen.width_mm}
    return changed(device, sizes, lens | place | dict.fromkeys(("x_mm", "y_mm", "tilt_deg")))
