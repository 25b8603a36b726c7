"""An .npz of normalized patches, as `import` and `predict` read it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Image
from gazekit.recording.imported.sessions import ANGLES_FILE, NPY_ERRORS, PATCHES_FILE, ZIP_ERRORS
from gazekit.recording.importing.incoming import npy_bytes

MAX_ARRAYS_BYTES = 4_000_000_000
GAZE, HEAD = "gaze_pitch_yaw_rad", "head_pitch_yaw_rad"


@dataclass(frozen=True, eq=False)
class Patches:
    images: Image
    """(N, height, width) grey or (N, height, width, 3) BGR."""
    head_pitch_yaw_rad: Floats
    gaze_pitch_yaw_rad: Floats | None = None
    participants: list[str] | None = None


def read_patches(path: Path) -> Patches:
    """An .npz with `image` and the head's angles. Gaze and participant may be missing, as for prediction."""
    arrays = _load(path)
    images = _required(path, arrays, "image")
    if images.dtype != np.uint8 or not images.size or not (images.ndim == 3 or images.shape[3:] == (3,)):
        raise GazekitError(
            f"{path}: image is {images.dtype} of shape {images.shape}. Save it as uint8, (N, H, W) or (N, H, W, 3)."
        )
    participants = arrays.get("participant")
    if participants is not None:
        if participants.shape not in ((), (1,), (len(images),)):
            raise GazekitError(f"{path}: participant has shape {participants.shape}. Give one name for each image.")
        participants = np.broadcast_to(participants.astype(str), len(images))
    return Patches(
        images if images.ndim == 3 else np.ascontiguousarray(images[..., ::-1]),
        _angles_rad(path, arrays, HEAD),
        _angles_rad(path, arrays, GAZE) if GAZE in arrays else None,
        None if participants is None else participants.tolist(),
    )


def patches_files(images: Image, gaze_pitch_yaw_rad: Floats, head_pitch_yaw_rad: Floats) -> dict[str, Path | bytes]:
    """The files of a session of patches."""
    angles_rad = np.hstack([gaze_pitch_yaw_rad, head_pitch_yaw_rad]).astype(np.float64)
    return {PATCHES_FILE: npy_bytes(images), ANGLES_FILE: npy_bytes(angles_rad)}


def _load(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAYS_BYTES:
                raise GazekitError(f"{path} unpacks to more than {MAX_ARRAYS_BYTES // 10**9} GB, the limit. Split it.")
        with np.load(path) as arrays:
            return {key: np.asarray(arrays[key]) for key in ("image", GAZE, HEAD, "participant") if key in arrays}
    except (*ZIP_ERRORS, *NPY_ERRORS, MemoryError) as error:
        raise GazekitError(
            f"{path} can't be read as an .npz file ({error}). Save it with numpy.savez, with names as str, not objects."
        ) from error


def _required(path: Path, arrays: dict[str, NDArray[Any]], key: str) -> NDArray[Any]:
    if key not in arrays:
        raise GazekitError(f"{path} has no array {key}. docs/importing.md lists what it holds.")
    return arrays[key]


def _angles_rad(path: Path, arrays: dict[str, NDArray[Any]], key: str) -> Floats:
    angles, shape = _required(path, arrays, key), (len(arrays["image"]), 2)
    if angles.shape != shape or angles.dtype.kind not in "fiu":
        raise GazekitError(
            f"{path}: {key} is {angles.dtype} of shape {angles.shape}. Save it as numbers of shape {shape}."
        )
    if (rows := np.flatnonzero(~np.isfinite(angles).all(axis=1))).size:
        raise GazekitError(f"{path}: {key} is not a number in row {rows[0]}. Correct or remove that row.")
    if np.abs(angles).max() > np.pi:
        raise GazekitError(f"{path}: {key} reaches {np.abs(angles).max():.1f}, so it is not in radians. Convert it.")
    return angles.astype(np.float64)
