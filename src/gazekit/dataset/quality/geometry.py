"""Holds a session's screen and camera against what its faces imply."""

import numpy as np

from gazekit.dataset.build.session_job import MeasuredSession
from gazekit.dataset.quality.rough_gaze import RoughYaw
from gazekit.geometry.arrays import Ints
from gazekit.recording.devices.device import PRESETS
from gazekit.recording.importing.units import other_unit_than_pixels

DISTANCE_SLACK = 2.5
"""A face can be this many times nearer or farther than is usual for the kind of device."""
MAX_EYE_TURN_RAD, TURNED_SHARE = np.radians([55, 40]), 0.12
"""In pitch and yaw. People turn their head long before their eyes go this far, so only a few labels can."""
SLOPE_RANGE, MIN_SAMPLES_FOR_SLOPE = (0.2, 1.7), 12
"""Of the network's estimate on the label. It is near 0.9 on clear pictures, and falls to 0.3 behind glasses."""


def contradiction(measured: MeasuredSession, events: Ints, rows: Ints, rough: RoughYaw | None) -> str | None:
    """What can't be true of these samples, each an event with a row of the measurements."""
    if measured.given_angles_rad is not None:
        return None
    device, records = measured.job.device, measured.records[rows]
    screen, origins_mm = device.screen_geometry(), records["origin_camera_mm"]
    distance_mm = np.median(np.linalg.norm(origins_mm, axis=1))
    nearest_mm, farthest_mm = PRESETS[device.kind].distance_range_mm
    size = "a screen of {:.0f}×{:.0f} mm".format(*screen.size_mm)
    if unit := other_unit_than_pixels(np.array([measured.job.events[n].target_px for n in events]), device.screen):
        return f"its x_px and y_px look like {unit}. Convert them to pixels."
    if np.median((origins_mm - screen.corner_camera_mm) @ screen.camera_from_screen[:, 2]) >= 0:
        return "the face would be behind the screen. Check the camera's place."
    if not nearest_mm / DISTANCE_SLACK < distance_mm < farthest_mm * DISTANCE_SLACK:
        return f"the face would be {distance_mm / 10:.0f} cm from this {device.kind}. Check its kind and its lens."
    turns_rad = np.abs(measured.labels_rad(events, rows) - records["head_pitch_yaw_rad"])
    if (turns_rad > MAX_EYE_TURN_RAD).any(axis=1).sum() > max(1, TURNED_SHARE * len(rows)):
        return (
            f"the eyes would turn by up to {np.degrees(turns_rad.max()):.0f}° to see {size} from "
            f"{distance_mm / 10:.0f} cm. Check the screen's size, the camera's place and its lens."
        )
    if rough is None or len(rows) < MIN_SAMPLES_FOR_SLOPE:
        return None
    slope, error = np.abs(rough.slope())
    if slope - 3 * error > SLOPE_RANGE[1] or 5 * error < slope < SLOPE_RANGE[0] - 3 * error:
        return (
            f"the eyes move {slope:.2g} times as far as the labels on {size} call for. Check the screen's size and "
            "pixels, and that the labels are in those pixels."
        )
    return None
