"""What each kind of step in a protocol offers."""

import random
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field

from gazekit.protocols.scene import Script, Stage
from gazekit.registries import STEPS
from gazekit.storage import Settings


class Position(NamedTuple):
    """How far a protocol has come. `done` counts a step's targets, or an activity's seconds."""

    step: int = 0
    done: int = 0
    counted: tuple[int, ...] = ()
    """The numbers of those targets, where they are not simply the first."""

    def left_of(self, targets: int) -> list[int]:
        return sorted(set(range(targets)).difference(self.counted or range(self.done)))


START = Position()


class Step(Settings):
    """Its fields are the keys of a `[[step]]` table. A step has either `targets` or a `duration_s`."""

    kind: str
    instructions: str | None = Field(None, max_length=200)
    """Shown instead of the built-in words."""

    @property
    def duration_s(self) -> float | None:
        """For a step that ends after so much recording, rather than when its script does."""
        return None

    def share_done(self, targets_done: int) -> float:
        return float(targets_done / getattr(self, "targets", 1))

    def introduction(self, stage: Stage) -> tuple[str, str]:
        """The title and text of the screen before it."""
        raise NotImplementedError

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        """Yields its scenes, and is sent each press, or None when a scene's time is up. `done` targets are left out."""
        raise NotImplementedError

    def rest(self, stage: Stage, rng: random.Random, position: Position) -> Script:
        """`script`, for a step whose targets have numbers and may count out of order."""
        return self.script(stage, rng, position.done)


class _UninstalledStep(Step):
    """A recording opens without the package that added one of its steps. Only running that step again needs it."""

    model_config = ConfigDict(extra="allow")

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        return STEPS[self.kind].model_validate(self.model_dump()).script(stage, rng, done)


def of_its_kind(value: Any) -> Any:
    """A table with a `kind` becomes that kind's step."""
    if not isinstance(value, dict) or not isinstance(kind := value.get("kind"), str):
        return value
    if kind not in STEPS:
        return _UninstalledStep.model_validate(value)
    return STEPS[kind].model_validate(value)
