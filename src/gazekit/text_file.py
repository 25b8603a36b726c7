"""Opens the tables and texts that people write, in the encodings that can be told for certain."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gazekit.errors import GazekitError

MAX_TABLE_BYTES = 200_000_000
MAX_LINE_LENGTH = 1_000_000
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_SAVE_AS_UTF_8 = "is not UTF-8, so its letters can't be told. Save it as UTF-8 (in Excel: CSV UTF-8)."


def read_text(path: Path) -> str:
    """A plain text, in any encoding that a table may have."""
    require_small(path)
    with opened(path) as file:
        if _UNDECODED.search(text := file.read()):
            raise GazekitError(f"{path} {_SAVE_AS_UTF_8}")
    return text


def require_small(path: Path) -> None:
    if not path.is_file():
        raise GazekitError(f"{path} is missing. docs/formats.md names the page that shows what it holds.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise GazekitError(f"{path} is past the limit for a table, {MAX_TABLE_BYTES // 10**6} MB.")


@contextmanager
def opened(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """As UTF-8 or UTF-16. No older code page is guessed, since the same bytes are other letters in each of them."""
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    try:
        with path.open(encoding=encoding, errors="surrogateescape", newline=newline) as file:
            yield file
    except (csv.Error, UnicodeError) as error:
        raise GazekitError(f"{path} can't be read as text ({error}). Save it as CSV in UTF-8.") from error


def require_decoded(path: Path, line: int, cells: list[str]) -> list[str]:
    """Other bytes do no harm in a title, or in a column that is not read."""
    if _UNDECODED.search("".join(cells)):
        raise GazekitError(f"{path}, line {line}: the file {_SAVE_AS_UTF_8}")
    return cells


def lines_of(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise GazekitError(f"{path} has a line of more than {MAX_LINE_LENGTH:,} characters. Save it as CSV.")
        yield line
