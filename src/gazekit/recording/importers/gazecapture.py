"""The format `gazecapture`, by Krafka et al.: for each recording, frames/ and JSON files of parallel arrays."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gazekit.choices import Kind
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.recording.devices.device import MM_PER_INCH, PRESETS, Device
from gazekit.recording.imported.sessions import TARGETS_FILE
from gazekit.recording.importing.copies import Files
from gazekit.recording.importing.incoming import Deferred, Importer, find_below, names_to_import, npy_bytes
from gazekit.recording.importing.stills import Folder, stills_files
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.storage import validated

ORIENTATIONS = {1: "portrait", 2: "upside-down", 3: "landscape-right", 4: "landscape-left"}
"""A landscape is named by the side of the home button."""
_FILES = ("info.json", "frames.json", "screen.json", "dotInfo.json", "frames")

Layout = tuple[float, float, float]
"""A screen's orientation, width and height."""


def read_gazecapture(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Deferred]:
    """Each recording is a participant, with a session for each way in which they held the device."""
    folders = [file.parent for file in find_below(path, "frames.json") or find_below(path, "dotInfo.json")]
    if not folders:
        raise GazekitError(f"{path} has no NNNNN/frames.json. Unpack each recording, and name GazeCapture's folder.")
    people = names_to_import("participant", participant, (folder.name for folder in folders))
    models = {folder: _info(folder, "DeviceName") for folder in folders if folder.name in people}
    devices = names_to_import("device", device, models.values())
    for folder in (folder for folder, model in models.items() if model in devices):
        layouts: list[Layout] = [*map(tuple, np.unique(_layouts(folder), axis=0).tolist())]
        for layout in layouts:
            name = ORIENTATIONS[int(layout[0])]
            if sum(other[0] == layout[0] for other in layouts) > 1:
                name += "-{:g}x{:g}".format(*layout[1:])
            sources, read = [folder / file for file in _FILES], partial(_read, folder, layout)
            yield Deferred(folder, people[folder.name], devices[models[folder]], name, sources, read)


def _read(folder: Path, layout: Layout, aside: Path) -> tuple[SessionInfo, Files, Device]:
    layouts, names = _layouts(folder), _json(folder / "frames.json", list)
    dots = _columns(folder / "dotInfo.json", "XPts", "YPts", "XCam", "YCam")
    if not len(names) == len(layouts) == len(dots):
        raise GazekitError(
            f"{folder} has {len(names)} rows in frames.json, {len(layouts)} in screen.json and {len(dots)} in "
            "dotInfo.json. Unpack it again."
        )
    # From the camera, as the viewer sees the screen: x to the right and y down.
    targets_px, from_camera_mm, own = dots[:, :2], dots[:, 2:] * [10, -10], (layouts == layout).all(axis=1)
    kind: Kind = "tablet" if "ipad" in _info(folder, "DeviceName").lower() else "phone"
    usual_mm_per_px = PRESETS[kind].diagonal_in * MM_PER_INCH / math.hypot(*layout[1:])
    mm_per_px = _mm_per_px(targets_px, from_camera_mm, layouts)
    x_mm, y_mm = (
        np.median(targets_px[own] * (mm_per_px or usual_mm_per_px) - from_camera_mm[own], axis=0).round(2).tolist()
    )
    screen = {"width_px": round(layout[1]), "height_px": round(layout[2])}
    size = (
        {"width_mm": round(layout[1] * mm_per_px, 2), "height_mm": round(layout[2] * mm_per_px, 2)} if mm_per_px else {}
    )
    device = validated(Device, {"kind": kind, "screen": screen | size, "camera": {"x_mm": x_mm, "y_mm": y_mm}}, folder)
    images = [f"frames/{names[row]}" for row in np.flatnonzero(own)]
    files = stills_files(Folder(folder), images, targets_px[own], folder / "frames.json")
    files[TARGETS_FILE] = npy_bytes(np.pad(from_camera_mm[own] * [-1, 1], ((0, 0), (0, 1))))
    return SessionInfo(content="stills", dataset="gazecapture", split=_info(folder, "Dataset")), files, device


def _mm_per_px(targets_px: Floats, from_camera_mm: Floats, layouts: Floats) -> float | None:
    """From how the dots move within each layout. None where they never do."""
    firsts = np.unique(layouts, axis=0, return_index=True, return_inverse=True)
    steps_px, steps_mm = (points - points[firsts[1][firsts[2].ravel()]] for points in (targets_px, from_camera_mm))
    return float(np.linalg.norm(steps_mm) / np.linalg.norm(steps_px)) if steps_px.any() else None


def _layouts(folder: Path) -> Floats:
    if not len(layouts := _columns(folder / "screen.json", "Orientation", "W", "H")):
        raise GazekitError(f"{folder / 'screen.json'} lists no frames. Unpack it again, or remove the recording.")
    if (odd := np.flatnonzero(~np.isin(layouts[:, 0], list(ORIENTATIONS)) | (layouts[:, 1:] < 1).any(axis=1))).size:
        raise GazekitError(f"{folder / 'screen.json'}, row {odd[0]}: that is no orientation and size. Unpack it again.")
    return layouts


def _columns(file: Path, *keys: str) -> Floats:
    content = _json(file, dict)
    for key in keys:
        if not isinstance(content.get(key), list) or len(content[key]) != len(content[keys[0]]):
            raise GazekitError(f"{file} has no array {key} with a value for each frame. Unpack it again.")
        for row, value in enumerate(content[key]):
            if not isinstance(value, int | float) or not abs(value) < 1e6:
                raise GazekitError(f"{file}, row {row}: {key} is {str(value)[:40]}, not a number. Unpack it again.")
    return np.array([content[key] for key in keys], float).T


def _info(folder: Path, key: str) -> str:
    if not isinstance(value := _json(folder / "info.json", dict).get(key), str) or not value.isprintable():
        raise GazekitError(f"{folder / 'info.json'} has no {key}. Unpack it again.")
    return value


def _json(file: Path, kind: type) -> Any:
    try:
        if not isinstance(content := json.loads(file.read_bytes()), kind):
            raise ValueError(f"it holds no {kind.__name__}")
    except (OSError, ValueError, RecursionError) as error:
        raise GazekitError(f"{file} is missing or is not as published ({error}). Unpack it again.") from error
    return content


IMPORTER = Importer(read_gazecapture, "GazeCapture (Krafka et al., CVPR 2016), under its authors' terms")
