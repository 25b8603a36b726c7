"""CSV files as people and spreadsheets save them: any delimiter, decimal commas, title rows, extra columns."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats

MAX_TABLE_BYTES = 200_000_000
MAX_TITLE_LINES = 30
_DELIMITERS = ",;\t|"
_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
_WITHOUT_THOUSANDS = re.compile(r"\d{4}|(\d{3}|\b0)[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]
    """Where each row stands in the file, for messages."""
    cells: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def fault(self, row: int, problem: str) -> GazekitError:
        return GazekitError(f"{self.path}, line {self.lines[row]}: {problem}")

    def numbers(self, column: str, may_be_empty: Sequence[bool] | None = None) -> Floats:
        """A column of finite numbers. Rows that `may_be_empty` are NaN where they are empty or say NaN."""
        values = np.empty(len(self))
        for row, cell in enumerate(self.cells[column]):
            try:
                values[row] = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan")
            except ValueError:
                values[row] = math.inf
            if math.isinf(values[row]) or (math.isnan(values[row]) and not (may_be_empty and may_be_empty[row])):
                raise self.fault(row, f"{column} is {cell[:40]!r}, which is not a number. Correct or remove the row.")
        return values

    def refuse_thousands(self, *columns: str) -> None:
        """1,204 may be a fraction or a thousand and more, unless another value such as 1340 or 87,125 tells."""
        cells = [(row, cell) for column in columns for row, cell in enumerate(self.cells[column])]
        unclear = [(row, cell) for row, cell in cells if _THOUSANDS.fullmatch(cell)]
        if unclear and not any(_WITHOUT_THOUSANDS.search(cell) for _, cell in cells):
            row, cell = unclear[0]
            raise self.fault(
                row, f"{cell} may be a fraction or have a thousands separator. Save it without separators."
            )


def read_table(path: Path, columns: Sequence[str]) -> Table:
    """The named columns, as text without surrounding space. Empty rows are left out."""
    text = _read_text(path)
    try:
        delimiter, header_line, header = _find_header(path, text, columns)
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, row) for row in reader if reader.line_num > header_line and "".join(row).strip()]
    except csv.Error as error:
        raise GazekitError(f"{path} is not a CSV file ({error}). Save it as CSV.") from error
    for line, row in rows:
        if "".join(row[len(header) :]).strip():
            raise GazekitError(
                f"{path}, line {line}: {len(row)} values under {len(header)} columns. If numbers have decimal commas, "
                "separate the columns with semicolons; quote text that holds the separator."
            )
    cells = {}
    for column in columns:
        if header.count(column) > 1:
            raise GazekitError(f"{path} has two columns named {column}. Remove one.")
        index = header.index(column)
        cells[column] = [row[index].strip() if index < len(row) else "" for _, row in rows]
    return Table(path, [line for line, _ in rows], cells)


def table_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """The clean form in which a study keeps a table."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    return text.getvalue().encode("utf-8-sig")


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise GazekitError(f"{path} is missing. docs/importing.md shows what it holds.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise GazekitError(f"{path} is past the limit for a table, {MAX_TABLE_BYTES // 10**6} MB. Split the session.")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise GazekitError(f"{path} is not text. Save it as CSV in UTF-8.")
    return str(text)


def _find_header(path: Path, text: str, columns: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, number and names of the first line that holds all `columns`."""
    closest: list[str] = []
    for number, line in zip(range(1, MAX_TITLE_LINES + 2), io.StringIO(text, newline=None), strict=False):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if set(columns) <= set(header):
                return delimiter, number, header
            closest = max(closest, [column for column in columns if column in header], key=len)
    missing = ", ".join(column for column in columns if column not in closest)
    raise GazekitError(f"{path} has no column {missing}. It needs a header line with {','.join(columns)}.")
