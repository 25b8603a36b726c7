"""The format `eyediap`, by Funes Mora, Monay and Odobez: folders such as 1_A_CS_M, with a video and tables."""

import logging
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Mask
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.plausibility import impossibility
from gazekit.recording.imported.sessions import LABEL_COLUMNS, LABELS_FILE, TARGETS_FILE
from gazekit.recording.importing.copies import Files
from gazekit.recording.importing.incoming import Deferred, Importer, find_below, names_to_import, npy_bytes
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.storage import validated
from gazekit.table_file import table_bytes
from gazekit.video.decoder import Video
from gazekit.wording import counted

VIDEO, TARGETS, CALIBRATION = "rgb_vga.mov", "screen_coordinates.txt", "rgb_vga_calibration.txt"
STATES = "gaze_state.txt"
SESSION_NAME = re.compile(r"(\d+)_[A-Z]_(DS|CS|FT)_[SM]", re.IGNORECASE)
SETTLING_FRAMES, JUMP_PX, SHORTEST_STAY = 10, 50, 20
"""The eyes need 0.4 s to reach a target that has jumped. It stays, or glides, for over a second."""
SMALLEST_SCREEN_PX = (1340, 740)
"""The files don't give the screen's size, so it is taken to reach as far as the targets do, and at least this."""
MAX_NUMBER = 1_000_000
_SECTIONS = {"resolution": (1, 2), "intrinsics": (3, 3), "R": (3, 3), "T": (3,)}

logger = logging.getLogger(__name__)


def read_eyediap(study: Study, path: Path, participant: str | None, device: str | None) -> Iterator[Deferred]:
    """A session for each folder with a screen target."""
    files = find_below(path, VIDEO) or find_below(path, CALIBRATION)
    found = {file.parent: parts for file in files if (parts := SESSION_NAME.fullmatch(file.parent.name))}
    on_screen = {folder: parts[1] for folder, parts in found.items() if parts[2].upper() != "FT"}
    if not on_screen:
        raise GazekitError(
            f"{path} has no session with a screen target, as 1_A_CS_M/{VIDEO} is. Name EYEDIAP's folder."
        )
    if floating := len(found) - len(on_screen):
        logger.info("Left out %s with a floating target (FT).", counted(floating, "session"))
    names = names_to_import("participant", participant, on_screen.values())
    annotations, unannotated = cache(_annotations_in), 0
    for folder, number in on_screen.items():
        if number in names:
            sources = [folder / file for file in (VIDEO, TARGETS, CALIBRATION)]
            states = _states_file(folder, annotations)
            if states is None and "_CS_" in folder.name.upper():
                unannotated += 1
            read = partial(_read, folder, states)
            yield Deferred(
                folder, names[number], device or "eyediap", folder.name, [*sources, *filter(None, [states])], read
            )
    if unannotated:
        logger.warning(
            "No %s was found for %s, so frames in which the participant looked away are kept. EYEDIAP's gaze state "
            "annotations belong beside its folder Data.",
            STATES,
            counted(unannotated, "CS session"),
        )


def _annotations_in(root: Path) -> dict[str, Path]:
    """By session. They are a download of their own, whose folders are nested in several ways."""
    folders = (folder for folder in root.glob("*/") if "annotation" in folder.name.lower())
    return {file.parent.name: file for folder in folders for file in sorted(folder.rglob(STATES))}


def _states_file(folder: Path, annotations: Callable[[Path], dict[str, Path]]) -> Path | None:
    if (folder / STATES).is_file():
        return folder / STATES
    return next(filter(None, (annotations(root).get(folder.name) for root in folder.parents[:3])), None)


def _looking_frames(file: Path) -> list[int]:
    """Each line has a frame and its state: OK, or such as BK for a blink and NL for not looking."""
    rows = [
        words for text in _lines(file) if len(words := text.replace(";", " ").split()) == 2 and words[0].isdecimal()
    ]
    if not rows:
        raise GazekitError(f"{file} has no line with a frame and its state. Download it again.")
    return [int(frame) for frame, state in rows if state.upper() == "OK" and len(frame) < 10]


def _read(folder: Path, states: Path | None, aside: Path) -> tuple[SessionInfo, Files, Device]:
    rows, calibration = _targets(folder / TARGETS), _calibration(folder / CALIBRATION)
    rows = rows[rows[:, 0] < len(Video(folder / VIDEO))]
    rows = rows[_is_settled(rows)]
    if not len(rows := rows[np.isin(rows[:, 0], _looking_frames(states))] if states else rows):
        raise GazekitError(f"{folder / TARGETS} has no target for any frame of {VIDEO}. Download both again.")
    device, targets_mm = _geometry(folder, rows[:, 1:3], 1000 * rows[:, 3:], calibration)
    labels = table_bytes(LABEL_COLUMNS, ([int(frame), x_px, y_px] for frame, x_px, y_px in rows[:, :3].tolist()))
    files: Files = {"video.mov": folder / VIDEO, LABELS_FILE: labels, TARGETS_FILE: npy_bytes(targets_mm)}
    return SessionInfo(content="video-stills", dataset="eyediap"), files, device


def _is_settled(rows: Floats) -> Mask:
    starts = np.append(0, np.flatnonzero(np.linalg.norm(np.diff(rows[:, 1:3], axis=0), axis=1) > JUMP_PX) + 1)
    lengths = np.diff(starts, append=len(rows))
    since_jump = rows[:, 0] - rows[starts.repeat(lengths), 0] if len(rows) else np.empty(0)
    return np.asarray((since_jump >= SETTLING_FRAMES) | (np.median(lengths) < SHORTEST_STAY))


def _geometry(
    folder: Path, targets_px: Floats, targets_mm: Floats, calibration: dict[str, Floats]
) -> tuple[Device, Floats]:
    """The screen that the targets span, and the targets in the camera's frame.

    They are taken to be in that frame already, unless only the world's frame puts the screen upright before the camera.
    """
    (fx, _, cx), (_, fy, cy), _ = calibration["intrinsics"].tolist()
    (width_px, height_px), size_px = (
        calibration["resolution"][0],
        np.maximum(targets_px.max(axis=0), SMALLEST_SCREEN_PX),
    )
    lens = {"width_px": width_px, "height_px": height_px, "fx": fx, "fy": fy, "cx": cx, "cy": cy}
    pixels = dict(zip(("width_px", "height_px"), np.ceil(size_px).tolist(), strict=True))

    def described(screen: dict[str, Any], camera: dict[str, Any]) -> Device:
        return validated(
            Device, {"kind": "desktop", "screen": pixels | screen, "camera": lens | camera}, folder / CALIBRATION
        )

    design = np.column_stack([targets_px, np.ones(len(targets_px))])
    for candidate_mm in (targets_mm, targets_mm @ calibration["R"].T + 1000 * calibration["T"]):
        (right, down, corner_mm), _, rank, _ = np.linalg.lstsq(design, candidate_mm, rcond=1e-6)
        if rank == 3 and right[0] < 0 < down[1]:
            axes, _, turn = np.linalg.svd(np.column_stack([right, down]), full_matrices=False)
            rvec = cv2.Rodrigues(np.column_stack([axes @ turn, np.cross(*(axes @ turn).T)]))[0]
            size_mm = np.linalg.norm([right, down], axis=1) * np.ceil(size_px)
            pose = {"screen_rvec": rvec.ravel().round(5).tolist(), "screen_tvec_mm": corner_mm.round(2).tolist()}
            device = described(dict(zip(("width_mm", "height_mm"), size_mm.round(2).tolist(), strict=True)), pose)
            if not impossibility(device):
                return device, candidate_mm
    return described({}, {}), targets_mm


def _targets(file: Path) -> Floats:
    """Frame, x and y in px, and X, Y and Z in m. A short or blank row, or one of zeros, is a frame without a target."""
    rows: list[Floats] = []
    for line, text in enumerate(_lines(file)[1:], 2):
        cells = [cell for cell in text.split(";")[:6] if cell.strip()]
        if len(cells) == 6 and np.isfinite(row := _numbers(file, line, cells)).all() and row[3:].any():
            if row[0] % 1 or row[0] <= (rows[-1][0] if rows else -1):
                raise GazekitError(f"{file}, line {line}: the frame {row[0]:g} is out of order. Download it again.")
            rows.append(row)
    return np.array(rows).reshape(-1, 6)


def _calibration(file: Path) -> dict[str, Floats]:
    sections: dict[str, list[float]] = {}
    values: list[float] = []
    for line, text in enumerate(map(str.strip, _lines(file)), 1):
        if text.startswith("["):
            values = sections.setdefault(text.strip("[]"), [])
        else:
            values.extend(_numbers(file, line, [cell for cell in text.split(";") if cell.strip()]))
    for name, shape in _SECTIONS.items():
        if len(sections.get(name, [])) != np.prod(shape) or np.isnan(sections[name]).any():
            raise GazekitError(f"{file} has no [{name}] of {np.prod(shape)} numbers. Download it again.")
    return {name: np.reshape(sections[name], shape) for name, shape in _SECTIONS.items()}


def _numbers(file: Path, line: int, cells: list[str]) -> Floats:
    try:
        values = np.array(cells, float)
    except ValueError as error:
        raise GazekitError(f"{file}, line {line}: {str(error)[:80]}. Download it again.") from error
    if (np.abs(values) > MAX_NUMBER).any():
        raise GazekitError(f"{file}, line {line}: a number is beyond {MAX_NUMBER:,}. Download it again.")
    return values


def _lines(file: Path) -> list[str]:
    return file.read_text("utf-8-sig", errors="replace").splitlines()


IMPORTER = Importer(read_eyediap, "EYEDIAP (Funes Mora, Monay and Odobez, ETRA 2014), under Idiap's terms")
