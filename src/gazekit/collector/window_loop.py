"""The loop that records a protocol in a window on this computer."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from gazekit.collector.feed import Feed
from gazekit.collector.recorder import Recorder
from gazekit.display.window import Window
from gazekit.errors import GazekitError
from gazekit.protocols.cards import Advice
from gazekit.recording.live.writer import SessionWriter
from gazekit.recording.tombstones import ForgottenError
from gazekit.video.camera import now_ns

POLL_S = 0.003
"""Neither toolkit stamps a press at its source, so this is how late a stamp can be."""
DISPLACED = Advice("This window must be in front, and full screen.", blocks=True)


def record_in_window(recorder: Recorder, window: Window, feed: Feed) -> None:
    """Returns when the protocol is through, or the person has finished early."""
    runner, drawn, in_place = recorder.runner, None, True
    while not runner.finished and not window.closed:
        presses, frame = window.presses(), feed.newest()
        was_in_place, in_place = in_place, window.in_place
        if was_in_place and not in_place:
            recorder.disturb(now_ns())
        recorder.advise(feed.advice() if in_place else DISPLACED)
        for press in presses:
            recorder.press(press)
        recorder.tick(now_ns())
        if drawn == runner.scene_id:
            window.refresh(frame)
        else:
            drawn = runner.scene_id
            recorder.shown(drawn, window.show(runner.scene, frame))
        time.sleep(POLL_S)


class Recording(Protocol):
    @property
    def writer(self) -> SessionWriter | None: ...

    @property
    def completed(self) -> bool: ...


@contextmanager
def ending(recording: Recording) -> Iterator[None]:
    """Ends the session in good order, whatever stops the block. Ctrl+C is one way to finish."""
    try:
        with suppress(KeyboardInterrupt):
            yield
    except GazekitError as error:
        if not recording.writer or isinstance(error, ForgottenError):
            raise
        with suppress(GazekitError, OSError):  # the disk may be what failed
            recording.writer.end(completed=False)
        raise GazekitError(f"{error}\nWhat was recorded until then is kept in {recording.writer.folder}") from error
    else:
        if recording.writer:
            recording.writer.end(recording.completed)
    finally:
        if recording.writer:
            recording.writer.close()
