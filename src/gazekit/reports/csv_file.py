"""CSV files that are safe to open in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path

from gazekit.storage import staged

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_cell(value: object) -> str:
    """None and NaN are empty. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else str(value)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes UTF-8, whole or not at all. Pass numbers as numbers: "-1" as text counts as a formula."""
    with staged(path) as aside, aside.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(csv_cell, columns))
        writer.writerows(map(csv_cell, row) for row in rows)
