"""The format `utmultiview`, by Sugano et al.: sNN/{test,synth}/NNN_{left,right}.{zip,csv}."""

import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import PIL.Image

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.ordering import natural_key
from gazekit.recording.imported.sessions import ZIP_ERRORS
from gazekit.recording.importing.eye_pairs import Eye, eye_pair_files
from gazekit.recording.importing.incoming import Importer, Incoming, find_below, names_to_import, read_numbers
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.video.images import IMAGE_SUFFIXES

MAX_PATCH_PIXELS = 512 * 512


def read_utmultiview(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Incoming]:
    """Two sessions for each participant: `synth`, the synthesized views, and `test`, the cameras' own."""
    lefts = [file for file in find_below(path, "*_left.csv") if file.parent.name in ("synth", "test")]
    if not lefts:
        raise GazekitError(f"{path} has no sNN/test/NNN_left.csv or sNN/synth. Name UT Multiview's folder.")
    names = names_to_import("participant", participant, (file.parts[-3] for file in lefts))
    for folder in dict.fromkeys(file.parent for file in lefts if file.parts[-3] in names):
        pairs = [_read_pair(left) for left in lefts if left.parent == folder]
        if len({eye.images.shape[1:] for pair in pairs for eye in pair}) > 1:
            raise GazekitError(f"The images in {folder} differ in size. Download it again.")
        # Synthesized views stand at the normalized distance, where the older label convention equals ours.
        info = SessionInfo(content="arrays", dataset="utmultiview", scaled_labels=folder.name == "test")
        yield Incoming(
            folder, names[folder.parent.name], device or "utmultiview", folder.name, info, eye_pair_files(pairs)
        )


def _read_pair(left_table: Path) -> tuple[Eye, Eye]:
    left, right = _read_eye(left_table), _read_eye(left_table.with_name(left_table.name.replace("_left", "_right")))
    if len(left.gaze) != len(right.gaze):
        raise GazekitError(f"{left_table} and its right eye's file differ in length. Download them again.")
    return left, right


def _read_eye(table: Path) -> Eye:
    rows, images = read_numbers(table, range(6), delimiter=","), _read_images(table.with_suffix(".zip"))
    if len(rows) != len(images):
        raise GazekitError(f"{table} has {len(rows)} rows for {len(images)} images. Download both files again.")
    return Eye(images, rows[:, :3], rows[:, 3:])


def _read_images(path: Path) -> Image:
    images = []
    try:
        with zipfile.ZipFile(path) as archive:
            members = [PurePosixPath(name) for name in sorted(archive.namelist(), key=natural_key)]
            for member in members:
                if member.suffix.lower() in IMAGE_SUFFIXES and member.name[0] != ".":
                    with (
                        archive.open(str(member)) as file,
                        PIL.Image.open(file, formats=("BMP", "PNG", "JPEG")) as image,
                    ):
                        if image.width * image.height > MAX_PATCH_PIXELS:
                            raise ValueError(f"{member} is too large for an eye patch")
                        images.append(np.asarray(image.convert("L")))
        return np.stack(images)
    except (*ZIP_ERRORS, PIL.Image.DecompressionBombError) as error:
        raise GazekitError(f"{path} is missing or broken ({error}). Download it again.") from error


IMPORTER = Importer(read_utmultiview, "UT Multiview (Sugano, Matsushita and Sato, CVPR 2014), under its authors' terms")
