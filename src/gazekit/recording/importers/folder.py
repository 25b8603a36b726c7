"""The format `folder`: one session, or a tree of participant/device/session, each with stills or a video."""

import logging
from pathlib import Path

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Ints
from gazekit.ordering import natural_key
from gazekit.recording.device_file import read_device
from gazekit.recording.imported import (
    EVENT_COLUMNS,
    EVENTS_FILE,
    FRAME_COLUMNS,
    FRAMES_FILE,
    LABEL_COLUMNS,
    LABELS_FILE,
)
from gazekit.recording.imported_tables import Table, read_table, table_bytes
from gazekit.recording.importers.incoming import Incoming, names_to_import
from gazekit.recording.importers.stills import Folder, stills_files
from gazekit.recording.session import DEVICE_FILE, SessionInfo
from gazekit.recording.study import Study, choose
from gazekit.video.decoder import Video

EVENT_KINDS = ("click", "touch", "key", "gaze")
MAX_TIME_S = 9e9
"""Times are kept as 64-bit nanoseconds."""

logger = logging.getLogger(__name__)


def read_folder(study: Study, path: Path, participant: str | None, device: str | None) -> list[Incoming]:
    if not path.is_dir():
        hint = "Add: --format arrays" if path.suffix.lower() == ".npz" else "Name the session's folder."
        raise GazekitError(f"{path} is a file, not a folder. {hint}")
    if _is_session(path):
        participant = participant or choose("participant", None, study.participant_names())
        return [_read_session(path, participant, device or choose("device", None, study.device_names()))]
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
        _read_session(folder, participants[folder.parts[-3]], devices[folder.parts[-2]])
        for folder in folders
        if folder.parts[-2] in devices
    ]


def _is_session(path: Path) -> bool:
    folder = Folder(path)
    return path.is_dir() and any((folder / name).is_file() for name in (DEVICE_FILE, LABELS_FILE, EVENTS_FILE))


def _read_session(path: Path, participant: str, device_name: str) -> Incoming:
    folder = Folder(path)
    device = read_device(folder / DEVICE_FILE)
    has_stills, has_events = (folder / LABELS_FILE).is_file(), (folder / EVENTS_FILE).is_file()
    if has_stills == has_events:
        raise GazekitError(f"{path} must have either {LABELS_FILE}, for stills, or {EVENTS_FILE}, for a video.")
    if has_stills:
        labels = read_table(folder / LABELS_FILE, LABEL_COLUMNS)
        info, files = (
            SessionInfo(content="stills"),
            stills_files(folder, labels.cells["image"], _targets_px(labels), labels.path),
        )
    else:
        info, files = SessionInfo(content="video"), _video_files(folder)
    name = path.name if path.name not in ("", "..") else path.resolve().name
    return Incoming(path, participant, device_name, name, info, files, device)


def _video_files(folder: Folder) -> dict[str, Path | bytes]:
    videos = [path for path in folder.path.iterdir() if path.stem.lower() == "video" and path.is_file()]
    if len(videos) != 1 or not videos[0].suffix:
        raise GazekitError(f"{folder.path} must have one video, named video.mp4, video.mov or the like.")
    events = read_table(folder / EVENTS_FILE, EVENT_COLUMNS)
    kinds, event_times_s = _kinds(events), _times_s(events)
    # A hardware tracker writes samples without a point while it has lost the eyes.
    targets_px = _targets_px(events, may_be_empty=[kind == "gaze" for kind in kinds])
    numbers, frame_times_s = _frame_times(folder / FRAMES_FILE, Video(videos[0]))
    if event_times_s.min() > frame_times_s[-1] + 1 or event_times_s.max() < frame_times_s[0] - 1:
        raise GazekitError(
            f"{events.path} runs from {event_times_s.min():.1f} to {event_times_s.max():.1f} s, but the frames from "
            f"{frame_times_s[0]:.1f} to {frame_times_s[-1]:.1f} s. Give both in seconds on one clock; {FRAMES_FILE} "
            "can set each frame's time."
        )
    in_order = np.argsort(event_times_s, kind="stable")
    rows = ([event_times_s[row].item(), kinds[row], *targets_px[row].tolist()] for row in in_order)
    return {
        f"video{videos[0].suffix.lower()}": videos[0],
        EVENTS_FILE: table_bytes(EVENT_COLUMNS, rows),
        FRAMES_FILE: table_bytes(FRAME_COLUMNS, zip(numbers.tolist(), frame_times_s.tolist(), strict=True)),
    }


def _kinds(events: Table) -> list[str]:
    if not len(events):
        raise GazekitError(f"{events.path} lists no events. Add a row for each.")
    kinds = [kind.lower() for kind in events.cells["kind"]]
    for row, kind in enumerate(kinds):
        if kind not in EVENT_KINDS:
            raise events.fault(row, f"the kind is {kind[:40]!r}. Use {', '.join(EVENT_KINDS)}, or remove the row.")
    return kinds


def _frame_times(path: Path, video: Video) -> tuple[Ints, Floats]:
    """The numbers of the frames that have a time, and those times in seconds."""
    if not path.is_file():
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
    if len(numbers) != len(video) or numbers[-1] >= len(video):
        logger.warning(
            "%s lists %d frames and the video has %d. Only those in both are used.", path, len(table), len(video)
        )
    return numbers.astype(int), times_s


def _times_s(table: Table) -> Floats:
    times_s = table.numbers("time_s")
    if (too_late := np.flatnonzero(np.abs(times_s) > MAX_TIME_S)).size:
        raise table.fault(too_late[0], "time_s is too large to be in seconds. Convert the column.")
    return times_s


def _targets_px(table: Table, may_be_empty: list[bool] | None = None) -> Floats:
    table.refuse_thousands("x_px", "y_px")
    return np.column_stack([table.numbers(axis, may_be_empty) for axis in ("x_px", "y_px")])
