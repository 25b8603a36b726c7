"""Gaze as lines of CSV or JSON Lines."""

import json
import math
from typing import TextIO

from gazekit.reports.csv_file import RowWriter, csv_cell
from gazekit.tracking.gaze import Gaze

_DECIMALS = {"pitch_rad": 6, "yaw_rad": 6, "confidence": 4}


class GazeWriter:
    """Each line is flushed as it is written, so the file is valid whenever tracking stops."""

    def __init__(self, file: TextIO, as_json: bool = False) -> None:
        self._file, self._csv = file, None if as_json else RowWriter(file)
        if self._csv:
            self._csv.add([Gaze._fields])

    def __call__(self, gaze: Gaze) -> None:
        row = {name: _plain(value, _DECIMALS.get(name, 2)) for name, value in gaze._asdict().items()}
        if self._csv:
            self._csv.add([map(csv_cell, row.values())])
        else:
            self._file.write(json.dumps(row) + "\n")
        self._file.flush()


def _plain(value: object, decimals: int) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else round(value, decimals)
    return value
