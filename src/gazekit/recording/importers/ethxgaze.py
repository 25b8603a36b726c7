"""The format `ethxgaze`, by Zhang et al.: an HDF5 file of normalized faces for each participant."""

import errno
import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.angles import vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.recording.imported.sessions import ANGLES_FILE, EYE_PLACES_FILE, FACES_FILE
from gazekit.recording.importing.copies import Files
from gazekit.recording.importing.incoming import Deferred, Importer, find_below, names_to_import, npy_bytes
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.video.images import encode_jpeg
from gazekit.wording import counted

FACE_MM = 140
"""The side of a patch: 448 px at 300 mm, or 224 px at 600 mm, with a focal length of 960 px."""
EYES_MM = np.array([[31.5, -21, 6], [-31.5, -21, 6]])
"""An average left eye and right eye, from the patch's middle, which lies halfway down to the nostrils."""
EYE_CORNERS = [[42, 45], [36, 39]]
"""Of the 68 landmarks, which not every release has."""
JPEG_QUALITY, MAX_PATCH_PX, MAX_FACES = 95, 1024, 200_000

logger = logging.getLogger(__name__)


def read_ethxgaze(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Deferred]:
    files = [path.resolve()] if path.is_file() else find_below(path, "[!.]*.h5") or find_below(path, "[!.]*.hdf5")
    if not files:
        raise GazekitError(f"{path} has no subjectNNNN.h5. Name the folder of ETH-XGaze's face patches.")
    names = names_to_import("participant", participant, (file.stem for file in files))
    files = [file for file in files if file.stem in names]
    if not (labelled := [file for file in files if _has_labels(file)]):
        raise GazekitError(
            f"{files[0]} has no face_gaze. ETH-XGaze keeps its test labels secret: name its train folder."
        )
    if len(labelled) < len(files):
        logger.warning(
            "Left out %s without face_gaze, as the test set's are.", counted(len(files) - len(labelled), "file")
        )
    for file in labelled:
        name = "faces" if sum(other.stem == file.stem for other in labelled) == 1 else file.parent.name
        yield Deferred(file, names[file.stem], device or "ethxgaze", name, [file], partial(_read, file))


def _has_labels(file: Path) -> bool:
    with _opened(file) as content:
        return "face_gaze" in content


def _read(file: Path, aside: Path) -> tuple[SessionInfo, Files, None]:
    """One patch is in memory at a time. They are stored as JPEG, in a tenth of the room."""
    with _opened(file) as content, zipfile.ZipFile(aside / FACES_FILE, "w") as faces:
        patches = _array(file, content, "face_patch")
        side_px = patches.shape[1] if patches.ndim == 4 else 0
        if patches.dtype != np.uint8 or patches.shape[1:] != (side_px, side_px, 3) or not 0 < side_px <= MAX_PATCH_PX:
            raise GazekitError(
                f"{file}: face_patch is {patches.dtype} of shape {patches.shape}, not (N, S, S, 3) uint8."
            )
        if len(patches) > MAX_FACES:
            raise GazekitError(f"{file} has {len(patches):,} faces, and the limit is {MAX_FACES:,}. Split it.")
        gaze_rad, head_rad = (_angles_rad(file, content, key, len(patches)) for key in ("face_gaze", "face_head_pose"))
        count = len(patches)
        while count and not gaze_rad[count - 1].any() and not patches[count - 1].any():
            count -= 1  # the authors' script makes room for more rows than it fills
        if not count:
            raise GazekitError(f"{file} has no faces. Download it again.")
        for row in range(count):
            faces.writestr(zipfile.ZipInfo(f"{row}.jpg"), encode_jpeg(patches[row], JPEG_QUALITY))
        places_mm = _usual_eye_places_mm(head_rad[:count])
        if getattr(content.get("facial_landmarks"), "shape", None) == (len(patches), 68, 2):
            found_mm = (content["facial_landmarks"][:count][:, EYE_CORNERS].mean(axis=2) / side_px - 0.5) * FACE_MM
            places_mm = np.where((np.abs(found_mm) < FACE_MM / 2).all(axis=(1, 2), keepdims=True), found_mm, places_mm)
    files: Files = {
        ANGLES_FILE: npy_bytes(np.hstack([gaze_rad, head_rad])[:count]),
        EYE_PLACES_FILE: npy_bytes(places_mm),
    }
    return SessionInfo(content="faces", dataset="ethxgaze", face_mm=FACE_MM), files, None


def _usual_eye_places_mm(head_rad: Floats) -> Floats:
    """In a normalized image, the head's x axis is level."""
    backwards = -vector_from_pitch_yaw(head_rad)
    across = np.column_stack([np.cos(head_rad[:, 1]), np.zeros(len(head_rad)), -np.sin(head_rad[:, 1])])
    return np.asarray(EYES_MM @ np.stack([across, np.cross(backwards, across), backwards], axis=1))[..., :2]


def _angles_rad(file: Path, content: Any, key: str, count: int) -> Floats:
    if (stored := _array(file, content, key)).shape != (count, 2):
        raise GazekitError(f"{file}: {key} has shape {stored.shape}, for {count} faces. Download it again.")
    angles_rad: Floats = np.asarray(stored[:], np.float64)
    if (odd := np.flatnonzero(~(np.abs(angles_rad) <= np.pi).all(axis=1))).size:
        raise GazekitError(f"{file}, row {odd[0]}: {key} is {angles_rad[odd[0]]}, not two radians. Download it again.")
    return angles_rad


def _array(file: Path, content: Any, key: str) -> Any:
    if not hasattr(content.get(key), "shape"):
        raise GazekitError(f"{file} has no {key}. Name the face patches of ETH-XGaze, or download it again.")
    return content[key]


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(file, "r", locking=False) as content:
            yield content
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise GazekitError(f"{file} can't be read as HDF5 ({error}). Download it again.") from error


IMPORTER = Importer(read_ethxgaze, "ETH-XGaze (Zhang et al., ECCV 2020), under its authors' terms")
