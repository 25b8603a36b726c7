"""Protocols as lists of steps: the built-in ones, and a user's own TOML file."""

import random
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from gazekit.errors import GazekitError, unknown
from gazekit.protocols.activities import ACTIVITIES, ACTIVITY_OF_KIND, ActivityName
from gazekit.protocols.scene import Script, Stage
from gazekit.protocols.targets import circles, holds, seconds_to_ns, spread
from gazekit.storage import Settings, validated
from gazekit.toml_file import read_toml

BACKGROUND = "background"
"""Not a list of steps: the person uses their own programs."""


class _Step(Settings):
    instructions: str | None = Field(None, max_length=200)
    """Shown instead of the built-in words."""


class Circles(_Step):
    kind: Literal["circles"] = "circles"
    targets: int = Field(60, ge=1, le=5000)
    shrink_s: float = Field(1.5, ge=0.8, le=10)
    head_prompt_every: int = Field(12, ge=0)

    def introduction(self, stage: Stage) -> tuple[str, str]:
        press = {"phone": "Tap anywhere", "tablet": "Tap anywhere", "tv": "Press any button"}
        how = press.get(stage.kind, "Click or press a key")
        return "Follow the circle", f"Look at the centre of each circle. {how} just as it has shrunk to a dot."

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        points = spread(stage, self.targets, rng)
        return circles(stage, points, done, seconds_to_ns(self.shrink_s), self.head_prompt_every)


class Holds(_Step):
    kind: Literal["holds"] = "holds"
    targets: int = Field(25, ge=1, le=5000)
    hold_s: float = Field(1, ge=0.2, le=30)

    def introduction(self, stage: Stage) -> tuple[str, str]:
        return "Hold each dot", "Look at each dot until it moves on. There is nothing to press."

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        return holds(stage, spread(stage, self.targets, rng), done, seconds_to_ns(self.hold_s))


class Activity(_Step):
    kind: Literal["activity"] = "activity"
    minutes: float = Field(10, gt=0, le=240)
    activity: ActivityName | None = None
    """By default the one that suits the device."""

    def introduction(self, stage: Stage) -> tuple[str, str]:
        return ACTIVITIES[self.activity or ACTIVITY_OF_KIND[stage.kind]].INTRODUCTION

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        activity = ACTIVITIES[self.activity or ACTIVITY_OF_KIND[stage.kind]](stage, rng)
        while True:
            activity.react((yield activity.scene()))


Step = Annotated[Circles | Holds | Activity, Field(discriminator="kind")]


class Plan(Settings):
    name: str = Field(max_length=80)
    step: tuple[Step, ...] = Field(min_length=1, max_length=100)


BUILT_IN = {
    plan.name: plan
    for plan in (
        Plan(name="explicit", step=(Circles(),)),
        Plan(name="one-point", step=(Circles(targets=1),)),
        Plan(name="validation", step=(Holds(),)),
        Plan(name="implicit", step=(Activity(),)),
        Plan(
            name="paper",
            step=(Circles(targets=200, head_prompt_every=20), Activity(), Circles(targets=100, head_prompt_every=20)),
        ),
    )
}


def load_plan(name_or_file: str | Path) -> Plan:
    """A file's protocol is called by its `name` key, or else after the file."""
    if name_or_file in BUILT_IN:
        return BUILT_IN[str(name_or_file)]
    if name_or_file == BACKGROUND:
        raise GazekitError("A browser can't see other programs. Run: gazekit collect --protocol background")
    path = Path(name_or_file)
    if not path.is_file() and path.suffix != ".toml":
        raise unknown("protocol", str(name_or_file), [*BUILT_IN, BACKGROUND], "Or give the path of a TOML file.")
    return validated(Plan, {"name": path.stem} | read_toml(path), path)
