"""The format `columbia`, by Smith, Yin, Feiner and Nayar: images such as 0001/0001_2m_-15P_10V_-5H.jpg."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.angles import vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.recording.devices.device import CameraDescription, Device, ScreenDescription
from gazekit.recording.imported.sessions import ANGLES_FILE
from gazekit.recording.importing.copies import Files
from gazekit.recording.importing.incoming import Deferred, Importer, find_below, names_to_import, npy_bytes
from gazekit.recording.importing.stills import Folder, stills_files
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.video.images import read_image

IMAGE_NAME = re.compile(r"([^_]+)_2m_(-?\d+)P_(-?\d+)V_(-?\d+)H\.jpe?g", re.IGNORECASE)
MAX_GAZE_DEG = 20
WALL = Device(
    kind="tv",
    screen=ScreenDescription(width_px=1600, height_px=1600, width_mm=1600, height_mm=1600),
    camera=CameraDescription(x_mm=800, y_mm=800, tilt_deg=0, fov_deg=12),
)
"""There was no screen. This one stands in for the targets around the camera, and the labels don't depend on it."""
DISTANCE_MM = 2000
USUAL_SIGNS, MOST_TO_LOOK_AT, CERTAIN_T = (1.0, 1.0), 48, 2.5

logger = logging.getLogger(__name__)


class _Picture(NamedTuple):
    path: Path
    person: str
    head_deg: int
    gaze_deg: tuple[int, int]
    """V and H, as the name has them."""


def read_columbia(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Deferred]:
    pictures = [_picture(file) for file in find_below(path, "[!.]*_2m_*.[jJ][pP]*[gG]")]
    if not pictures:
        raise GazekitError(f"{path} has no 0001/0001_2m_0P_0V_0H.jpg. Name the folder of Columbia Gaze.")
    names = names_to_import("participant", participant, (picture.person for picture in pictures))
    signs = _signs(pictures, path)
    for person, name in names.items():
        own = [picture for picture in pictures if picture.person == person]
        sources = [picture.path for picture in own]
        yield Deferred(sources[0].parent, name, device or "columbia", "stills", sources, partial(_read, own, signs))


def _picture(file: Path) -> _Picture:
    parts = IMAGE_NAME.fullmatch(file.name)
    if not parts or max(abs(int(parts[3])), abs(int(parts[4]))) > MAX_GAZE_DEG:
        raise GazekitError(f"{file} is not named as in 0001_2m_-15P_10V_-5H.jpg. Rename or remove it.")
    return _Picture(file, parts[1], int(parts[2]), (int(parts[3]), int(parts[4])))


def _read(pictures: list[_Picture], signs: Floats, aside: Path) -> tuple[SessionInfo, Files, Device]:
    angles_rad, folder = np.radians([picture.gaze_deg for picture in pictures]) * signs, pictures[0].path.parent
    eyes_mm = np.array([0, 0, DISTANCE_MM])
    targets_px = WALL.screen_geometry().intersect_px(eyes_mm, vector_from_pitch_yaw(angles_rad)).round(1)
    files = stills_files(Folder(folder), [picture.path.name for picture in pictures], targets_px, folder)
    return SessionInfo(content="stills", dataset="columbia"), files | {ANGLES_FILE: npy_bytes(angles_rad)}, WALL


def _signs(pictures: list[_Picture], path: Path) -> Floats:
    """What V and H are multiplied by for pitch and yaw. Published parsers disagree, so the irises decide."""
    gaze_deg, irises = _irises(pictures)
    slopes, spread = np.linalg.lstsq(gaze_deg, irises)[0], (gaze_deg**2).sum(axis=0)
    squares = ((irises - gaze_deg @ slopes) ** 2).sum(axis=0)
    # An iris goes down in the image as the pitch falls, and right as the yaw does.
    t = -slopes.diagonal() * np.sqrt(spread * max(len(irises) - 3, 0) / (squares + 1e-6))
    for axis in np.flatnonzero((np.abs(t) < CERTAIN_T) & np.any([picture.gaze_deg for picture in pictures], axis=0)):
        logger.warning(
            "The irises in %s don't show which way %s counts. It is taken to count towards the image's %s.",
            path,
            *(("V", "top"), ("H", "left"))[axis],
        )
    return np.where(np.abs(t) < CERTAIN_T, USUAL_SIGNS, np.sign(t))


def _irises(pictures: list[_Picture]) -> tuple[Floats, Floats]:
    """V and H, and how far down and right the irises are, each less its mean for that person and pose of the head."""
    from gazekit.face.landmarkers import open_landmarker
    from gazekit.face.visibility.eyes import iris_offset

    landmarker, rows = open_landmarker(), [np.empty((0, 4))]
    frontal_first = sorted(pictures, key=lambda picture: (abs(picture.head_deg), picture.head_deg, picture.person))
    for _, group in groupby(frontal_first[:MOST_TO_LOOK_AT], lambda picture: (picture.person, picture.head_deg)):
        found = []
        for picture in group:
            with suppress(GazekitError):  # the import names a broken image
                faces = landmarker.find_all(read_image(picture.path))
                found += [[*picture.gaze_deg, *iris_offset(face, (True, True))[::-1]] for face in faces[:1]]
        rows += [found - np.mean(found, axis=0)] if found else []
    return np.concatenate(rows)[:, :2], np.concatenate(rows)[:, 2:]


IMPORTER = Importer(read_columbia, "Columbia Gaze (Smith, Yin, Feiner and Nayar, UIST 2013), under its authors' terms")
