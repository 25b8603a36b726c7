"""CSV files as people and spreadsheets save them: any delimiter, decimal commas, title rows, extra columns."""

import csv
import io
import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazekit.errors import GazekitError, unknown
from gazekit.geometry.arrays import Floats, Ints
from gazekit.reports.csv_file import RowWriter
from gazekit.storage import staged
from gazekit.text_file import lines_of, opened, require_decoded, require_small

MAX_TITLE_LINES = 30
MAY_BE_THOUSANDS = "may be a fraction or have a thousands separator. Save it without separators."
_BATCH_CELLS = 50_000
"""Only this many are Python objects at a time, which take ten times the room of their text."""
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Table:
    path: Path
    lines: Ints
    """Where each row stands in the file, for messages."""
    cells: dict[str, NDArray[Any]]
    """Arrays of strings."""
    delimiter: str = ","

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

    def refuse_thousands(self, *columns: str, marks: str = ".,") -> None:
        for mark in marks:
            if cell := doubtful_thousands([self.cells[column] for column in columns], mark):
                row = min(int(row) for column in columns for row in np.flatnonzero(self.cells[column] == cell))
                raise self.fault(row, f"{cell} {MAY_BE_THOUSANDS}")


class _Header(NamedTuple):
    delimiter: str
    names: list[str]
    lines: list[str]
    """As they stand in the file: any title above it, and then its own."""


Row = dict[str | int, str]
"""The cells of the columns that were asked for by their names, and the others by their positions."""


def doubtful_thousands(columns: Sequence[Iterable[str]], mark: str) -> str | None:
    """1,204 may be a fraction or a thousand and more, unless another value such as 1340 or 87,125 tells."""
    doubtful, telling = re.compile(rf"-?[1-9]\d?[{mark}]\d{{3}}"), re.compile(rf"\d{{4}}|(\d{{3}}|\b0)[{mark}]\d{{3}}")
    if any(map(telling.search, chain.from_iterable(columns))):
        return None
    return next(filter(doubtful.fullmatch, chain.from_iterable(columns)), None)


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns, as text without surrounding space. Empty rows are left out.

    An `optional` column that is absent is empty. With such columns, any other is refused, since it may be one misspelt.
    """
    required, columns = columns, [*columns, *optional]
    numbers: list[Ints] = [np.empty(0, np.int64)]
    cells: dict[str, list[NDArray[Any]]] = {column: [np.empty(0, np.dtypes.StringDType())] for column in columns}
    require_small(path)
    with opened(path) as file:
        header = _find_header(path, lines := lines_of(path, file), required, optional)
        rows = _rows(path, lines, header, required, optional)
        while batch := list(islice(rows, _BATCH_CELLS // len(columns))):
            numbers.append(np.array([line for line, _ in batch]))
            for index, column in enumerate(columns):
                cells[column].append(np.array([row[index] for _, row in batch], np.dtypes.StringDType()))
    whole = {column: np.concatenate(cells.pop(column)) for column in columns}
    return Table(path, np.concatenate(numbers), whole, header.delimiter)


def edit_table(
    path: Path,
    columns: Sequence[str],
    edit: Callable[[Iterator[Row]], Iterable[Row]],
    optional: Sequence[str] = (),
    blank: str = "",
) -> None:
    """Replaces a table's rows with what `edit` makes of them, a row at a time.

    What a person has added stays: other columns, a title, the separator and the encoding. `blank` fills the other
    columns of a new row.
    """
    path = path.resolve()
    with staged(path) as aside, opened(path, newline="") as file:
        header = _find_header(path, lines := lines_of(path, file), columns, ())
        keys = {header.names.index(column): column for column in (*columns, *optional) if column in header.names}

        def rows() -> Iterator[Row]:
            for line, cells in _records(path, lines, header.delimiter, len(header.lines) + 1):
                row: Row = {keys.get(index, index): cell for index, cell in enumerate(cells)}
                require_decoded(path, line, [row.setdefault(column, "") for column in columns])
                if any(cells):
                    yield row

        def cells_of(row: Row) -> list[str]:
            width = max([len(header.names), *(key + 1 for key in row if isinstance(key, int))])
            return [row.get(keys.get(index, index), blank) for index in range(width)]

        aside.touch()
        shutil.copymode(path, aside)
        with aside.open("w", encoding=file.encoding, errors=file.errors, newline="") as edited:
            edited.writelines(line.rstrip("\r\n") + "\n" for line in header.lines)
            RowWriter(edited, header.delimiter).add(map(cells_of, edit(rows())))


def has_other_cells(row: Row, blank: str = "") -> bool:
    """Whether a person has written into the row's other columns."""
    return any(cell.strip() not in ("", blank) for key, cell in row.items() if isinstance(key, int))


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


def _rows(
    path: Path, lines: Iterator[str], found: _Header, required: Sequence[str], optional: Sequence[str]
) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of those columns, for each row below the header."""
    delimiter, header_line, header = found.delimiter, len(found.lines), found.names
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
            yield line, require_decoded(path, line, [row[i].strip() if i < len(row) else "" for i in indices])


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


def _find_header(path: Path, lines: Iterator[str], required: Sequence[str], optional: Sequence[str]) -> _Header:
    """The first line that holds all required columns, and at least one."""
    closest: list[str] = []
    passed = []
    for line in islice(lines, MAX_TITLE_LINES + 1):
        passed.append(line)
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if set(required) <= set(header) and not {*required, *optional}.isdisjoint(header):
                return _Header(delimiter, header, passed)
            closest = max(closest, [column for column in required if column in header], key=len)
    missing = ", ".join(column for column in required if column not in closest) or " or ".join(optional[:2])
    raise GazekitError(f"{path} has no column {missing}. It needs a header line with {','.join(required) or missing}.")
