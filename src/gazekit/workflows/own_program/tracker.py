"""The tracker that users' programs hold."""

import atexit
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, FiniteFloat, TypeAdapter, ValidationError

from gazekit.errors import GazekitError
from gazekit.protocols.scene import SECOND_NS, Point
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.labelled import DotsError
from gazekit.tracking.predictor import Predictor
from gazekit.video.camera import now_ns
from gazekit.workflows.own_program.engine import Engine
from gazekit.workflows.own_program.own_window import show_dots
from gazekit.workflows.own_program.process import EngineProcess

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
            from gazekit.workflows.track import run_for

            run = run_for(study, participant, device)
        if not isinstance(run, Run):
            raise GazekitError("A Tracker takes gazekit.Study(path) or gazekit.load_run(path).")
        options = {"participant": participant, "device": device, "camera": camera, "mirrored": mirrored}
        self._engine = EngineProcess(run, loop=True, **options) if background else Engine(run, loop=loop, **options)
        self._latest: Gaze | None = None
        self._recording_since_ns: int | None = None
        self._kind, screen_px = self._call("screen")
        self.screen_px: tuple[int, int] = screen_px

    def __iter__(self) -> Iterator[Gaze]:
        return self

    def __next__(self) -> Gaze:
        if isinstance(engine := self._engine, Engine):
            self._latest = next(engine)
            return self._latest
        while not engine.gazes:
            engine.receive(wait=True)
        return engine.gazes.popleft()

    @property
    def latest(self) -> Gaze | None:
        """The newest, at once. In the foreground it is the last that was iterated over."""
        if isinstance(engine := self._engine, Engine):
            return self._latest
        engine.receive()
        if engine.latest and now_ns() - (engine.latest.time_ns or 0) > SECOND_NS:
            engine.call("screen")  # after a long wait, more is on its way than the pipe could hold
        return engine.latest

    def new_gazes(self) -> list[Gaze]:
        """In the background: all that have come since the last call, at once."""
        if isinstance(engine := self._engine, Engine):
            raise GazekitError("Only a Tracker with background=True collects gaze by itself. Iterate over this one.")
        _ = self.latest
        return [engine.gazes.popleft() for _ in range(len(engine.gazes))]

    @property
    def predictor(self) -> Predictor:
        if not isinstance(self._engine, Engine):
            raise GazekitError("A Tracker in the background has its predictor in another process.")
        return self._engine.predictor

    def calibrate(self, window_or_dots: Any, count: int = 9) -> DotsError | None:
        """Shows dots in a pygame or PsychoPy window, or takes `(point_px, start_ns, end_ns)` of the last minute.

        Returns the error at a dot that is left out, or None where too few were seen. Only a recording stores any face.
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
        return bool(self._call("recenter", *dot))

    def learn(self, click_px: Point, time_ns: int | None = None) -> bool:
        """Adapts to a click, by default one of just now. False where the person seems not to have looked at it."""
        return bool(self._call("learn", _checked(_POINT, click_px, "A click is (x_px, y_px)."), _time_or_now(time_ns)))

    def record(self, study: Study | None = None, *, consent: bool = False) -> None:
        """Keeps the video as a session, by default in the run's study. `consent` states that the person has agreed."""
        self._call("record", study, consent)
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
        if isinstance(self._engine, Engine):
            self._engine.mark(text, time_ns)
        else:
            self._engine.tell("mark", text, time_ns)

    def stop_recording(self) -> Path | None:
        """Returns the session's folder. Closing stops it too."""
        self._recording_since_ns = None
        atexit.unregister(self.close)
        return self._call("stop_recording")  # type: ignore[no-any-return]

    def close(self) -> None:
        try:
            if self._recording_since_ns is not None:
                self.stop_recording()
        finally:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take_dots(self, window_or_dots: Any, count: int, is_check: bool) -> DotsError | None:
        if not isinstance(window_or_dots, list | tuple):
            in_front = isinstance(self._engine, Engine)
            keep_up = (lambda: next(self, None)) if in_front else (lambda: self.latest)
            window_or_dots = show_dots(window_or_dots, count, self._kind, self.screen_px, keep_up)
        dots = _checked(_DOTS, window_or_dots, _ABOUT_DOTS)
        return self._call("take_dots", dots, is_check) if dots else None

    def _call(self, method: str, *arguments: Any) -> Any:
        if isinstance(self._engine, Engine):
            return getattr(self._engine, method)(*arguments)
        return self._engine.call(method, *arguments)


def _checked(adapter: TypeAdapter[Any], value: object, message: str) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise GazekitError(message) from error


def _time_or_now(time_ns: int | None) -> int:
    return now_ns() if time_ns is None else int(_checked(_TIME, time_ns, _ABOUT_TIMES))
