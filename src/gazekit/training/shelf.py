"""Arrays kept in a nameless temporary file, so that memory does not grow with a dataset's images."""

import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from gazekit.geometry.arrays import Ints

CHUNK_ROWS = 256


class Shelf:
    """A list of byte strings on the disk. Threads may read it at once."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends, self._lock = array("q", [0]), threading.Lock()

    def append(self, content: bytes) -> None:
        self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(content))

    def take(self, indices: Iterable[int]) -> list[bytes]:
        taken = []
        with self._lock:
            for index in indices:
                self._file.seek(self._ends[index])
                taken.append(self._file.read(self._ends[index + 1] - self._ends[index]))
        return taken


def chunks(indices: Ints, rows: int = CHUNK_ROWS) -> Iterator[Ints]:
    return (indices[start : start + rows] for start in range(0, len(indices), rows))


def evenly(count: int, most: int) -> Ints:
    """All indices below `count`, or `most` of them spread over that range."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
