"""The format `mpiigaze`, by Zhang et al.: original frames, or normalized patches."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gazekit.errors import GazekitError
from gazekit.recording.imported.sessions import EYES_FILE, TARGETS_FILE
from gazekit.recording.importers._mpii import load_mat, read_laptop
from gazekit.recording.importing.eye_pairs import Eye, eye_pair_files, unscaled
from gazekit.recording.importing.incoming import (
    Importer,
    Incoming,
    find_below,
    names_to_import,
    npy_bytes,
    read_numbers,
)
from gazekit.recording.importing.stills import Folder, stills_files
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study

# Columns of MPIIGaze's annotation.txt.
ANNOTATION_COLUMNS = 41
LANDMARKS_PX, TARGET_PX, TARGET_MM, HEAD_RVEC = slice(0, 24), slice(24, 26), slice(26, 29), slice(29, 32)
EYE_CENTRE_MM = {"right": slice(35, 38), "left": slice(38, 41)}

logger = logging.getLogger(__name__)


def read_mpiigaze(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Incoming]:
    """One session for each day. The original frames are preferred where `path` holds both forms."""
    if annotations := find_below(path, "day*/annotation.txt"):
        names = names_to_import("participant", participant, (file.parts[-3] for file in annotations))
        for file in annotations:
            if file.parts[-3] in names:
                yield _original_day(file, names[file.parts[-3]], device or "mpiigaze")
    elif days := find_below(path, "day*.mat"):
        names = names_to_import("participant", participant, (file.parent.name for file in days))
        scaled = False
        for file in days:
            if file.parent.name in names:
                yield (day := _normalized_day(file, names[file.parent.name], device or "mpiigaze-normalized"))
                scaled |= day.info.scaled_labels
        if scaled:
            logger.warning(
                "These labels keep the older convention (S R g), whose angles are smaller for eyes nearer than 600 mm. "
                "To convert them, keep Data/Original with its annotation.txt files beside Data/Normalized."
            )
    else:
        raise GazekitError(f"{path} has neither pXX/dayYY/annotation.txt nor pXX/dayYY.mat. Name MPIIGaze's folder.")


def _original_day(file: Path, participant: str, device: str) -> Incoming:
    """The frames are black but for the eyes, so the annotated landmarks and pose stand in for finding a face."""
    rows, day = read_numbers(file, range(ANNOTATION_COLUMNS)), file.parent
    images = [f"{line:04d}.jpg" for line in range(1, len(rows) + 1)]
    files = stills_files(Folder(day), images, rows[:, TARGET_PX], file)
    origin_mm = (rows[:, EYE_CENTRE_MM["right"]] + rows[:, EYE_CENTRE_MM["left"]]) / 2
    files[EYES_FILE] = npy_bytes(np.hstack([rows[:, LANDMARKS_PX], rows[:, HEAD_RVEC], origin_mm]))
    files[TARGETS_FILE] = npy_bytes(rows[:, TARGET_MM])
    info = SessionInfo(content="stills", dataset="mpiigaze")
    return Incoming(day, participant, device, day.name, info, files, read_laptop(day.parent))


def _normalized_day(file: Path, participant: str, device: str) -> Incoming:
    content = load_mat(file)
    try:
        eyes = {side: _normalized_eye(content["data"][side]) for side in ("left", "right")}
        if len({len(part) for eye in eyes.values() for part in eye}) > 1:
            raise ValueError
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise GazekitError(
            f"{file} lacks data.left and data.right, each with as many of image, gaze and pose. Download it again."
        ) from error
    # Only the original annotation has each eye's real distance, which undoing the scaling takes.
    annotation = file.parents[2] / "Original" / file.parent.name / file.stem / "annotation.txt"
    rows = read_numbers(annotation, range(ANNOTATION_COLUMNS)) if annotation.is_file() else np.empty(0)
    if convertible := len(rows) == len(eyes["left"].gaze):
        for side, eye in eyes.items():
            eyes[side] = eye._replace(gaze=unscaled(eye.gaze, np.linalg.norm(rows[:, EYE_CENTRE_MM[side]], axis=1)))
    info = SessionInfo(content="arrays", dataset="mpiigaze", scaled_labels=not convertible)
    return Incoming(file, participant, device, file.stem, info, eye_pair_files([(eyes["left"], eyes["right"])]))


def _normalized_eye(side: dict[str, Any]) -> Eye:
    """A day with one sample has lost its first axis."""
    images = np.asarray(side["image"], np.uint8)
    gaze, pose = (np.asarray_chkfinite(side[key], np.float64).reshape(-1, 3) for key in ("gaze", "pose"))
    return Eye(images.reshape(-1, *images.shape[-2:]), gaze, pose)


IMPORTER = Importer(read_mpiigaze, "MPIIGaze (Zhang, Sugano, Fritz and Bulling, CVPR 2015), under CC BY-NC-SA 4.0")
