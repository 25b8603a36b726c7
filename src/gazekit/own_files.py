"""Replaces and removes gazekit's folders without harm to the files that a user has put into them."""

import logging
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from gazekit.storage import EXPLORER_FILES, file_sha256, remove

_LITTER = "|".join([*map(re.escape, [*EXPLORER_FILES, ".DS_Store"]), r"\.staged-[0-9a-f]{12}.*"])
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OwnFiles:
    """The files that gazekit makes in one kind of folder."""

    pattern: str
    """A regular expression for their paths within it."""

    def foreign(self, folder: Path) -> list[Path]:
        return [path for path in _files(folder) if not self._is_own(path, folder)]

    def remove(self, folder: Path) -> None:
        """The folder goes too, unless it has foreign files."""
        for path in _files(folder):
            if self._is_own(path, folder):
                remove(path)
        remove_empty(folder)

    def swap(self, incoming: Path, folder: Path, outgoing: Path) -> None:
        """Puts `incoming` in the place of `folder`, with its foreign files. The old version moves to `outgoing`."""
        for path in self.foreign(folder):
            link(path, incoming / path.relative_to(folder))
        if folder.exists():
            folder.rename(outgoing)
        incoming.rename(folder)

    def _is_own(self, path: Path, folder: Path) -> bool:
        return bool(re.fullmatch(f"{self.pattern}|(.*/)?({_LITTER})", path.relative_to(folder).as_posix()))


def is_edited(path: Path, sha256: str | None, written_after_it: Path) -> bool:
    """Whether somebody has changed a file that gazekit wrote. Where an older release kept no hash, the times tell."""
    if not path.is_file():
        return False
    if sha256:
        return file_sha256(path) != sha256
    return not written_after_it.exists() or path.stat().st_mtime_ns > written_after_it.stat().st_mtime_ns


def set_aside(path: Path) -> None:
    """Gives an edited file another name, before gazekit writes its own again."""
    names = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    _log.warning("%s had been edited, and is written anew. Your version is kept as %s.", path, kept.name)


def link(source: Path, destination: Path) -> None:
    """A second name for a file, or a copy where the file system has no hard links."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, destination, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(source, destination, follow_symlinks=False)


def remove_empty(folder: Path) -> None:
    """Those of a folder and its subfolders that have no file."""
    for inner, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            Path(inner).rmdir()


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
