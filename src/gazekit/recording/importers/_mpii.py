"""The calibration files that MPIIGaze and MPIIFaceGaze share."""

from pathlib import Path
from typing import Any

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.recording.devices.device import Device
from gazekit.recording.importing.stills import Folder
from gazekit.storage import validated


def read_laptop(participant_folder: Path) -> Device:
    calibration = Folder(participant_folder / "Calibration")
    lens, pose = calibration / "Camera.mat", calibration / "monitorPose.mat"
    size = next(calibration.path.glob("*creenSize.mat"), calibration / "screenSize.mat")
    fx, _, cx, _, fy, cy, *_ = _values(lens, 9, "cameraMatrix")
    screen = {
        f"{side}_{unit}": _values(size, 1, f"{side}_{their_unit}")[0]
        for side in ("width", "height")
        for unit, their_unit in (("px", "pixel"), ("mm", "mm"))
    }
    camera = {
        "fx": fx,
        "fy": fy,
        "cx": cx,
        "cy": cy,
        "distortion": _values(lens, 5, "distCoeffs"),
        "screen_rvec": _values(pose, 3, "rvecs", "rvects"),
        "screen_tvec_mm": _values(pose, 3, "tvecs"),
    }
    return validated(Device, {"kind": "laptop", "screen": screen, "camera": camera}, calibration.path)


def _values(file: Path, count: int, *spellings: str) -> list[float]:
    content = load_mat(file)
    values: Floats = np.ravel(next((content[key] for key in spellings if key in content), []))
    if len(values) != count:
        raise GazekitError(f"{file} has no {spellings[0]} of {count} numbers. Download the Calibration folder again.")
    return list(values.tolist())


def load_mat(file: Path) -> dict[str, Any]:
    import scipy.io  # slow to import, and of no use to the other formats

    try:
        return dict(scipy.io.loadmat(file, simplify_cells=True))
    except Exception as error:  # SciPy raises all manner of errors for a garbled file
        raise GazekitError(f"{file} is missing or is no MATLAB file. Download it again.") from error
