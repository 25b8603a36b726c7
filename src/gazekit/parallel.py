"""Runs independent tasks in this process, on a pool of processes, or on a Dask cluster, with the same code."""

import logging
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import cv2
from threadpoolctl import ThreadpoolController, threadpool_limits

from gazekit.errors import GazekitError, import_extra

CONNECT_TIMEOUT_S = 4
WORKER_RETURN_TIMEOUT_S = 60
"""How long a cluster may be without any worker in the middle of a job."""
MAX_TASKS_IN_FLIGHT = 2000
WORTH_A_PROCESS_S = 2
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

Task = TypeVar("Task")
Result = TypeVar("Result")


class Workers:
    """Where tasks run. Use it in a `with` block. Processes start when first needed, and serve every `run` after.

    `jobs` is the number of processes (default: one for each core), and `cluster` a Dask scheduler's address.
    Without a cluster, one job or a lone task runs in this process, with the threads that this process allows.
    Elsewhere each task has one thread.
    """

    def __init__(self, jobs: int | None = None, cluster: str | None = None) -> None:
        self._jobs, self._cluster = jobs, cluster
        self._executor: Executor | None = None
        self._client: Any = None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        if self._cluster is not None:
            self._client = self._resources.enter_context(_connect(self._cluster))
            self._executor = self._client.get_executor(pure=False)
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @property
    def count(self) -> int:
        """How many tasks can run at once."""
        if self._client is not None:
            return sum(self._client.nthreads().values())
        from joblib import cpu_count

        return self._jobs or int(cpu_count())

    def expect(self, cpu_s: float) -> None:
        """Lowers the default number of processes to as many as this much work repays. Call it before `run`."""
        if self._jobs is None and self._client is None:
            self._jobs = min(self.count, max(1, int(cpu_s / WORTH_A_PROCESS_S)))

    def run(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """Each task with its result, as they finish. The first error is raised here.

        `function` must be importable, and tasks and results picklable. A cluster may run a task twice.
        """
        if self._client is None and (len(tasks) < 2 or self.count == 1):
            yield from ((task, function(task)) for task in tasks)
            return
        self._executor = self._executor or self._resources.enter_context(_process_pool(self.count))
        waiting, running = iter(tasks), dict[Future[Result], Task]()
        try:
            while True:
                for task in islice(waiting, MAX_TASKS_IN_FLIGHT - len(running)):
                    running[self._executor.submit(_run_on_one_thread, function, task)] = task
                if not running:
                    return
                for future in self._finished(running):
                    yield running.pop(future), future.result()
        except self._losses() as error:
            raise GazekitError(
                "A worker was lost, perhaps for lack of memory. Run the command again, with fewer --jobs if it recurs."
                if self._client is None
                else f"The cluster at {self._cluster} stopped or keeps losing workers. Mend it and run this again."
            ) from error

    def in_order(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """As `run`, but a result waits for those of the tasks before it."""
        finished, early = self.run(function, tasks), dict[int, Result]()
        for task in tasks:
            while id(task) not in early:
                other, result = next(finished)
                early[id(other)] = result
            yield task, early.pop(id(task))

    def _finished(self, running: dict[Future[Result], Task]) -> set[Future[Result]]:
        """Waits for at least one task, unless nobody is left to run it."""
        last_worker_s = time.monotonic()
        while not (done := wait(running, timeout=1, return_when=FIRST_COMPLETED).done):
            if self.count:
                last_worker_s = time.monotonic()
            elif time.monotonic() - last_worker_s > WORKER_RETURN_TIMEOUT_S:
                raise BrokenExecutor
        return done

    def _losses(self) -> tuple[type[BaseException], ...]:
        """The errors that mean lost workers rather than a failed task."""
        if self._client is None:
            return (BrokenExecutor,)
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError

        return BrokenExecutor, CancelledError, ClosedClientError, CommClosedError, KilledWorker


class OneThread:
    """Holds OpenCV and the thread pools that are loaded now, all or those of one API, to one thread within a block.

    Finding the pools takes milliseconds, and entering a block microseconds.
    """

    def __init__(self, user_api: str | None = None) -> None:
        pools = [pool for pool in ThreadpoolController().lib_controllers if user_api in (None, pool.user_api)]
        self._dials = [(cv2.getNumThreads, cv2.setNumThreads), *((p.get_num_threads, p.set_num_threads) for p in pools)]

    @contextmanager
    def __call__(self) -> Iterator[None]:
        before = [(set_threads, count) for get_threads, set_threads in self._dials if (count := get_threads()) != 1]
        for set_threads, _ in before:
            set_threads(1)
        try:
            yield
        finally:
            for set_threads, count in before:
                set_threads(count)


def one_thread() -> AbstractContextManager[None]:
    """Gives tasks in this process the one thread that they have in a worker, and so the very same results."""
    return OneThread()()


@contextmanager
def _process_pool(count: int) -> Iterator[Executor]:
    """loky starts fresh interpreters without importing the caller's script, so that needs no `__main__` guard."""
    from joblib.externals import loky

    # loky replaces a worker that has grown by 300 MB, as training makes it, and loses no task by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    lifeline, held_by_parent = multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(count, initializer=_follow_parent, initargs=(lifeline,), env=_ONE_THREAD)
    with lifeline, held_by_parent:
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _follow_parent(lifeline: Connection) -> None:
    """Ends this worker when the parent's end of the pipe closes, which the system does even after a kill."""

    def wait_and_exit() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to handle
    threading.Thread(target=wait_and_exit, daemon=True).start()


def _run_on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    _limit_this_worker()
    return function(task)


@cache
def _limit_this_worker() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "dask[distributed]", "--cluster")
    for name in ("distributed.client", "tornado.application"):  # these log tracebacks for what `run` reports in a line
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        distributed.comm.resolve_address(address)  # a client that fails on a malformed one does not close cleanly
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GazekitError(
            f"No Dask scheduler answers at {address}. Give an address such as tcp://10.0.0.5:8786; "
            "docs/clusters.md shows how to start one."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError as error:
            raise GazekitError(f"The cluster at {address} has no workers. Run: dask worker {address}") from error
        yield client
