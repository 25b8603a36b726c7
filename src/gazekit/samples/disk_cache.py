"""Arrays kept in a nameless temporary file, so that memory does not grow with a dataset's images."""

import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from gazekit.errors import GazekitError


class DiskCache:
    """A list of byte strings on the disk. Threads may read it at once."""

    def __init__(self) -> None:
        with _naming_the_folder():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._ends, self._lock = array("q", [0]), threading.Lock()

    def append(self, content: bytes) -> None:
        with _naming_the_folder():
            self._file.seek(self._ends[-1])
            self._ends.append(self._ends[-1] + self._file.write(content))
            self._file.flush()

    def take(self, indices: Iterable[int]) -> list[bytes]:
        taken = []
        with self._lock:
            for index in indices:
                self._file.seek(self._ends[index])
                taken.append(self._file.read(self._ends[index + 1] - self._ends[index]))
        return taken


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    """The system's error for a nameless file names no place."""
    try:
        yield
    except OSError as error:
        raise GazekitError(
            f"The samples can't be kept in {tempfile.tempdir or 'a temporary folder'} ({error.strerror}). Free some "
            "space there, or set TMPDIR to a folder with more."
        ) from error


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what a full disk has refused
        file.close()
