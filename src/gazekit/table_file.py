"""CSV files as people and spreadsheets save them: any delimiter, decimal commas, title rows, extra columns."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
from numpy.typing import NDArray

from gazekit.errors import GazekitError, unknown
from gazekit.geometry.arrays import Floats, Ints

MAX_TABLE_BYTES = 200_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_TITLE_LINES = 30
_BATCH_CELLS = 50_000
"""Only this many are Python objects at a time, which take ten times the room of their text."""
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The last reads nearly any bytes, and may make more plausible words of UTF-8, so it counts only where no other can."""
_DELIMITERS = ",;\t|"
_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
_WITHOUT_THOUSANDS = re.compile(r"\d{4}|(\d{3}|\b0)[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    lines: Ints
    """Where each row stands in the file, for messages."""
    cells: dict[str, NDArray[Any]]
    """Arrays of strings."""

    def __len__(self) -> int:
        return len(self.lines)

    def fault(self, row: int, problem: str) -> GazekitError:
        return GazekitError(f"{self.path}, line {self.lines[row]}: {problem}")

    def numbers(self, column: str, may_be_empty: NDArray[np.bool_] | bool = False) -> Floats:
        """A column of finite numbers. Rows that `may_be_empty` are NaN where they are empty or say NaN."""
        values = np.fromiter(map(_number, self.cells[column]), np.float64, len(self))
        if (rows := np.flatnonzero(np.isinf(values) | (np.isnan(values) & np.logical_not(may_be_empty)))).size:
            cell = self.cells[column][rows[0]]
            raise self.fault(rows[0], f"{column} is {cell[:40]!r}, which is not a number. Correct or remove the row.")
        return values

    def refuse_thousands(self, *columns: str) -> None:
        """1,204 may be a fraction or a thousand and more, unless another value such as 1340 or 87,125 tells."""
        if any(_WITHOUT_THOUSANDS.search(cell) for column in columns for cell in self.cells[column]):
            return
        for row, cell in chain.from_iterable(enumerate(self.cells[column]) for column in columns):
            if _THOUSANDS.fullmatch(cell):
                raise self.fault(
                    row, f"{cell} may be a fraction or have a thousands separator. Save it without separators."
                )


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns, as text without surrounding space. Empty rows are left out.

    An `optional` column that is absent is empty. With such columns, any other is refused, since it may be one misspelt.
    """
    required, columns = columns, [*columns, *optional]
    lines: list[Ints] = [np.empty(0, np.int64)]
    cells: dict[str, list[NDArray[Any]]] = {column: [np.empty(0, np.dtypes.StringDType())] for column in columns}
    try:
        with path.open(encoding=_encoding(path)) as file:
            rows = _rows(path, _lines(path, file), required, optional)
            while batch := list(islice(rows, _BATCH_CELLS // len(columns))):
                lines.append(np.array([line for line, _ in batch]))
                for index, column in enumerate(columns):
                    cells[column].append(np.array([row[index] for _, row in batch], np.dtypes.StringDType()))
    except (csv.Error, UnicodeError) as error:
        raise GazekitError(f"{path} is not a CSV file ({error}). Save it as CSV in UTF-8.") from error
    return Table(path, np.concatenate(lines), {column: np.concatenate(cells.pop(column)) for column in columns})


def read_text(path: Path) -> str:
    """A plain text, in any encoding that a table may have."""
    return path.read_text(_encoding(path))


def table_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """The clean form in which a study keeps a table."""
    content = io.BytesIO()
    with io.TextIOWrapper(content, "utf-8-sig", newline="") as text:
        csv.writer(text, lineterminator="\n").writerows(chain([columns], rows))
        text.flush()
        return content.getvalue()


def rows_of(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """Arrays side by side, as rows of Python values that are made a batch at a time."""
    step = _BATCH_CELLS // len(columns)
    for start in range(0, len(columns[0]), step):
        yield from zip(*(column[start : start + step].tolist() for column in columns), strict=True)


def _number(cell: str) -> float:
    """Infinite for one that is none."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan")
    except ValueError:
        return math.inf


def _encoding(path: Path) -> str:
    if not path.is_file():
        raise GazekitError(f"{path} is missing. docs/formats.md names the page that shows what it holds.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise GazekitError(f"{path} is past the limit for a table, {MAX_TABLE_BYTES // 10**6} MB.")
    readings = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None:
        raise GazekitError(f"{path} is not text. Save it as CSV in UTF-8.")
    return "utf_8_sig" if text.encoding == "utf_8" else text.encoding


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise GazekitError(f"{path} has a line of more than {MAX_LINE_LENGTH:,} characters. Save it as CSV.")
        yield line


def _rows(
    path: Path, lines: Iterator[str], required: Sequence[str], optional: Sequence[str]
) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of those columns, for each row below the header."""
    delimiter, header_line, header = _find_header(path, lines, required, optional)
    columns = [*required, *optional]
    if twice := [column for column in columns if header.count(column) > 1]:
        raise GazekitError(f"{path} has two columns named {twice[0]}. Remove one.")
    if optional and (others := [name for name in header if name and name not in columns]):
        raise GazekitError(f"{path}, line {header_line}: {unknown('column', others[0], columns)}")
    indices = [header.index(column) if column in header else len(header) for column in columns]
    for line, row in _records(path, lines, delimiter, header_line + 1):
        if "".join(row[len(header) :]).strip():
            raise GazekitError(
                f"{path}, line {line}: {len(row)} values under {len(header)} columns. If numbers have decimal commas, "
                "separate the columns with semicolons; quote text that holds the separator."
            )
        if "".join(row).strip():
            yield line, [row[index].strip() if index < len(row) else "" for index in indices]


def _records(path: Path, lines: Iterator[str], delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it begins."""
    # The added line is an empty record, unless a quotation mark is still open and has taken all the rest as its text.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    line, last_line, record = first_line, first_line, []
    for record in reader:
        yield line, record
        last_line, line = line, first_line + reader.line_num
    if record:
        raise GazekitError(f"{path}, line {last_line}: a quotation mark is never closed. Close or remove it.")


def _find_header(
    path: Path, lines: Iterator[str], required: Sequence[str], optional: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The delimiter, number and names of the first line that holds all required columns, and at least one."""
    closest: list[str] = []
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if set(required) <= set(header) and not {*required, *optional}.isdisjoint(header):
                return delimiter, number, header
            closest = max(closest, [column for column in required if column in header], key=len)
    missing = ", ".join(column for column in required if column not in closest) or " or ".join(optional[:2])
    raise GazekitError(f"{path} has no column {missing}. It needs a header line with {','.join(required) or missing}.")
