"""Live gaze at this computer, with its window and its clicks, and for a browser through the server."""

import logging
import queue
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from gazekit.face.normalization import Normalization
from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import Point, Press, Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.study import Study
from gazekit.runs.run import Run, readable_runs
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.smoothing import OneEuro
from gazekit.tracking.tracker import Tracker

if TYPE_CHECKING:
    from gazekit.display.screens import Monitor
    from gazekit.display.window import Window

PointFinder = Callable[[Image, int], Point | None]

logger = logging.getLogger(__name__)


def live_gaze(
    tracker: Tracker, *, window: bool = False, recenter: bool = False, learn: bool = False, monitor: int | None = None
) -> Generator[Gaze, None, None]:
    """With `window`, it is drawn and clicks there teach it. Without, clicks anywhere on the screen do."""
    with ExitStack() as stack:
        if window or recenter:
            from gazekit.tracking import dot

            opened = stack.enter_context(open_window(tracker, monitor))
            if recenter and not dot.recenter(tracker, opened):
                logger.warning("No eyes were seen during the circles, so nothing was recentred.")
            if window:
                yield from dot.DotView(tracker, opened, learn)
                return
    yield from _learning_from_desktop(tracker, monitor) if learn else tracker


@contextmanager
def open_window(tracker: Tracker, monitor: int | None) -> Iterator["Window"]:
    """Its stage is the tracked device's screen, so a dot is where the gaze is at any scaling."""
    from gazekit.display.pygame_window import PygameWindow

    device = tracker.predictor.device
    stage = Stage(device.kind, device.screen.width_px, device.screen.height_px)
    with PygameWindow(stage, _monitor(tracker, monitor)) as window:
        yield window


def _monitor(tracker: Tracker, number: int | None) -> "Monitor":
    from gazekit.display.screens import find_monitor

    predictor = tracker.predictor
    monitor = find_monitor(number, predictor.device)
    if tracker.is_live and monitor.size_px != predictor.screen.size_px:
        logger.warning(
            "%s has a screen of %d×%d px, and this is %s.",
            predictor.grouping.device,
            *predictor.screen.size_px,
            monitor,
        )
    return monitor


def _learning_from_desktop(tracker: Tracker, number: int | None) -> Iterator[Gaze]:
    from gazekit.collector.background.system import listen

    monitor, screen = _monitor(tracker, number), tracker.predictor.screen
    presses: queue.SimpleQueue[Press] = queue.SimpleQueue()
    with closing(listen(presses.put)):
        for gaze in tracker:
            yield gaze
            while not presses.empty():
                if (press := presses.get()).point_px:
                    x, y = ((press.point_px[i] - monitor.corner_px[i]) / monitor.size_px[i] for i in range(2))
                    if 0 <= x <= 1 and 0 <= y <= 1:
                        tracker.learn((x * screen.size_px[0], y * screen.size_px[1]), press.time_ns)


def newest_run_for(study: Study, participant: str, device: str, seen_device: bool = False) -> Run | None:
    """The newest that can predict for them from camera frames; with `seen_device`, only one trained on that device."""
    for run in reversed(readable_runs(study)):
        fit = run.fit_for(participant, device) if participant in run.people else None
        on_frames = [name for name in fit.devices if run.info.devices.get(name)] if fit else []
        current = run.info.build.normalization.revision == Normalization().revision
        if current and (device in on_frames if seen_device else on_frames):
            return run
    return None


def tracker_for_server(study: Study) -> Callable[[str, str, Device], PointFinder | None]:
    """What the server calls when a browser asks to see its gaze."""

    def open_tracker(participant: str, device_name: str, device: Device) -> PointFinder | None:
        if (run := newest_run_for(study, participant, device_name)) is None:
            return None
        predictor, smooth = Predictor(run, participant=participant, device=device_name, described=device), OneEuro()
        return lambda frame_bgr, time_ns: smooth(predictor.predict(frame_bgr, time_ns)).point_px

    return open_tracker
