"""What every importer yields, and what helps it to read."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.ordering import natural_key
from gazekit.recording.devices.device import Device
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study, choose

MAX_SEARCH_DEPTH = 4


@dataclass(frozen=True)
class Incoming:
    """A session that has been checked, and is not stored yet."""

    origin: Path
    participant: str
    device_name: str
    name: str
    info: SessionInfo
    files: dict[str, Path | bytes]
    """By their path in the stored session: a file to copy, or the content."""
    device: Device | None = None


@dataclass(frozen=True)
class Unread:
    """A session that lies wholly in the folder `origin`. It is not read again while nothing there has changed."""

    origin: Path
    participant: str
    device_name: str
    name: str
    read: Callable[["Unread"], Incoming]


@dataclass(frozen=True)
class Deferred:
    """A session of a large data set. It is only listed at first, and then read by any worker."""

    origin: Path
    participant: str
    device_name: str
    name: str
    sources: Sequence[Path]
    """Files and folders whose size or time changes when the session does."""
    read: Callable[[Path], tuple[SessionInfo, dict[str, Path | bytes], Device | None]]
    """Gives what an `Incoming` has. It may write large files into the given folder itself. It must be picklable."""


@dataclass(frozen=True)
class Importer:
    """A format that `gazekit import` reads."""

    read: Callable[[Study, Path, str | None, str | None], Iterable[Incoming | Unread | Deferred]]
    """From the path, and the participant and device that the user has named."""
    credit: str | None = None
    """For the card of a dataset that has sessions whose `dataset` is this importer's name."""
    takes_studies: bool = False
    """Whether a path that is another study is merged whole."""


def names_to_import(what: str, wanted: str | None, found: Iterable[str]) -> dict[str, str]:
    """The participants or devices to take, each with its name in the study.

    A wanted name renames the only one that was found, and picks one from several.
    """
    names = list(dict.fromkeys(found))
    if wanted is None:
        return {name: name for name in names}
    picked = choose(what, wanted if len(names) > 1 else None, names)
    return {picked: picked if len(names) > 1 else wanted}


def find_below(path: Path, pattern: str) -> list[Path]:
    """The shallowest files that match, so that a data set may be named by any folder down to one participant's."""
    matches = (list(path.resolve().glob("[!._]*/" * depth + pattern)) for depth in range(MAX_SEARCH_DEPTH + 1))
    return sorted(next(filter(None, matches), []), key=lambda file: natural_key(file.as_posix()))


def read_numbers(file: Path, columns: Sequence[int], delimiter: str | None = None) -> Floats:
    """Columns of a data set's text file that has no header."""
    try:
        with warnings.catch_warnings(action="error"):  # an empty file is only a warning to NumPy
            rows = np.loadtxt(file, delimiter=delimiter, usecols=columns, ndmin=2, encoding="utf-8-sig")
        return np.asarray_chkfinite(rows)
    except (OSError, ValueError, UserWarning) as error:
        raise GazekitError(f"{file} is missing or is not as published ({error}). Download it again.") from error


def npy_bytes(array: ArrayLike) -> bytes:
    content = io.BytesIO()
    np.save(content, np.ascontiguousarray(array))
    return content.getvalue()
