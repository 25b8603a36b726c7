"""The tracker that users' programs hold."""

import atexit
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, FiniteFloat, TypeAdapter, ValidationError

from gazekit.calibration.looks import DotsError
from gazekit.errors import GazekitError
from gazekit.protocols.scene import SECOND_NS, Point
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.predictor import Predictor
from gazekit.video.camera import now_ns
from gazekit.workflows.own_program.background import Background
from gazekit.workflows.own_program.driver import Driver, Foreground
from gazekit.workflows.own_program.own_window import show_dots

MAX_MARK_LETTERS = 1000
CLOCK_SLACK_NS = 60 * SECOND_NS
"""A mark that is further outside the recording is on another clock, or in another unit."""
_Time = Annotated[FiniteFloat, AfterValidator(round)]
_Point = tuple[FiniteFloat, FiniteFloat]
_TIME, _POINT, _DOTS = TypeAdapter(_Time), TypeAdapter(_Point), TypeAdapter(list[tuple[_Point, _Time, _Time]])
_ABOUT_TIMES = "A time is in ns, on time.perf_counter_ns."
_ABOUT_DOTS = f"Each dot is ((x_px, y_px), start_ns, end_ns). {_ABOUT_TIMES}"


class Tracker:
    """Gaze from a camera, inside a `with` block. Times are on `time.perf_counter_ns`, and points in screen pixels.

    `for gaze in tracker` takes a camera's newest frame, and every frame of a video unless `loop` makes that stand in
    for a camera. With `background`, every frame is tracked in another process, whatever this one does meanwhile.
    Given a study, it takes the participant's newest run, or else the shipped model until `calibrate`.
    """

    def __init__(
        self,
        run: Run | Study,
        *,
        participant: str | None = None,
        device: str | None = None,
        camera: int | str | Path = 0,
        loop: bool = False,
        mirrored: bool | None = None,
        background: bool = False,
    ) -> None:
        if isinstance(study := run, Study):
            from gazekit.workflows.track import own_or_shipped_run

            run = own_or_shipped_run(study, participant, device)
        if not isinstance(run, Run):
            raise GazekitError("A Tracker takes gazekit.Study(path) or gazekit.load_run(path).")
        options = {"participant": participant, "device": device, "camera": camera, "mirrored": mirrored}
        self._driver: Driver = (Background if background else Foreground)(run, loop=loop or background, **options)
        self._recording_since_ns: int | None = None
        self._kind, screen_px = self._driver.call("screen")
        self.screen_px: tuple[int, int] = screen_px

    def __iter__(self) -> Iterator[Gaze]:
        return self

    def __next__(self) -> Gaze:
        return self._driver.next_gaze()

    @property
    def latest(self) -> Gaze | None:
        """The newest, at once. In the foreground it is the last that was iterated over."""
        return self._driver.latest()

    def new_gazes(self) -> list[Gaze]:
        """In the background: all that have come since the last call, at once."""
        return self._driver.new_gazes()

    @property
    def predictor(self) -> Predictor:
        return self._driver.predictor()

    def calibrate(self, window_or_dots: Any, count: int = 9) -> DotsError | None:
        """Shows dots in a pygame or PsychoPy window, or takes `(point_px, start_ns, end_ns)` of the last minute.

        Returns the error at a dot that is left out, or None where too few were seen or looked at. The tracker
        then stays as it was. Only a recording stores any face.
        """
        return self._take_dots(window_or_dots, count, is_check=False)

    def validate(self, window_or_dots: Any, count: int = 5) -> DotsError | None:
        """The same, but returns the error of the model as it was, and then corrects only its drift."""
        return self._take_dots(window_or_dots, count, is_check=True)

    def recenter(self, point_px: Point, start_ns: int, end_ns: int) -> bool:
        """Corrects drift, given that the person looked at this point between two times.

        Calls that follow each other within ten seconds are averaged. A later one starts afresh.
        """
        (dot,) = _checked(_DOTS, [(point_px, start_ns, end_ns)], _ABOUT_DOTS)
        return bool(self._driver.call("recenter", *dot))

    def learn(self, click_px: Point, time_ns: int | None = None) -> bool:
        """Adapts to a click, by default one of just now. False where the person seems not to have looked at it."""
        return bool(
            self._driver.call("learn", _checked(_POINT, click_px, "A click is (x_px, y_px)."), _time_or_now(time_ns))
        )

    def record(self, study: Study | None = None, *, consent: bool = False) -> None:
        """Keeps the video as a session, by default in the run's study. `consent` states that the person has agreed."""
        self._driver.call("record", study, consent)
        self._recording_since_ns = now_ns()
        atexit.register(self.close)

    def mark(self, text: str, time_ns: int | None = None) -> None:
        """Begins a trial of this name in the recording, by default now. An empty text only ends the last one."""
        time_ns = _time_or_now(time_ns)
        if self._recording_since_ns is None:
            raise GazekitError("A mark goes into a recording. First call record().")
        if not isinstance(text, str) or len(text) > MAX_MARK_LETTERS:
            raise GazekitError(f"A mark is a text of up to {MAX_MARK_LETTERS:,} letters.")
        if not self._recording_since_ns - CLOCK_SLACK_NS < time_ns < now_ns() + CLOCK_SLACK_NS:
            raise GazekitError(f"The mark's time, {time_ns}, is not in the recording. {_ABOUT_TIMES}")
        text = text.encode(errors="replace").decode()
        self._driver.tell("mark", text, time_ns)

    def stop_recording(self) -> Path | None:
        """Returns the session's folder. Closing stops it too."""
        self._recording_since_ns = None
        atexit.unregister(self.close)
        return self._driver.call("stop_recording")  # type: ignore[no-any-return]

    def close(self) -> None:
        try:
            if self._recording_since_ns is not None:
                self.stop_recording()
        finally:
            self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take_dots(self, window_or_dots: Any, count: int, is_check: bool) -> DotsError | None:
        if not isinstance(window_or_dots, list | tuple):
            window_or_dots = show_dots(window_or_dots, count, self._kind, self.screen_px, self._driver.keep_up)
        dots = _checked(_DOTS, window_or_dots, _ABOUT_DOTS)
        return self._driver.call("take_dots", dots, is_check) if dots else None


def _checked(adapter: TypeAdapter[Any], value: object, message: str) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise GazekitError(message) from error


def _time_or_now(time_ns: int | None) -> int:
    return now_ns() if time_ns is None else int(_checked(_TIME, time_ns, _ABOUT_TIMES))
