"""Which files `predict` and `track` may write over: unasked, only those that they made and can make again."""

import csv
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from gazekit.errors import GazekitError
from gazekit.recording.session import SESSION_FILE
from gazekit.recording.study import Study
from gazekit.tracking.gaze import Gaze

MARK = "Made by gazekit predict"
"""In the header of each overlay and heat map."""
_HEADER_BYTES = 4096
_ROWS_READ = 10_000


def require_replaceable(path: Path, source: Path, overwrite: bool = False) -> None:
    """Not even `overwrite` allows the input itself, or anything among a study's recordings."""
    is_input = path.exists() and source.exists() and path.samefile(source)
    is_recording = any(
        (folder / SESSION_FILE).is_file() or (folder.name == "recordings" and Study(folder.parent).session_folders())
        for folder in path.resolve().parents
    )
    if is_input or is_recording:
        raise GazekitError(f"Writing {path} would change a recording. Name a file elsewhere.")
    if path.is_dir():
        raise GazekitError(f"{path} is a folder. Name a file.")
    if path.is_file() and path.stat().st_size and not overwrite and not _can_be_made_again(path):
        raise GazekitError(f"{path} exists, and gazekit can't make it again. Name another file, or pass --overwrite.")


def _can_be_made_again(path: Path) -> bool:
    if path.suffix.lower() in (".mp4", ".png"):
        with path.open("rb") as file:
            return MARK.encode() in file.read(_HEADER_BYTES)
    with suppress(ValueError, LookupError, TypeError, RecursionError, csv.Error):
        rows = list(islice(_rows(path), _ROWS_READ))
        is_of_a_video = str(rows[0]["time_ns"]) == "0"  # a camera's clock does not start at 0
        is_unsmoothed = all(row["x_px"] == row["raw_x_px"] for row in rows)
        return (is_of_a_video or is_unsmoothed) and set(rows[0]) <= set(Gaze._fields)
    return False


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from map(json.loads, file) if path.suffix.lower() == ".jsonl" else csv.DictReader(file)
