"""An export's folder, in which only the files of the last export are replaced."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.storage import hidden_beside, remove, write_whole

LIST_FILE = ".gazekit-export"
"""Names the files of an export, which the next one may replace."""


@contextmanager
def replacing(out: Path, known_files: Sequence[str]) -> Iterator[Path]:
    """A hidden folder, whose files take the place of the last export's. No other file is touched."""
    before, is_new = json.loads((out / LIST_FILE).read_text()) if (out / LIST_FILE).is_file() else [], not out.exists()

    def require_free(files: Sequence[str]) -> None:
        for file in (file for file in files if (out / file).exists() and file not in before):
            raise GazekitError(f"{out / file} exists, and is from no export. Name another folder with --out.")

    require_free(known_files)
    (aside := hidden_beside(out / "export")).mkdir(parents=True)
    try:
        yield aside
        require_free(files := sorted(path.relative_to(aside).as_posix() for path in aside.rglob("*") if path.is_file()))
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
    finally:
        remove(aside)
        if is_new and not any(out.iterdir()):
            out.rmdir()
