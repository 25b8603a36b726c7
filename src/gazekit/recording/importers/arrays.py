"""The format `arrays`: an .npz of patches that are normalized already."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gazekit.errors import GazekitError
from gazekit.recording.importing.incoming import Importer, Incoming, names_to_import
from gazekit.recording.importing.patches import GAZE, patches_files, read_patches
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study, choose


def read_arrays(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Incoming]:
    """One session for each participant, named after the file."""
    patches = read_patches(path)
    if patches.gaze_pitch_yaw_rad is None:
        raise GazekitError(f"{path} has no array {GAZE}. Add the labels; only gazekit predict does without them.")
    owners = np.array(
        patches.participants
        or [participant or choose("participant", None, study.participant_names())] * len(patches.images)
    )
    for found, name in names_to_import("participant", participant, owners.tolist()).items():
        rows = owners == found
        files = patches_files(patches.images[rows], patches.gaze_pitch_yaw_rad[rows], patches.head_pitch_yaw_rad[rows])
        yield Incoming(
            path, name, device or "arrays", path.stem, SessionInfo(content="arrays", dataset=path.stem), files
        )


IMPORTER = Importer(read_arrays)
