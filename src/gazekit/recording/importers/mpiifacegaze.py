"""The format `mpiifacegaze`, by Zhang et al."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from gazekit.errors import GazekitError
from gazekit.recording.imported.sessions import TARGETS_FILE
from gazekit.recording.importers._mpii import read_laptop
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

# Columns of MPIIFaceGaze's pXX.txt, after the image's name.
FACE_TARGET_PX, FACE_TARGET_MM = slice(0, 2), slice(23, 26)


def read_mpiifacegaze(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Incoming]:
    """One session for each day. Faces are found as in any other frame; the targets are the authors' own."""
    files = [file for file in find_below(path, "p*.txt") if file.stem == file.parent.name]
    if not files:
        raise GazekitError(f"{path} has no pXX/pXX.txt. Name MPIIFaceGaze's folder.")
    names = names_to_import("participant", participant, (file.stem for file in files))
    for file in (file for file in files if file.stem in names):
        laptop, rows = read_laptop(file.parent), read_numbers(file, range(1, 27))
        images = [PureWindowsPath(image) for image in np.loadtxt(file, str, usecols=0, ndmin=1, encoding="utf-8-sig")]
        for day in sorted({image.parent.name for image in images}):
            kept = sorted((row for row, image in enumerate(images) if image.parent.name == day), key=images.__getitem__)
            stored = stills_files(
                Folder(file.parent), [str(images[row]) for row in kept], rows[kept, FACE_TARGET_PX], file
            )
            stored[TARGETS_FILE] = npy_bytes(rows[kept, FACE_TARGET_MM])
            info = SessionInfo(content="stills", dataset="mpiifacegaze")
            yield Incoming(file, names[file.stem], device or "mpiifacegaze", day, info, stored, laptop)


IMPORTER = Importer(
    read_mpiifacegaze, "MPIIFaceGaze (Zhang, Sugano, Fritz and Bulling, CVPRW 2017), under CC BY-NC-SA 4.0"
)
