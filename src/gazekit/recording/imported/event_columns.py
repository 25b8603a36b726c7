"""The events of an imported video, kept as arrays: a hardware tracker gives a million in a quarter of an hour."""

import math
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from gazekit.geometry.arrays import Ints
from gazekit.recording.session import Event
from gazekit.table_file import Table, rows_of


class EventColumns(Sequence[Event]):
    """Makes each `Event` when it is asked for. As objects they would take ten times the room."""

    def __init__(self, table: Table, times_ns: Ints) -> None:
        codes: dict[str, int] = {}
        kinds = np.fromiter((codes.setdefault(kind, len(codes)) for kind in table.cells["kind"]), np.int32, len(table))
        self._kinds = list(codes)
        self._columns = kinds, table.numbers("x_px", True), table.numbers("y_px", True), times_ns

    def __len__(self) -> int:
        return len(self._columns[0])

    def __iter__(self) -> Iterator[Event]:
        return (self._event(*row) for row in rows_of(*self._columns))

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> list[Event]: ...
    def __getitem__(self, index: int | slice) -> Event | list[Event]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        return self._event(*(column[index].item() for column in self._columns))

    def _event(self, kind: int, x_px: float, y_px: float, time_ns: int) -> Event:
        return Event(self._kinds[kind], "implicit", None if math.isnan(x_px + y_px) else (x_px, y_px), time_ns)
