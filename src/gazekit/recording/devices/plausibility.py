"""Refuses a description that no device of its kind can have. Its labels would be wrong, however well it is typed."""

import math

import numpy as np

from gazekit.errors import GazekitError
from gazekit.recording.devices.device import MM_PER_INCH, PRESETS, Device

MAX_PIXEL_ASPECT = 1.4
"""A 4:3 picture that is stretched over a 16:9 screen has 1.33."""
DIAGONAL_TOLERANCE = 0.15
MAX_CAMERA_GAP = {"phone": 0.5, "tablet": 0.5, "laptop": 0.75, "desktop": 1.0, "tv": 1.0}
"""From the picture's edge within the screen's plane, in diagonals."""


def require_possible(device: Device, where: object) -> Device:
    """`where` names the description for the message."""
    if fault := impossibility(device):
        raise GazekitError(f"{where}: {fault}")
    return device


def impossibility(device: Device) -> str | None:
    """What can't be true of the description, and what to do about it."""
    return _of_screen(device) or _of_camera_place(device) or _of_lens(device)


def _of_screen(device: Device) -> str | None:
    (width_mm, height_mm), (width_px, height_px) = device.screen_size_mm, device.screen_px
    diagonal_in, stated_in = math.hypot(width_mm, height_mm) / MM_PER_INCH, device.screen.diagonal_in
    smallest_in, largest_in = PRESETS[device.kind].diagonal_range_in
    size = f"{width_mm:.0f}×{height_mm:.0f} mm"
    if not smallest_in <= round(diagonal_in, 2) <= largest_in:
        return (
            f"a screen of {size} has {diagonal_in:.1f} inches, and a {device.kind}'s has {smallest_in:g} to "
            f"{largest_in:g}. Give the picture's size in mm or its diagonal in inches, or another kind."
        )
    if not 1 / MAX_PIXEL_ASPECT < (width_mm / width_px) / (height_mm / height_px) < MAX_PIXEL_ASPECT:
        return f"a screen of {size} can't show {width_px}×{height_px} px. Check that no width and height are swapped."
    if stated_in and not math.isclose(stated_in, diagonal_in, rel_tol=DIAGONAL_TOLERANCE):
        return f"a screen of {size} has {diagonal_in:.1f} inches, not {stated_in:g}. Give only the size that is right."
    return None


def _of_camera_place(device: Device) -> str | None:
    screen = device.screen_geometry()
    x_mm, y_mm, _ = place_mm = -screen.corner_camera_mm @ screen.camera_from_screen
    gap_mm = np.linalg.norm(place_mm[:2] - place_mm[:2].clip(0, screen.size_mm))
    if not gap_mm <= MAX_CAMERA_GAP[device.kind] * math.hypot(*screen.size_mm):
        return (
            f"a camera at {x_mm:.0f},{y_mm:.0f} mm is {gap_mm:.0f} mm away from this {device.kind}'s screen. Give its "
            "place in mm, not pixels, from the picture's top-left corner."
        )
    if screen.camera_from_screen[2, 2] >= 0:
        return "the camera faces away from whoever looks at the screen. Check screen_rvec, which is in radians."
    return None


def _of_lens(device: Device) -> str | None:
    """Without a frame size, a lens in pixels can only be held against the frames."""
    try:
        if device.frame_px or device.camera.fx is None:
            device.intrinsics(device.frame_px or (640, 480))
    except GazekitError as error:
        return str(error)[0].lower() + str(error)[1:]
    return None
