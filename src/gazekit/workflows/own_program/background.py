"""An engine in a process of its own. A thread would share Python's lock with the user's drawing loop.

The user's side has no thread either. It reads what has arrived whenever it is asked for something.
"""

import multiprocessing
import os
import queue
import signal
import threading
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from gazekit.errors import GazekitError
from gazekit.protocols.scene import SECOND_NS
from gazekit.runs.run import Run
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.predictor import Predictor
from gazekit.video.camera import now_ns
from gazekit.workflows.own_program.engine import Engine

KEPT_GAZES = 108_000
"""An hour's, for a program that never asks for them."""
CLOSING_S = 30
NICENESS = 5
"""Where cores are few, the drawing comes first."""


class _Answer(NamedTuple):
    number: int
    """Of its call. Ctrl+C can leave an earlier one's on its way."""
    value: Any = None
    error: Exception | None = None


class _Stopped(NamedTuple):
    error: Exception


class Background:
    def __init__(self, run: Run, **options: Any) -> None:
        from joblib.externals.loky.backend import get_context

        self._gazes: deque[Gaze] = deque(maxlen=KEPT_GAZES)
        self._latest: Gaze | None = None
        self._calls, self._answer = 0, _Answer(0)
        self._failure: Exception | None = None
        self._pipe, far_end = multiprocessing.Pipe()
        with far_end:  # loky does not import the user's script again, so that needs no __main__ guard
            self._process = get_context("loky").Process(target=_serve, args=(far_end, run, options), daemon=True)
            self._process.start()

    def next_gaze(self) -> Gaze:
        while not self._gazes:
            self._receive(wait=True)
        return self._gazes.popleft()

    def latest(self) -> Gaze | None:
        self.keep_up()
        return self._latest

    def new_gazes(self) -> list[Gaze]:
        self.keep_up()
        return [self._gazes.popleft() for _ in range(len(self._gazes))]

    def keep_up(self) -> None:
        self._receive()
        if self._latest and now_ns() - (self._latest.time_ns or 0) > SECOND_NS:
            self.call("screen")  # after a long wait, more is on its way than the pipe could hold

    def predictor(self) -> Predictor:
        raise GazekitError("A Tracker in the background has its predictor in another process.")

    def call(self, method: str, *arguments: Any) -> Any:
        """Waits for at most a frame, beside the work itself."""
        self._calls += 1
        self.tell(method, *arguments, number=self._calls)
        while self._answer.number != self._calls:
            self._receive(wait=True)
        if self._answer.error:
            raise self._answer.error
        return self._answer.value

    def tell(self, method: str, *arguments: Any, number: int = 0) -> None:
        """Only a call with a number is answered. Raises what has stopped the engine, so nothing is told in vain."""
        self._receive()
        with suppress(OSError):  # it has ended just now, and the next `_receive` says why
            self._pipe.send((number, method, arguments))

    def _receive(self, wait: bool = False) -> None:
        """Takes all that has arrived. Raises what has stopped the engine."""
        try:
            while not self._failure and (wait or self._pipe.poll()):
                wait = False
                for message in self._pipe.recv():
                    if isinstance(message, Gaze):
                        self._gazes.append(message)
                        self._latest = message
                    elif isinstance(message, _Answer):
                        self._answer = message
                    else:
                        self._failure = message.error
        except (EOFError, OSError):
            self._failure = GazekitError("The tracker has stopped. What it has recorded is kept.")
        if self._failure:
            raise self._failure

    def close(self) -> None:
        """The engine ends when its pipe does, as it also would if this program were killed."""
        self._pipe.close()
        self._process.join(CLOSING_S)


def _serve(pipe: Connection, run: Run, options: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the user's program's to handle
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    outbox: queue.SimpleQueue[Gaze | _Answer | _Stopped] = queue.SimpleQueue()
    sender = threading.Thread(target=_send, args=(pipe, outbox))
    sender.start()
    try:
        with Engine(run, **options) as engine:
            for gaze in engine:
                outbox.put(gaze)
                while pipe.poll():
                    if (answer := _carry_out(engine, *pipe.recv())).number:
                        outbox.put(answer)
                    elif answer.error:
                        raise answer.error
    except Exception as error:
        outbox.put(_Stopped(error))
    sender.join()


def _carry_out(engine: Engine, number: int, method: str, arguments: tuple[Any, ...]) -> _Answer:
    try:
        return _Answer(number, getattr(engine, method)(*arguments))
    except Exception as error:  # the caller's to handle, as in the foreground; a recording goes on
        return _Answer(number, error=error)


def _send(pipe: Connection, outbox: "queue.SimpleQueue[Gaze | _Answer | _Stopped]") -> None:
    """On a thread, since the pipe fills up while the user's program waits."""
    with suppress(OSError):
        while True:
            messages = [outbox.get(), *(outbox.get() for _ in range(outbox.qsize()))]
            pipe.send(messages)
            if isinstance(messages[-1], _Stopped):
                return
