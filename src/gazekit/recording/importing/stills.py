"""Labelled images as a session, whichever format listed them."""

import logging
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import ArrayLike

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.recording.devices.device import Device
from gazekit.recording.imported.sessions import LABEL_COLUMNS, LABELS_FILE
from gazekit.recording.importing.incoming import Incoming
from gazekit.recording.importing.units import require_pixels
from gazekit.recording.names import name_key
from gazekit.recording.session import SessionInfo
from gazekit.table_file import table_bytes
from gazekit.video.images import IMAGE_SUFFIXES, UnreadableImageError, check_image

MAX_NAMED_FILES = 3

logger = logging.getLogger(__name__)


class Folder:
    """Finds files as Windows and macOS would: with either slash, in any letter case, however accents are encoded."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries = cache(lambda folder: {name_key(entry.name): entry for entry in sorted(folder.glob("*"))})

    def __truediv__(self, name: str) -> Path:
        """The file that is meant, or where it would be."""
        path = self.path
        for part in PureWindowsPath(name).parts:
            path = path / part if (path / part).exists() else self._entries(path).get(name_key(part), path / part)
        return path


def stills_files(folder: Folder, images: Sequence[str], targets_px: Floats, listed_in: Path) -> dict[str, Path | bytes]:
    """The files of a session of stills. A broken image is kept, with a warning, and later dropped by the build."""
    if not images:
        raise GazekitError(f"{listed_in} lists no images. Add a row for each.")
    paths = [_image_path(folder, image, listed_in) for image in images]
    if missing := [path for path in paths if not path.is_file()]:
        raise GazekitError(
            f"{listed_in} names images that are missing: {some(missing)}. Add them, or remove their rows."
        )
    if broken := [path for path in paths if not _is_image(path)]:
        if len(broken) == len(paths):
            raise UnreadableImageError(broken[0])
        logger.warning("Broken images, which the dataset will leave out: %s", some(broken))
    names = [unicodedata.normalize("NFC", path.relative_to(folder.path).as_posix()) for path in paths]
    labels = table_bytes(LABEL_COLUMNS, ([name, *px] for name, px in zip(names, targets_px.tolist(), strict=True)))
    return {**dict(zip(names, paths, strict=True)), LABELS_FILE: labels}


def session_of_stills(
    folder: Path, images: Sequence[Path], targets_px: ArrayLike, participant: str, device_name: str, device: Device
) -> Incoming:
    """For an importer: images within `folder`, each with the (x, y) on the screen that was looked at."""
    points_px = np.array(targets_px, float).reshape(len(images), 2)
    require_pixels(folder, points_px, device.screen)
    files = stills_files(Folder(folder), [image.relative_to(folder).as_posix() for image in images], points_px, folder)
    return Incoming(
        folder, participant, device_name, folder.resolve().name, SessionInfo(content="stills"), files, device
    )


def some(paths: Sequence[Path]) -> str:
    """The first few, for a message."""
    more = f" and {len(paths) - MAX_NAMED_FILES:,} more" if len(paths) > MAX_NAMED_FILES else ""
    return ", ".join(map(str, paths[:MAX_NAMED_FILES])) + more


def _image_path(folder: Folder, image: str, listed_in: Path) -> Path:
    listed = PureWindowsPath(image)
    if listed.anchor or ".." in listed.parts:
        raise GazekitError(
            f"{listed_in} names {image}, which is not a path within its folder. Put the images there, and name them "
            "as in images/001.jpg."
        )
    if listed.suffix.lower() not in IMAGE_SUFFIXES or "\0" in image:
        raise GazekitError(f"{listed_in} names {image!r}. An image's name ends in {', '.join(sorted(IMAGE_SUFFIXES))}.")
    return folder / image


def _is_image(path: Path) -> bool:
    try:
        check_image(path)
    except UnreadableImageError:
        return False
    return True
