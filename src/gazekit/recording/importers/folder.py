"""The format `folder`: one session, or a tree of participant/device/session, each with stills or a video."""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Ints
from gazekit.ordering import natural_key
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import read_device
from gazekit.recording.imported.sessions import (
    EVENT_COLUMNS,
    EVENTS_FILE,
    FRAME_COLUMNS,
    FRAMES_FILE,
    LABEL_COLUMNS,
    LABELS_FILE,
    START_FILE,
    start_bytes,
)
from gazekit.recording.importing.incoming import Importer, Incoming, Unread, names_to_import
from gazekit.recording.importing.stills import Folder, stills_files
from gazekit.recording.importing.units import (
    events_start_s,
    require_event_seconds,
    require_frame_seconds,
    require_pixels,
)
from gazekit.recording.session import DEVICE_FILE, SessionInfo
from gazekit.recording.study import Study, choose
from gazekit.table_file import Table, read_table, rows_of, table_bytes
from gazekit.video.decoder import Video, video_pixel_shape

EVENT_KINDS = ("click", "touch", "key", "gaze")
MAX_TIME_S = 9e9
"""Times are kept as 64-bit nanoseconds."""

logger = logging.getLogger(__name__)


def read_folder(study: Study, path: Path, participant: str | None, device: str | None) -> list[Unread]:
    if not path.is_dir():
        hint = "Add: --format arrays" if path.suffix.lower() == ".npz" else "Name the session's folder."
        raise GazekitError(f"{path} is a file, not a folder. {hint}")
    if _is_session(path):
        participant = participant or choose("participant", None, study.participant_names())
        name = path.name if path.name not in ("", "..") else path.resolve().name
        return [Unread(path, participant, device or choose("device", None, study.device_names()), name, _read_session)]
    folders = [folder for folder in path.glob("[!._]*/[!.]*/[!.]*") if _is_session(folder)]
    if not folders:
        raise GazekitError(
            f"{path} holds no session. It must have {DEVICE_FILE} with {LABELS_FILE} or {EVENTS_FILE}, or such "
            "folders at <participant>/<device>/<session>. For a public data set, add --format."
        )
    folders.sort(key=lambda folder: natural_key(folder.as_posix()))
    participants = names_to_import("participant", participant, (folder.parts[-3] for folder in folders))
    folders = [folder for folder in folders if folder.parts[-3] in participants]
    devices = names_to_import("device", device, (folder.parts[-2] for folder in folders))
    return [
        Unread(folder, participants[folder.parts[-3]], devices[folder.parts[-2]], folder.name, _read_session)
        for folder in folders
        if folder.parts[-2] in devices
    ]


def _is_session(path: Path) -> bool:
    folder = Folder(path)
    return path.is_dir() and any((folder / name).is_file() for name in (DEVICE_FILE, LABELS_FILE, EVENTS_FILE))


def _read_session(session: Unread) -> Incoming:
    folder = Folder(path := session.origin)
    device = read_device(folder / DEVICE_FILE)
    has_stills, has_events = (folder / LABELS_FILE).is_file(), (folder / EVENTS_FILE).is_file()
    if has_stills == has_events:
        raise GazekitError(f"{path} must have either {LABELS_FILE}, for stills, or {EVENTS_FILE}, for a video.")
    if has_stills:
        labels = read_table(folder / LABELS_FILE, LABEL_COLUMNS)
        targets_px = _targets_px(labels)
        require_pixels(labels.path, targets_px, device.screen)
        files = stills_files(folder, list(labels.cells["image"]), targets_px, labels.path)
        info = SessionInfo(content="stills")
    else:
        info, files = SessionInfo(content="video"), _video_files(folder, device)
    return Incoming(path, session.participant, session.device_name, session.name, info, files, device)


def _video_files(folder: Folder, device: Device) -> dict[str, Path | bytes]:
    videos = [path for path in folder.path.iterdir() if path.stem.lower() == "video" and path.is_file()]
    if len(videos) != 1 or not videos[0].suffix:
        raise GazekitError(f"{folder.path} must have one video, named video.mp4, video.mov or the like.")
    if device.camera.fx and not device.camera.width_px and not (shape := video_pixel_shape(videos[0])).is_square:
        raise GazekitError(
            "{} has pixels that are not square: it is stored at {}×{} and shown at {}×{}. Say in {} which size fx is "
            "for, with width_px and height_px.".format(videos[0], *shape.stored_px, *shape.square_px, DEVICE_FILE)
        )
    events_path, frames_path = folder / EVENTS_FILE, folder / FRAMES_FILE
    event_times_s, kinds, targets_px = _events(events_path, device)
    numbers, frame_times_s = _frame_times(frames_path, Video(videos[0]))
    start_s = 0.0 if frames_path.is_file() else events_start_s(events_path, event_times_s, frame_times_s)
    require_event_seconds(events_path, event_times_s, frame_times_s - start_s)
    return {
        f"video{videos[0].suffix.lower()}": videos[0],
        EVENTS_FILE: table_bytes(EVENT_COLUMNS, rows_of(event_times_s, kinds, *targets_px.T)),
        FRAMES_FILE: table_bytes(FRAME_COLUMNS, rows_of(numbers, frame_times_s)),
        **({START_FILE: start_bytes(start_s)} if start_s else {}),
    }


def _events(path: Path, device: Device) -> tuple[Floats, NDArray[Any], Floats]:
    """Their times in seconds, kinds and targets, in time order."""
    events = read_table(path, EVENT_COLUMNS)
    if not len(events):
        raise GazekitError(f"{path} lists no events. Add a row for each.")
    kinds = np.fromiter((sys.intern(kind.lower()) for kind in events.cells["kind"]), object, len(events))
    for row, kind in enumerate(kinds):
        if kind not in EVENT_KINDS:
            raise events.fault(row, f"the kind is {kind[:40]!r}. Use {', '.join(EVENT_KINDS)}, or remove the row.")
    times_s, is_gaze = _times_s(events), kinds == "gaze"
    # A hardware tracker writes samples without a point while it has lost the eyes.
    targets_px = _targets_px(events, may_be_empty=is_gaze)
    del events  # a tracker's million samples need its room
    for of_one_source in (is_gaze, ~is_gaze):
        require_pixels(path, targets_px[of_one_source], device.screen)
    in_order = np.argsort(times_s, kind="stable")
    return times_s[in_order], kinds[in_order], targets_px[in_order]


def _frame_times(path: Path, video: Video) -> tuple[Ints, Floats]:
    """The numbers of the frames that have a time, and those times in seconds."""
    if not path.is_file():
        if not video.has_times:
            raise GazekitError(
                f"{video.path} has neither timestamps nor a frame rate. Give the times in {FRAMES_FILE}."
            )
        return np.arange(len(video)), video.times_ns / 1e9
    table = read_table(path, FRAME_COLUMNS)
    if not len(table):
        raise GazekitError(f"{path} lists no frames. Add a row for each, or remove it to use the video's own times.")
    table.refuse_thousands("frame")
    rows = np.argsort(table.numbers("frame"), kind="stable")
    numbers, times_s = table.numbers("frame")[rows], _times_s(table)[rows]
    faults = {
        "frame must be a whole number from 0.": (numbers < 0) | (numbers % 1 > 0) | (numbers > 2**31),
        "this frame is listed twice. Remove one row.": np.diff(numbers, prepend=-1) == 0,
        "this frame's time is before that of the frame before it. Correct it.": np.diff(times_s, prepend=-np.inf) < 0,
    }
    for problem, at_fault in faults.items():
        if at_fault.any():
            raise table.fault(rows[at_fault][0], problem)
    if numbers[0] == 1 and numbers[-1] == len(video):
        raise GazekitError(f"{path} counts frames from 1 to {len(video)}. Count them from 0.")
    require_frame_seconds(path, numbers.astype(int), times_s, video.times_ns / 1e9)
    if len(numbers) != len(video) or numbers[-1] >= len(video):
        logger.warning(
            "%s lists %d frames and the video has %d. Only those in both are used.", path, len(table), len(video)
        )
    return numbers.astype(int), times_s


def _times_s(table: Table) -> Floats:
    times_s = table.numbers("time_s")
    if (too_late := np.flatnonzero(np.abs(times_s) > MAX_TIME_S)).size:
        raise table.fault(
            too_late[0], "time_s is too large to be in seconds. Convert it from milliseconds or a smaller unit."
        )
    return times_s


def _targets_px(table: Table, may_be_empty: NDArray[np.bool_] | bool = False) -> Floats:
    table.refuse_thousands("x_px", "y_px")
    return np.column_stack([table.numbers(axis, may_be_empty) for axis in ("x_px", "y_px")])


IMPORTER = Importer(read_folder, takes_studies=True)
