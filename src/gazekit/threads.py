"""Overlaps work that leaves Python's lock, as reading, hashing and decoding do."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice, repeat, takewhile
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

FILE_THREADS = 4


def prefetched(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = 1, depth: int = 1
) -> Generator[Result, None, None]:
    """`map` on other threads, `depth` items ahead of the caller. An error or Ctrl+C leaves the rest undone."""
    with ThreadPoolExecutor(threads) as pool:
        coming: deque[Future[Result]] = deque()
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > depth:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)


def ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, each made on another thread while the caller works on the one before."""
    with closing(prefetched(lambda _: list(islice(items, 1)), repeat(None))) as made:
        yield from (one[0] for one in takewhile(bool, made))


def for_files(function: Callable[[Item], Result], files: Iterable[Item]) -> Iterator[Result]:
    """`map`, for a few files at a time."""
    return prefetched(function, files, FILE_THREADS, 8 * FILE_THREADS)
