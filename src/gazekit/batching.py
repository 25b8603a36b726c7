"""Cuts rows into batches, and thins them."""

from collections.abc import Iterator

import numpy as np

from gazekit.geometry.arrays import Ints

CHUNK_ROWS = 256


def chunks(indices: Ints, rows: int = CHUNK_ROWS) -> Iterator[Ints]:
    return (indices[start : start + rows] for start in range(0, len(indices), rows))


def evenly(count: int, most: int) -> Ints:
    """All indices below `count`, or `most` of them spread over that range."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
