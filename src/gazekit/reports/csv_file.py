"""CSV files that are safe to open in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import TextIO

from gazekit.storage import staged

_FORMULA_STARTS = ("=", "+", "-", "@")


class RowWriter:
    """Writes rows that end in a line feed.

    Before Python 3.13, `csv` quotes a carriage return in a cell only if the rows end in one. So it is asked for such
    rows, and their ending is changed here.
    """

    def __init__(self, file: TextIO, delimiter: str = ",") -> None:
        self._file, self._csv = file, csv.writer(self, delimiter=delimiter, lineterminator="\r\n")

    def add(self, rows: Iterable[Iterable[object]]) -> None:
        self._csv.writerows(rows)

    def write(self, line: str) -> None:
        self._file.write(line.removesuffix("\r\n") + "\n")


def csv_cell(value: object) -> str:
    """None and NaN are empty. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if not isinstance(value, str):
        return str(value)
    text = value.replace("\0", "\N{REPLACEMENT CHARACTER}")  # pandas and R take a null for the end of the text
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes UTF-8, whole or not at all. Pass numbers as numbers: "-1" as text counts as a formula."""
    with staged(path) as aside, aside.open("w", encoding="utf-8", newline="") as file:
        writer = RowWriter(file)
        writer.add([map(csv_cell, columns)])
        writer.add(map(csv_cell, row) for row in rows)
