"""An export's folder, in which only the files of the last export are replaced."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.storage import write_whole

LIST_FILE = ".gazekit-export"
"""Names the files of an export, which the next one may replace."""


@contextmanager
def replacing(out: Path, known_files: Sequence[str]) -> Iterator[Path]:
    """A hidden folder, whose files take the place of the last export's. `known_files` are those of its format."""
    is_new, aside, lock = not out.exists(), out / f"{LIST_FILE}-unfinished", out / f"{LIST_FILE}.lock"
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock):
            before = _last_exports_files(out)
            if before and not set(known_files) <= set(before):
                raise GazekitError(f"{out} holds an export in another format. Name another folder with --out.")
            _require_free(out, known_files, before)
            shutil.rmtree(aside, ignore_errors=True)  # of one that was killed
            aside.mkdir()
            try:
                yield aside
                _move_in(aside, out, before)
            finally:
                shutil.rmtree(aside, ignore_errors=True)
    finally:
        with suppress(OSError):
            lock.unlink(missing_ok=True)
            if is_new:
                out.rmdir()


def _last_exports_files(out: Path) -> list[str]:
    try:
        return TypeAdapter(list[str]).validate_json((out / LIST_FILE).read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError as error:
        raise DamagedFileError(f"{out / LIST_FILE} is damaged. Name another folder with --out.") from error


def _move_in(aside: Path, out: Path, before: list[str]) -> None:
    files = sorted(path.relative_to(aside).as_posix() for path in aside.rglob("*") if path.is_file())
    _require_free(out, files, before)
    write_whole(out / LIST_FILE, json.dumps([*before, *files]).encode())
    for file in files:
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (aside / file).replace(out / file)
    for path in (out / file for file in set(before) - set(files)):
        if path.resolve().is_relative_to(out.resolve()):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(path.parent)
    write_whole(out / LIST_FILE, json.dumps(files).encode())


def _require_free(out: Path, files: Sequence[str], before: list[str]) -> None:
    for file in sorted(set(files).difference(before)):
        if (out / file).exists():
            raise GazekitError(f"{out / file} exists, and is from no export. Name another folder with --out.")
