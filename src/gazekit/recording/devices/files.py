"""Reads and writes `device.toml`, and the OpenCV calibration files that it may name."""

from pathlib import Path
from typing import Any

import cv2
import tomli_w

from gazekit.errors import GazekitError
from gazekit.recording.devices.device import Device
from gazekit.storage import validated, write_whole
from gazekit.toml_file import read_toml

MAX_CALIBRATION_BYTES = 10_000_000
_MATRIX_KEYS = ("camera_matrix", "cameraMatrix")
_DISTORTION_KEYS = ("distortion_coefficients", "distCoeffs", "cam_distortion")


def read_device(path: Path) -> Device:
    """A calibration file is read in, so the result stands on its own."""
    content = read_toml(path)
    camera = content.get("camera")
    if isinstance(camera, dict) and "calibration" in camera:
        calibration = path.parent / str(camera.pop("calibration")).replace("\\", "/")
        content["camera"] = camera | read_calibration(calibration)
    return validated(Device, content, path)


def write_device(path: Path, device: Device) -> None:
    write_whole(path, device_toml(device))


def device_toml(device: Device) -> bytes:
    remark = f"# Guessed from the kind: {', '.join(device.guessed)}.\n" if device.guessed else ""
    return (remark + tomli_w.dumps(device.model_dump(exclude_none=True))).encode()


def read_calibration(path: Path) -> dict[str, Any]:
    """The keys of `[camera]` that an OpenCV XML, YAML or JSON file gives."""
    if path.is_file() and path.stat().st_size > MAX_CALIBRATION_BYTES:
        raise GazekitError(f"{path} is past the limit for a calibration file, {MAX_CALIBRATION_BYTES // 10**6} MB.")
    try:
        file = cv2.FileStorage(path.read_text("utf-8-sig"), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        matrix, distortion = (
            next((file.getNode(key).mat() for key in keys if not file.getNode(key).empty()), None)
            for keys in (_MATRIX_KEYS, _DISTORTION_KEYS)
        )
    except (OSError, ValueError, SystemError, cv2.error) as error:
        raise GazekitError(
            f"{path} is missing or is no OpenCV calibration file. Check its name and content."
        ) from error
    if matrix is None or matrix.shape != (3, 3):
        raise GazekitError(f"{path} has no 3×3 camera matrix. Store it as {' or '.join(_MATRIX_KEYS)}.")
    if distortion is None:
        raise GazekitError(f"{path} has no lens distortion. Store it as {' or '.join(_DISTORTION_KEYS)}, or zeros.")
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    sizes = {f"{side}_px": file.getNode(f"image_{side}") for side in ("width", "height")}
    size_px = {key: int(node.real()) for key, node in sizes.items() if not node.empty()}
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": tuple(distortion.ravel().tolist()), **size_px}
