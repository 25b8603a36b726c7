"""How a `Tracker` reaches its engine: in this process, or in one of its own."""

from typing import Any, Protocol

from gazekit.errors import GazekitError
from gazekit.runs.run import Run
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.predictor import Predictor
from gazekit.workflows.own_program.engine import Engine


class Driver(Protocol):
    """`Foreground` and `background.Background` implement it."""

    def next_gaze(self) -> Gaze:
        """Waits for it. Raises StopIteration at the end of a video."""

    def latest(self) -> Gaze | None: ...

    def new_gazes(self) -> list[Gaze]: ...

    def keep_up(self) -> None:
        """Lets tracking go on while the caller draws dots."""

    def predictor(self) -> Predictor: ...

    def call(self, method: str, *arguments: Any) -> Any:
        """A method of `Engine`."""

    def tell(self, method: str, *arguments: Any) -> None:
        """The same, but it need not wait."""

    def close(self) -> None: ...


class Foreground:
    """Frames are tracked only while they are asked for."""

    def __init__(self, run: Run, **options: Any) -> None:
        self._engine = Engine(run, **options)
        self._latest: Gaze | None = None

    def next_gaze(self) -> Gaze:
        self._latest = next(self._engine)
        return self._latest

    def latest(self) -> Gaze | None:
        return self._latest

    def new_gazes(self) -> list[Gaze]:
        raise GazekitError("Only a Tracker with background=True collects gaze by itself. Iterate over this one.")

    def keep_up(self) -> None:
        self._latest = next(self._engine, self._latest)

    def predictor(self) -> Predictor:
        return self._engine.predictor

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._engine, method)(*arguments)

    def tell(self, method: str, *arguments: Any) -> None:
        self.call(method, *arguments)

    def close(self) -> None:
        self._engine.close()
