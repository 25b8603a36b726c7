"""Overlaps work that leaves Python's lock, as reading, hashing and decoding do."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

FILE_THREADS = 4


def ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, each made on another thread while the caller works on the one before."""

    def one_or_none() -> list[Item]:
        return list(islice(items, 1))

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(one_or_none)
        while made := coming.result():
            coming = thread.submit(one_or_none)
            yield made[0]


def for_files(function: Callable[[Item], Result], files: Iterable[Item]) -> Iterator[Result]:
    """`map`, for a few files at a time. An error or Ctrl+C cancels those that have not begun."""
    with ThreadPoolExecutor(FILE_THREADS) as threads:
        yield from threads.map(function, files)
