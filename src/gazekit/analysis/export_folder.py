"""An export's folder, in which only the last export's own, unedited files are replaced."""

import logging
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import TypeAdapter

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.own_files import is_edited
from gazekit.storage import Stored, file_sha256
from gazekit.table_file import read_table

LIST_FILE = ".gazekit-export"
UNFINISHED_FOLDER = f"{LIST_FILE}-unfinished"
PARTICIPANTS_FILE = "participants.tsv"
"""Of BIDS. It is brought up to date row by row, since authors add their own columns."""
DESCRIPTIONS = ("README", "dataset_description.json", "participants.json")
"""Of BIDS. Authors write into these before they publish, and then their version stays."""
_log = logging.getLogger(__name__)


class Contents(Stored):
    """`LIST_FILE`: what an export has written, and of whom."""

    files: dict[str, str | None] = {}
    """Each with the hash of what gazekit wrote, where that is known."""
    session_ids: dict[str, list[str]] = {}
    """By participant."""
    subjects: dict[str, str] = {}
    """In BIDS, each participant's label."""

    @classmethod
    def of(cls, folder: Path) -> Self:
        """Empty where there has been no export."""
        try:
            if (content := (folder / LIST_FILE).read_bytes()).startswith(b"["):
                return cls._of_format_2(folder, TypeAdapter(list[str]).validate_json(content))
            return cls.read(folder / LIST_FILE)
        except FileNotFoundError:
            return cls()
        except (DamagedFileError, ValueError) as error:
            raise DamagedFileError(f"{folder / LIST_FILE} is damaged. Name another folder with --out.") from error

    @classmethod
    def _of_format_2(cls, folder: Path, files: list[str]) -> Self:
        """That listed only the files, so the tables must tell whose they are."""
        names, subjects = [], {}
        with suppress(GazekitError):
            if PARTICIPANTS_FILE in files:
                cells = read_table(folder / PARTICIPANTS_FILE, ("name", "participant_id")).cells
                names = list(subjects := dict(zip(*(column.tolist() for column in cells.values()), strict=True)))
            else:
                names = read_table(folder / "quality.csv", ("participant",)).cells["participant"].tolist()
        return cls(files=dict.fromkeys(files), session_ids={name: [] for name in names}, subjects=subjects)

    def paths(self, folder: Path) -> dict[str, Path]:
        """Of those files that are still there. A list that names a place outside the folder is not obeyed."""
        paths = {file: folder / file for file in self.files}
        return {file: p for file, p in paths.items() if p.is_file() and p.resolve().is_relative_to(folder.resolve())}

    def edited(self, folder: Path) -> set[str]:
        paths = self.paths(folder).items()
        return {file for file, path in paths if is_edited(path, self.files[file], folder / LIST_FILE)}


class NewExport:
    """It is written into the hidden `folder`, whose files then take the place of the last export's."""

    def __init__(self, out: Path, known_files: Sequence[str]) -> None:
        self.out, self.folder, self.before = out, out / UNFINISHED_FOLDER, Contents.of(out)
        self.session_ids: dict[str, list[str]] = {}
        self.subjects: dict[str, str] = {}
        """These two are filled in as in `Contents`."""
        if self.before.files and not set(known_files) <= set(self.before.files):
            raise GazekitError(f"{out} holds an export in another format. Name another folder with --out.")
        self._require_replaceable(known_files)

    def move_in(self) -> None:
        paths = {path.relative_to(self.folder).as_posix(): path for path in self.folder.rglob("*") if path.is_file()}
        kept = self._require_replaceable(paths).intersection(DESCRIPTIONS)
        files: dict[str, str | None] = {file: file_sha256(path) for file, path in sorted(paths.items())}
        listed = {name: ids for name, ids in self.before.session_ids.items() if name in self.subjects}
        contents = Contents(files=files, session_ids=listed | self.session_ids, subjects=self.subjects)
        self._while_moving(contents, kept).write(self.out / LIST_FILE)
        for file in paths.keys() - kept:
            (self.out / file).parent.mkdir(parents=True, exist_ok=True)
            paths[file].replace(self.out / file)
        for file, path in self.before.paths(self.out).items():
            if file not in files:
                remove_with_empty_folders(path)
        contents.write(self.out / LIST_FILE)
        for file in sorted(kept):
            _log.info("%s has been edited, and is kept as it is.", self.out / file)

    def _while_moving(self, new: Contents, kept: Collection[str]) -> Contents:
        """The list that a kill would leave. It has old files and new ones, which were all written before it."""
        files = dict.fromkeys([*self.before.files, *new.files]) | {file: new.files[file] for file in kept}
        return Contents(
            files=files,
            session_ids=self.before.session_ids | new.session_ids,
            subjects=self.before.subjects | new.subjects,
        )

    def _require_replaceable(self, files: Collection[str]) -> set[str]:
        """Returns the edited files that an export can keep."""
        for file in sorted(set(files).difference(self.before.files)):
            if (self.out / file).exists():
                raise GazekitError(f"{self.out / file} exists, and is from no export. Name another folder with --out.")
        edited = self.before.edited(self.out)
        if others := sorted(edited.difference(DESCRIPTIONS, [PARTICIPANTS_FILE])):
            raise GazekitError(
                f"{self.out / others[0]} has been edited since it was exported, and would be replaced. Give it another "
                "name, or name another folder with --out."
            )
        return edited


@contextmanager
def replacing(out: Path, known_files: Sequence[str]) -> Iterator[NewExport]:
    """Nothing changes unless the block succeeds. `known_files` are those that every export of its format has."""
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with changing(out):
            (new := NewExport(out, known_files)).folder.mkdir()
            yield new
            new.move_in()
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()


@contextmanager
def changing(out: Path) -> Iterator[None]:
    """One command at a time. What an export has left unfinished is removed, before and after."""
    lock = out / f"{LIST_FILE}.lock"
    try:
        with FileLock(lock):
            shutil.rmtree(out / UNFINISHED_FOLDER, ignore_errors=True)
            try:
                yield
            finally:
                shutil.rmtree(out / UNFINISHED_FOLDER, ignore_errors=True)
    finally:
        with suppress(OSError):
            lock.unlink(missing_ok=True)


def remove_with_empty_folders(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(path.parent)
