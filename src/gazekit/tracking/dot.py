"""The live dot in a full-screen window, and the five dots that correct it for the session."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from gazekit.calibration.looks import Look
from gazekit.display.window import Window
from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.protocols.scene import AMBER, BLUE, GREY, INK, MIST, PALE_BLUE, Circle, Press, Scene, Shape, Stage, Text
from gazekit.protocols.step import START
from gazekit.protocols.widgets import paragraph
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.notes import dots_result, trouble
from gazekit.tracking.stream import GazeStream
from gazekit.video.camera import now_ns

ROUGH = "This is the shipped model, which is rough until it is calibrated. "
OFFER = "Press Space and look at five dots, to correct for today's light and posture."
KEPT = " They are recorded, and improve your model. R shows them without recording."


@dataclass
class DotView:
    """Iterating gives the tracker's gaze, drawn, until the person leaves."""

    tracker: GazeStream
    window: Window
    learn: bool = False
    record_dots: Callable[[], list[Look]] | None = None
    """Shows the five dots, and keeps them as a session. None where they may not be kept."""
    offer_more: bool = False
    headline: str | None = None
    """By default, the offer of five dots."""
    wants_more: bool = False
    """The person left by asking for more circles."""

    def __iter__(self) -> Iterator[Gaze]:
        is_live, video_zero_ns = self.tracker.is_live, None
        hints = ["Click where you look, and it learns"] * self.learn + ["Space shows five dots"] * is_live
        hint = "   ·   ".join([*hints, *["C records more circles"] * self.offer_more, "Esc ends"])
        if self.headline is None:
            offer = OFFER + KEPT * bool(self.record_dots)
            self.headline = ROUGH * self.tracker.predictor.run.is_uncalibrated + offer * is_live
        for gaze in self.tracker:
            if not is_live:  # at the video's own pace
                video_zero_ns = video_zero_ns or now_ns() - (gaze.time_ns or 0)
                time.sleep(max(0, video_zero_ns + (gaze.time_ns or 0) - now_ns()) / 1e9)
            self.window.show(dot_scene(self.window.stage, gaze, self.headline, self.tracker.predictor.advice, hint))
            yield gaze
            if not all(map(self._goes_on, self.window.presses())) or self.window.closed:
                return

    def _goes_on(self, press: Press) -> bool:
        letter = press.text.lower()
        self.wants_more = self.offer_more and letter == "c"
        if letter in (" ", "r") and self.tracker.is_live:
            looks = self.record_dots() if letter == " " and self.record_dots else five_dots(self.tracker, self.window)
            self.headline = dots_result(self.tracker.learner.correct(looks))
        elif self.learn and press.point_px:
            self.tracker.learn(press.point_px, press.time_ns)
        return not (press.key == "escape" or self.wants_more)


def dot_scene(stage: Stage, gaze: Gaze, headline: str, advice: str | None, hint: str) -> Scene:
    """Faint marks give the eyes something to rest on. A gaze off the screen shows at its edge."""
    em, middle, thirds = stage.em, stage.width / 2, (1 / 6, 1 / 2, 5 / 6)
    shapes: list[Shape] = [Circle(x * stage.width, y * stage.height, 0.3 * em, MIST) for x in thirds for y in thirds]
    shapes += paragraph(headline, middle, em, min(0.9 * stage.width, 48 * em), em, INK)
    shapes.append(Text(middle, stage.height - 1.5 * em, hint, 0.8 * em, GREY))
    if advice:
        shapes.append(Text(middle, stage.height - 3.2 * em, advice, em, AMBER))
    if gaze.point_px:
        x, y = min(max(gaze.x_px, 0), stage.width), min(max(gaze.y_px, 0), stage.height)
        shapes += [Circle(x, y, 1.3 * em, PALE_BLUE), Circle(x, y, 0.6 * em, BLUE)]
    elif words := trouble(gaze):
        shapes.append(Text(middle, stage.height / 3, words, 1.5 * em, GREY, bold=True))
    return Scene(tuple(shapes))


def five_dots(tracker: GazeStream, window: Window) -> list[Look]:
    """Shows the five dots, and stores nothing. Esc skips the rest."""
    stage = window.stage
    words = Text(stage.width / 2, stage.height - 1.5 * stage.em, "Look at each dot", 0.8 * stage.em, GREY)
    looks: list[Look] = []
    for scene in FIVE_DOTS.step[0].rest(stage, random.Random(), START):
        assert scene.target and scene.duration_ns
        onset_ns = window.show(replace(scene, shapes=(words, *scene.shapes)))
        while (next(tracker).time_ns or 0) < onset_ns + scene.duration_ns:
            window.refresh()
            if any(press.key == "escape" for press in window.presses()) or window.closed:
                return looks
        span_ns = onset_ns + scene.target.ready_ns, onset_ns + scene.duration_ns
        looks += tracker.learner.looks_at([(scene.target.point_px, *span_ns)])
    return looks
