"""Describes a device, or changes what is stated and keeps the rest."""

import logging
from dataclasses import dataclass
from pathlib import Path

import cv2

from gazekit.choices import Kind
from gazekit.collector.chessboard import board_pictures, fit_lens
from gazekit.collector.hardware import changed, describe_monitor, kind_in_name
from gazekit.collector.screens import Monitor, find_monitor
from gazekit.errors import GazekitError
from gazekit.progress import Progress, silent
from gazekit.protocols.scene import HANDHELD
from gazekit.recording.device import Device
from gazekit.recording.device_file import read_calibration
from gazekit.recording.study import Study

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
    fov_deg: float | None = None
    calibration_file: Path | None = None
    chessboard: tuple[int, int] | None = None
    camera: str = "0"
    """Where the chessboard is seen: an index, a video or a folder of images."""


def calibrate(study: Study, name: str, measured: Measurements, progress: Progress = silent) -> Device:
    """Sessions that are recorded already keep the description that they had."""
    if sum(way is not None for way in (measured.fov_deg, measured.calibration_file, measured.chessboard)) > 1:
        raise GazekitError("Give the lens in one way: --fov, --intrinsics or --chessboard.")
    if measured.screen_mm and measured.diagonal_in:
        raise GazekitError("Give the screen's size in one way: --diagonal or --screen-mm.")
    device = _with_lens(_with_place(starting_point(study, name, measured), measured), measured, progress)
    study.describe_device(name, device)
    return device


def starting_point(study: Study, name: str, measured: Measurements) -> Device:
    """The device with its kind and screen settled."""
    known = study.device(name) if study.device_file(name).exists() else None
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
        keys |= dict.fromkeys(("screen_rvec", "screen_tvec_mm"))
    elif measured.tilt_deg is not None and device.camera.screen_rvec:
        raise GazekitError("The camera's pose is described exactly, tilt and all. To replace it, add --camera-mm.")
    return changed(device, camera=keys)


def _with_lens(device: Device, measured: Measurements, progress: Progress) -> Device:
    camera = device.camera
    size_px = (camera.width_px, camera.height_px) if camera.width_px and camera.height_px else None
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
