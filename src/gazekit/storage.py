"""Settings files: checked on load, marked with their format, and written whole or not at all."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.version import __version__

EXPLORER_FILES = {"Thumbs.db", "desktop.ini"}
"""Windows leaves these in folders that someone has looked into."""
OWNER_ONLY = 0o600
Model = TypeVar("Model", bound=BaseModel)
Migration = Callable[[dict[str, Any]], dict[str, Any]]


class Settings(BaseModel):
    """Frozen, typed and checked on load. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Stored(Settings):
    """The JSON file with which a session, a dataset or a run describes itself. It is written in the newest format."""

    NEWEST_FORMAT: ClassVar[int] = 3
    MIGRATIONS: ClassVar[dict[int, Migration]] = {}
    """For a format, what turns its content into that of the next. New optional keys need none."""

    format_version: int = Field(default_factory=lambda: Stored.NEWEST_FORMAT)
    tool_version: str = __version__

    @classmethod
    def read(cls, path: Path, text: str | None = None) -> Self:
        """`text` is for a description that is only a part of the file."""
        try:
            content = json.loads(path.read_bytes() if text is None else text)
            if (version := content["format_version"]) > cls.NEWEST_FORMAT:
                raise GazekitError(
                    f"{path} is in format {version}, and gazekit {__version__} reads up to format "
                    f"{cls.NEWEST_FORMAT}. Upgrade gazekit to open it."
                )
            for older, migrate in sorted(cls.MIGRATIONS.items()):
                content = migrate(content) if older >= version else content
            return cls.model_validate(content | {"format_version": cls.NEWEST_FORMAT})
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise DamagedFileError(f"{path} is damaged ({explain(error)}). Run: gazekit check") from error

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2).encode() + b"\n")


def explain(error: Exception) -> str:
    """One line for a failure to parse or validate, with each key that is at fault."""
    if not isinstance(error, ValidationError):
        return str(error)
    faults = [(".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()]
    return "; ".join(f"{key}: {message}" if key else message for key, message in faults)


def validated(model: type[Model], content: Any, where: Path | str) -> Model:
    """`content` as a `model`, or an error that names `where` it came from and the keys at fault."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise GazekitError(f"{where}: {explain(error)}") from error


def hidden_beside(final: Path) -> Path:
    return final.with_name(f".staged-{uuid.uuid4().hex[:12]}{final.suffix}")


@contextmanager
def staged(final: Path) -> Iterator[Path]:
    """A hidden path beside `final`. The file or folder made there takes its place if the block succeeds.

    A file replaces an older one. A folder does not: the rename fails where one with content is there.
    """
    final.parent.mkdir(parents=True, exist_ok=True)
    aside = hidden_beside(final)
    try:
        yield aside
        aside.replace(final)
    finally:
        with suppress(OSError):
            remove(aside)


def remove(path: Path) -> None:
    """A file or a folder. Recordings are read-only, and Windows deletes nothing that is."""
    for each in [path, *path.rglob("*")]:
        if not each.is_symlink():
            each.chmod(each.stat().st_mode | stat.S_IWUSR)
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def remove_while_in_use(folder: Path) -> None:
    """It is renamed first, so that another process can add nothing to it meanwhile."""
    with suppress(FileNotFoundError):
        remove(folder.rename(hidden_beside(folder)))


def write_whole(path: Path, content: bytes, is_secret: bool = False) -> None:
    """After a crash, `path` holds the old content or the new, never a part. Only its owner can read a secret."""
    with staged(path) as aside, aside.open("wb") as file:
        if is_secret:
            aside.chmod(OWNER_ONLY)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short key that changes whenever the `repr` of any part does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def folder_state(folder: Path) -> str:
    """A key that changes whenever a file in it is written, replaced, added or removed. No file is read."""
    states, waiting = [], [os.fspath(folder)]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):  # a broken link, or another command at work
                    state = entry.stat()
                    states.append((entry.path, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
                    waiting += [entry.path] * entry.is_dir(follow_symlinks=False)
                    states += [(uuid.uuid4().hex, 0, 0, 0)] * (entry.is_symlink() and entry.is_dir())  # not followed
    return digest(sorted(states))


def disk_bytes(path: Path) -> int:
    total = 0
    for file in [path, *path.rglob("*")]:
        with suppress(FileNotFoundError):  # another command may be at work
            total += file.stat().st_size if file.is_file() else 0
    return total
