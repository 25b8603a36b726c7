"""Reads and writes `device.toml`, and the OpenCV calibration files that it may name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import tomli_w

from gazekit.errors import GazekitError
from gazekit.recording.devices.device import Device
from gazekit.storage import validated, write_whole
from gazekit.toml_file import read_toml

MAX_CALIBRATION_BYTES = 10_000_000
_MAX_VALUES = 100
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
    if not path.is_file():
        raise GazekitError(f"{path} is missing. Check the name of the calibration file.")
    if path.stat().st_size > MAX_CALIBRATION_BYTES:
        raise GazekitError(f"{path} is past the limit for a calibration file, {MAX_CALIBRATION_BYTES // 10**6} MB.")
    try:
        file = cv2.FileStorage(path.read_text("utf-8-sig"), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        matrix, distortion = _matrix(file, _MATRIX_KEYS), _matrix(file, _DISTORTION_KEYS)
        sizes = {f"{side}_px": file.getNode(f"image_{side}") for side in ("width", "height")}
        size_px = {key: _number(node) for key, node in sizes.items() if not node.empty()}
    except (ValueError, SystemError, cv2.error) as error:
        raise GazekitError(f"{path} is no OpenCV calibration file. Check its content.") from error
    if len(matrix) != 9:
        raise GazekitError(f"{path} has no 3×3 camera matrix. Store it as {' or '.join(_MATRIX_KEYS)}.")
    if not distortion:
        raise GazekitError(f"{path} has no lens distortion. Store it as {' or '.join(_DISTORTION_KEYS)}, or zeros.")
    fx, _, cx, _, fy, cy, *_ = matrix
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": distortion, **size_px}


def _matrix(file: cv2.FileStorage, keys: Sequence[str]) -> tuple[float, ...]:
    """The values under the first key that is there. OpenCV's own `mat` crashes on a wrong `rows`, `cols` or `dt`."""
    for node in (file.getNode(key) for key in keys):
        if not node.empty():
            values = node.getNode("data")
            return tuple(_number(values.at(index)) for index in range(min(values.size(), _MAX_VALUES)))
    return ()


def _number(node: cv2.FileNode) -> float:
    if not (node.isInt() or node.isReal()):
        raise ValueError("It is not a number.")
    return node.real()
