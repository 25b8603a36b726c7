"""Live gaze at this computer, with its window and its clicks, and for a browser through the server."""

import logging
import queue
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from gazekit.collector.naming import known_spelling, probably_meant
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import Point, Press, Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.session import Session
from gazekit.recording.study import Study
from gazekit.runs.choice import choose_run
from gazekit.runs.run import Run, readable_runs
from gazekit.runs.shipped import shipped_run
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.learning import Learner
from gazekit.tracking.notes import dots_result, trouble
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.smoothing import FixationFilter
from gazekit.tracking.stream import GazeStream

if TYPE_CHECKING:
    from gazekit.collector.web.visits import PageTracker
    from gazekit.display.screens import Monitor
    from gazekit.tracking.dot import DotView

logger = logging.getLogger(__name__)


def live_gaze(
    tracker: GazeStream,
    *,
    window: bool = False,
    recenter: bool = False,
    learn: bool = False,
    monitor: int | None = None,
) -> Generator[Gaze, None, None]:
    """With `window`, it is drawn and clicks there teach it. Without, clicks anywhere on the screen do."""
    if window or recenter:
        from gazekit.tracking import dot

        with dot_view(tracker, monitor, learn) as view:
            if recenter:
                error = tracker.learner.correct(dot.five_dots(tracker, view.window))
                view.headline = dots_result(error)
                logger.log(logging.INFO if error else logging.WARNING, "%s.", view.headline)
            if window:
                yield from view
                return
    yield from _learning_from_desktop(tracker, monitor) if learn else tracker


@contextmanager
def dot_view(tracker: GazeStream, monitor_number: int | None, learn: bool) -> Iterator["DotView"]:
    """Its stage is the tracked device's screen, so a dot is where the gaze is at any scaling."""
    from gazekit.display.pygame_window import PygameWindow
    from gazekit.tracking.dot import DotView
    from gazekit.workflows.five_dots import dots_recorder

    device, monitor = tracker.predictor.device, _monitor(tracker, monitor_number)
    with PygameWindow(Stage(device.kind, *device.screen_px), monitor) as window:
        yield DotView(tracker, window, learn, dots_recorder(tracker.predictor.run.study, tracker, window, monitor))


def _monitor(tracker: GazeStream, number: int | None) -> "Monitor":
    from gazekit.collector.hardware import as_the_system_counts
    from gazekit.display.screens import find_monitor

    predictor = tracker.predictor
    monitor = find_monitor(number, predictor.device)
    if tracker.is_live and monitor.size_px != as_the_system_counts(predictor.device, monitor).screen_px:
        logger.warning(
            "%s has a screen of %d×%d px, and this is %s.",
            predictor.grouping.device,
            *predictor.screen.size_px,
            monitor,
        )
    return monitor


def _learning_from_desktop(tracker: GazeStream, number: int | None) -> Iterator[Gaze]:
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


def tracker_for_page(
    study: Study, participant: str, device_name: str, device: Device, dots: Session | None = None
) -> "PageTracker | None":
    """For a browser that asks to see its gaze, perhaps after five dots."""
    if (run := choose_run(study, participant, device_name)) is None:
        return None
    predictor, smooth = Predictor(run, participant=participant, device=device_name, described=device), FixationFilter()
    predictor.drop_stale_session()
    results = []
    if dots:
        learner = Learner(predictor)
        results = [dots_result(learner.correct(learner.looks_in(dots)))]

    def track(frame_bgr: Image, time_ns: int) -> tuple[Point | None, list[str]]:
        run.require_not_forgotten(predictor.grouping)
        gaze = smooth(predictor.predict(frame_bgr, time_ns))
        return gaze.point_px, list(filter(None, [*results, trouble(gaze) or predictor.advice]))

    return track


def without_a_run(study: Study, device: str | None, monitor: int | None) -> Run:
    """The shipped model, on a device of the study or else on this computer's monitor."""
    from gazekit.collector.hardware import describe_monitor, kind_in_name
    from gazekit.display.screens import find_monitor

    if study.device_names():
        return shipped_run(study)
    try:
        found = find_monitor(monitor)
    except GazekitError as error:
        raise GazekitError(
            f"{study.root} has no run, and the shipped model needs a screen. {error}\n"
            "Or describe one with gazekit calibrate, or record and run: gazekit train"
        ) from error
    kind = kind_in_name(device or "") or found.likely_kind
    return shipped_run(study, {device or kind: describe_monitor(found, kind)})


def own_or_shipped_run(study: Study, participant: str | None, device: str | None) -> Run:
    """Somebody new gets the shipped model. A slip in the name of somebody who has a run is refused."""
    if run := choose_run(study, participant, device):
        return run
    people = {person for run in readable_runs(study) for person in run.people}
    if participant and people:
        is_known = known_spelling("participant", participant, [*people, *study.participant_names()])
        if not is_known and (meant := probably_meant(participant, people)):
            raise GazekitError(
                f"Unknown participant '{participant}'. Did you mean '{meant}'? For somebody new, choose a less similar "
                "name, or pass gazekit.shipped_run(study) in place of the study."
            )
        logger.warning("No run can predict for %s, so the shipped model is used until they calibrate.", participant)
    return without_a_run(study, device, None)
