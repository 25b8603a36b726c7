"""The loop of background logging: a preview, the proof that presses arrive, then a strip that shows it is on."""

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from gazekit.collector.background.listener import OFFER, Caret
from gazekit.collector.background.system import find_caret, listen
from gazekit.collector.feed import Feed
from gazekit.display.pygame_window import PygameWindow
from gazekit.display.screens import Monitor
from gazekit.errors import GazekitError
from gazekit.protocols.cards import Card, card_buttons, card_scene
from gazekit.protocols.scene import GREY, INK, MIST, RED, SECOND_NS, WHITE, Box, Circle, Press, Scene, Stage, Text
from gazekit.protocols.widgets import button
from gazekit.recording.live.log import Issued, Pressed, Shown
from gazekit.recording.live.writer import SessionWriter
from gazekit.video.camera import Frame, now_ns

PROOF_S = 20
CARET_DELAY_NS = 200_000_000
"""Time for a program to move its caret and say so."""
_POLL_S = 0.02
_PAUSED, _RECORDING = Issued(scene=0), Issued(scene=1, source="implicit")
_INTRODUCTION = Card(
    "Work as usual", "A strip at the top of the screen shows that recording is on. Pause or stop it there.", "Start"
)


class BackgroundLogger:
    completed = True
    """It has no end of its own to fall short of."""

    def __init__(self, stage: Stage, monitor: Monitor, open_writer: Callable[[], SessionWriter], zero_ns: int) -> None:
        self.writer: SessionWriter | None = None
        self._stage, self._monitor, self._open_writer, self._zero_ns = stage, monitor, open_writer, zero_ns
        self._arrived: queue.SimpleQueue[Press] = queue.SimpleQueue()
        self._keys: deque[Press] = deque()
        em = max(14.0, 0.6 * stage.em)
        self._em, self._strip = em, replace(stage, width=round(40 * em), height=round(2.4 * em))
        self._pause, self._stop = (Box(x * em, 0.3 * em, 5 * em, 1.8 * em, MIST, 0.4 * em) for x in (29.3, 34.7))

    def add_frame(self, frame: Frame) -> None:
        if self.writer:
            self.writer.add_frame(replace(frame, time_ns=frame.time_ns - self._zero_ns))

    def run(self, feed: Feed) -> None:
        with closing(listen(self._arrived.put)), closing(find_caret()) as caret:
            if not self._preview(feed):
                return
            with PygameWindow(self._strip, self._monitor, floating=True) as strip:
                if self._prove(strip):
                    self._record(strip, feed, caret)

    def _preview(self, feed: Feed) -> bool:
        """Whether the person wants to start."""
        with PygameWindow(self._stage, self._monitor) as window:
            shown = None
            while not window.closed:
                advice, frame = feed.advice(), feed.newest()
                if advice != shown:
                    window.show(card_scene(self._stage, _INTRODUCTION, shown := advice), frame)
                window.refresh(frame)
                for press in window.presses():
                    if press.key == "escape" or card_buttons(self._stage)[1].contains(press.point_px):
                        return False
                    if not advice.blocks:
                        return True
                time.sleep(_POLL_S)
        return False

    def _prove(self, strip: PygameWindow) -> bool:
        """A missing permission gives no error, only silence. Presses in our own window would prove nothing."""
        strip.show(self._strip_scene("To begin, click in another program and press a key", GREY, None))
        missing, start_ns = {"click", "key"}, now_ns()
        while missing:
            if now_ns() - start_ns > PROOF_S * SECOND_NS:
                raise GazekitError(
                    f"No {' and no '.join(sorted(missing))} from another program arrived within {PROOF_S} s. On macOS, "
                    f"allow this terminal under Privacy & Security, in Accessibility and Input Monitoring. {OFFER}"
                )
            if self._stopped(strip, strip.presses()):
                return False
            missing -= {press.kind for press in self._take_arrived() if press.time_ns > start_ns}
            time.sleep(_POLL_S)
        return True

    def _record(self, strip: PygameWindow, feed: Feed, caret: Caret) -> None:
        self.writer = writer = self._open_writer()
        writer.add(_RECORDING)
        paused, shown = False, None
        while not self._stopped(strip, presses := strip.presses()):
            feed.newest()
            paused ^= any(self._pause.contains(press.point_px) for press in presses)
            advice = feed.advice()
            hindrance = "Paused" if paused else advice.text if advice.blocks else ""
            if hindrance != shown:
                scene = self._strip_scene(hindrance or "Recording", GREY if hindrance else RED, paused)
                shown, onset_ns = hindrance, strip.show(scene)
                writer.add(Shown(time_ns=onset_ns - self._zero_ns, scene=(_PAUSED if hindrance else _RECORDING).scene))
            self._log_presses(writer, caret)
            time.sleep(_POLL_S)

    def _log_presses(self, writer: SessionWriter, caret: Caret) -> None:
        arrived = self._take_arrived()
        self._keys.extend(press for press in arrived if press.kind == "key")
        ready = [press for press in arrived if press.kind != "key"]
        while self._keys and now_ns() - self._keys[0].time_ns > CARET_DELAY_NS:
            press = self._keys.popleft()
            ready.append(replace(press, point_px=caret.after(press.time_ns)))
        for press in ready:
            time_ns, (left, top) = press.time_ns - self._zero_ns, self._monitor.corner_px
            if writer.source_at(time_ns):
                point_px = press.point_px and (press.point_px[0] - left, press.point_px[1] - top)
                writer.add(Pressed(time_ns=time_ns, kind="key" if press.kind == "key" else "click", point_px=point_px))

    def _take_arrived(self) -> list[Press]:
        return [self._arrived.get() for _ in range(self._arrived.qsize())]

    def _stopped(self, strip: PygameWindow, presses: list[Press]) -> bool:
        return strip.closed or any(self._stop.contains(press.point_px) for press in presses)

    def _strip_scene(self, text: str, light: str, paused: bool | None) -> Scene:
        em = self._em
        shapes = (
            Circle(1.2 * em, 1.2 * em, 0.4 * em, light),
            Text(2.2 * em, 1.2 * em, text, em, WHITE, "left"),
            *([] if paused is None else button(self._pause, "Resume" if paused else "Pause", 0.9 * em, MIST, INK)),
            *button(self._stop, "Stop", 0.9 * em, MIST, INK),
        )
        return Scene(shapes, INK)
