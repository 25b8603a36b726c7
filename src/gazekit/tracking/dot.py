"""The live dot in a full-screen window, and the circles that recentre it."""

import random
import time
from collections.abc import Iterator
from dataclasses import replace

from gazekit.display.window import Window
from gazekit.protocols.scene import BLUE, GREY, MIST, PALE_BLUE, Circle, Scene, Shape, Stage, Text
from gazekit.protocols.targets import holds, spread
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.tracker import Tracker
from gazekit.video.camera import now_ns

RECENTER_CIRCLES, RECENTER_HOLD_NS = 5, 600_000_000
_TROUBLES = {
    "no_face": "No face in view",
    "several_faces": "Can't tell which face is yours. Sit alone, where you sat before",
    "frozen": "The camera's picture has stopped",
    "eyes_covered": "Your eyes can't be seen",
    "looking_away": "Looking away from the screen",
}


class DotView:
    """Iterating gives the tracker's gaze, drawn, until the person leaves."""

    def __init__(self, tracker: Tracker, window: Window, learn: bool = False, offer_more: bool = False) -> None:
        self._tracker, self._window, self._learn, self._offer_more = tracker, window, learn, offer_more
        self.wants_more = False
        """The person left by asking for more circles."""
        hints = ["Click where you look, and it learns"] * learn + ["R recentres"] * tracker.is_live
        self._hint = "   ·   ".join([*hints, *["C records more circles"] * offer_more, "Esc ends"])

    def __iter__(self) -> Iterator[Gaze]:
        video_zero_ns = None
        for gaze in self._tracker:
            if not self._tracker.is_live:  # at the video's own pace
                video_zero_ns = video_zero_ns or now_ns() - (gaze.time_ns or 0)
                time.sleep(max(0, video_zero_ns + (gaze.time_ns or 0) - now_ns()) / 1e9)
            self._window.show(dot_scene(self._window.stage, gaze, self._hint))
            yield gaze
            for press in self._window.presses():
                self.wants_more = self._offer_more and press.text.lower() == "c"
                if press.key == "escape" or self.wants_more:
                    return
                if press.text.lower() == "r" and self._tracker.is_live:
                    recenter(self._tracker, self._window)
                elif self._learn and press.point_px:
                    self._tracker.learn(press.point_px, press.time_ns)
            if self._window.closed:
                return


def dot_scene(stage: Stage, gaze: Gaze, hint: str) -> Scene:
    """Faint marks give the eyes something to rest on. A gaze off the screen shows at its edge."""
    em, thirds = stage.em, (1 / 6, 1 / 2, 5 / 6)
    shapes: list[Shape] = [Circle(x * stage.width, y * stage.height, 0.3 * em, MIST) for x in thirds for y in thirds]
    shapes.append(Text(stage.width / 2, stage.height - 1.5 * em, hint, 0.8 * em, GREY))
    if gaze.point_px:
        x, y = min(max(gaze.x_px, 0), stage.width), min(max(gaze.y_px, 0), stage.height)
        shapes += [Circle(x, y, 1.3 * em, PALE_BLUE), Circle(x, y, 0.6 * em, BLUE)]
    elif trouble := _TROUBLES.get(gaze.status):
        shapes.append(Text(stage.width / 2, stage.height / 3, trouble, 1.5 * em, GREY, bold=True))
    return Scene(tuple(shapes))


def recenter(tracker: Tracker, window: Window) -> int:
    """Shows a few circles to look at, and returns how many of them the eyes were seen at. Esc skips the rest."""
    stage, seen = window.stage, 0
    words = Text(stage.width / 2, stage.height - 1.5 * stage.em, "Look at each dot", 0.8 * stage.em, GREY)
    for scene in holds(stage, spread(stage, RECENTER_CIRCLES, random.Random()), 0, RECENTER_HOLD_NS):
        assert scene.target and scene.duration_ns
        onset_ns = window.show(replace(scene, shapes=(words, *scene.shapes)))
        while (next(tracker).time_ns or 0) < onset_ns + scene.duration_ns:
            window.refresh()
            if any(press.key == "escape" for press in window.presses()) or window.closed:
                return seen
        seen += tracker.recenter(scene.target.point_px, onset_ns + scene.target.ready_ns, onset_ns + scene.duration_ns)
    return seen
