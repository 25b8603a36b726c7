"""Hands a camera's frames to the encoder and the face check, on threads of their own, so that nobody waits."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from gazekit.collector.face_check import LOOK_PERIOD_NS, FaceCheck
from gazekit.protocols.cards import Advice
from gazekit.protocols.runner import READY
from gazekit.video.camera import Camera, Frame, now_ns

MAX_WAITING_FRAMES = 20
"""Under a second's worth, which is all that a crash can then take. Any more are dropped, and counted."""


class Feed:
    def __init__(self, camera: Camera, store: Callable[[Frame], None], check: FaceCheck | None) -> None:
        self._camera, self._store, self._check = camera, store, check
        self._waiting: queue.Queue[Frame] = queue.Queue(MAX_WAITING_FRAMES)
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        # Python waits for any other kind before it exits, so a program that forgot to close would record for ever.
        self._threads = [
            threading.Thread(target=self._run, args=(work,), name="feed", daemon=True)
            for work in (self._encode, self._watch)
        ]

    def __enter__(self) -> Self:
        self._camera.on_frame = self._offer
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Stores what is still waiting."""
        self._camera.on_frame = None
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def newest(self) -> Frame:
        """Raises what has stopped the camera or either thread."""
        if self._failure:
            raise self._failure
        return self._camera.peek()

    def advice(self) -> Advice:
        return self._check.advice(now_ns()) if self._check else READY

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._failure = error

    def _offer(self, frame: Frame) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(frame)

    def _encode(self) -> None:
        while not (self._stopping.is_set() and self._waiting.empty()):
            with suppress(queue.Empty):
                self._store(self._waiting.get(timeout=0.1))

    def _watch(self) -> None:
        while self._check and not self._stopping.is_set():
            self._check.look(self._camera.peek())
            self._stopping.wait(LOOK_PERIOD_NS / 2e9)
