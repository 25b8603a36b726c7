"""Describes a device, or changes what is stated and keeps the rest."""

import logging
from dataclasses import dataclass
from pathlib import Path

import cv2

from gazekit.choices import Kind
from gazekit.collector.chessboard import board_pictures, fit_lens
from gazekit.collector.hardware import describe_monitor, kind_in_name
from gazekit.display.screens import Monitor, find_monitor
from gazekit.errors import GazekitError
from gazekit.progress import Progress, silent
from gazekit.protocols.scene import HANDHELD
from gazekit.recording.devices.descriptions import changed
from gazekit.recording.devices.device import Device, same_shape
from gazekit.recording.devices.files import read_calibration
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.study import Study
from gazekit.wording import joined

_log = logging.getLogger(__name__)
_NO_LENS: dict[str, object] = dict.fromkeys(("fx", "fy", "cx", "cy", "distortion", "fov_deg", "width_px", "height_px"))


@dataclass(frozen=True)
class Measurements:
    """None leaves a thing as it is described."""

    kind: Kind | None = None
    monitor: int | None = None
    """Takes the screen from this monitor of this computer, as a new device does by default."""
    screen_px: tuple[int, int] | None = None
    screen_mm: tuple[float, float] | None = None
    diagonal_in: float | None = None
    camera_mm: tuple[float, float] | None = None
    """From the screen's top-left corner as the viewer sees it, x right and y down."""
    tilt_deg: float | None = None
    mirrored: bool | None = None
    frame_px: tuple[int, int] | None = None
    """The size of the camera's frames. Another shape than before is another crop, so the lens is guessed again."""
    fov_deg: float | None = None
    calibration_file: Path | None = None
    chessboard: tuple[int, int] | None = None
    camera: str = "0"
    """Where the chessboard is seen: an index, a video or a folder of images."""


def calibrate(
    study: Study, name: str, measured: Measurements, participant: str | None = None, progress: Progress = silent
) -> Device:
    """Describes the study's device, or a participant's own. Recorded sessions keep the description that they had."""
    if sum(way is not None for way in (measured.fov_deg, measured.calibration_file, measured.chessboard)) > 1:
        raise GazekitError("Give the lens in one way: --fov, --intrinsics or --chessboard.")
    if measured.screen_mm and measured.diagonal_in:
        raise GazekitError("Give the screen's size in one way: --diagonal or --screen-mm.")
    device = _with_frames(_with_place(starting_point(study, name, measured, participant), measured), measured)
    device = require_possible(_with_lens(device, measured, progress), f"'{name}' is left as it was")
    study.describe_device(name, device, participant)
    if participant is None and (others := [p for p in study.users_of(name) if study.device_file(name, p).is_file()]):
        _log.warning("Not changed: the %s of %s. For that, add --participant.", name, joined(others, "and"))
    return device


def owner(study: Study, name: str, participant: str | None) -> str | None:
    """Whose description `calibrate` changes. None stands for the study's, which serves all without their own."""
    users = study.users_of(name)
    if participant is None:
        return users[0] if len(users) == 1 and study.device_file(name, users[0]).is_file() else None
    is_needed = study.device_file(name, participant).is_file() or set(users) - {participant}
    return participant if is_needed else None


def starting_point(study: Study, name: str, measured: Measurements, participant: str | None = None) -> Device:
    """The device with its kind and screen settled."""
    known = study.described(name, participant)
    kind = measured.kind or (known.kind if known else kind_in_name(name))
    device = known
    if device is None or measured.screen_px or measured.monitor is not None:
        if kind in HANDHELD and not measured.screen_px and measured.monitor is None:
            raise GazekitError(
                f"A {kind} describes itself in its browser. Run: gazekit serve --lan. Or give its screen here, with "
                "--screen-px or --monitor."
            )
        monitor = Monitor(0, (0, 0), measured.screen_px) if measured.screen_px else find_monitor(measured.monitor)
        device = describe_monitor(monitor, kind or monitor.likely_kind)
        if known:  # its camera is no longer recognised by name, since that may be what has changed
            screen = device.screen.model_dump(exclude_none=True) | ({"diagonal_in": None} if monitor.size_mm else {})
            if not same_shape(known.screen_px, device.screen_px):  # the measured sides were another screen's
                screen = dict.fromkeys(("width_mm", "height_mm")) | screen
            device = changed(known, screen, {"name": None})
    if measured.screen_mm or measured.diagonal_in:
        width_mm, height_mm = measured.screen_mm or (None, None)
        device = changed(device, {"width_mm": width_mm, "height_mm": height_mm, "diagonal_in": measured.diagonal_in})
    return device.model_copy(update={"kind": kind or device.kind})


def _with_place(device: Device, measured: Measurements) -> Device:
    keys: dict[str, object] = {"tilt_deg": measured.tilt_deg, "mirrored": measured.mirrored}
    keys = {key: value for key, value in keys.items() if value is not None}
    if measured.camera_mm:
        keys |= {"x_mm": measured.camera_mm[0], "y_mm": measured.camera_mm[1]}
        keys |= dict.fromkeys(("screen_rvec", "screen_tvec_mm", "place_guessed"))
    elif measured.tilt_deg is not None and device.camera.screen_rvec:
        raise GazekitError("The camera's pose is described exactly, tilt and all. To replace it, add --camera-mm.")
    return changed(device, camera=keys)


def _with_frames(device: Device, measured: Measurements) -> Device:
    if measured.frame_px is None:
        return device
    keys: dict[str, object] = {"width_px": measured.frame_px[0], "height_px": measured.frame_px[1]}
    if device.frame_px and not same_shape(device.frame_px, measured.frame_px):
        return changed(device, camera=_NO_LENS | keys)
    if device.frame_px and device.camera.fx:
        (fx, _, cx), (_, fy, cy), _ = device.intrinsics(measured.frame_px).matrix.tolist()
        keys |= {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    return changed(device, camera=keys)


def _with_lens(device: Device, measured: Measurements, progress: Progress) -> Device:
    camera, size_px = device.camera, device.frame_px
    keys: dict[str, object] = {"width_px": camera.width_px, "height_px": camera.height_px}
    if measured.fov_deg is not None:
        keys["fov_deg"] = measured.fov_deg
    elif measured.calibration_file:
        keys |= read_calibration(measured.calibration_file)
        if keys["width_px"] is None:
            _log.warning("%s gives no image size, so it is taken to fit the camera's.", measured.calibration_file)
    elif measured.chessboard:
        pictures = (cv2.flip(each, 1) if camera.mirrored else each for each in board_pictures(measured.camera, size_px))
        lens = fit_lens(pictures, measured.chessboard, progress)
        _log.info("The lens fits %d views of the board to %.2f px.", lens.views, lens.rms_px)
        keys = lens.keys
    else:
        return device
    return changed(device, camera=_NO_LENS | keys)
