"""Shrinking circles, each with a press as it becomes a dot."""

import random
from typing import Literal

from pydantic import Field

from gazekit.protocols.scene import Script, Stage
from gazekit.protocols.step import Position, Step
from gazekit.protocols.targets import circles, seconds_to_ns, spread


class Circles(Step):
    kind: Literal["circles"] = "circles"
    targets: int = Field(60, ge=1, le=5000)
    shrink_s: float = Field(1.5, ge=0.8, le=10)
    head_prompt_every: int = Field(12, ge=0)

    def introduction(self, stage: Stage) -> tuple[str, str]:
        press = {"phone": "Tap anywhere", "tablet": "Tap anywhere", "tv": "Press any button"}
        how = press.get(stage.kind, "Click or press a key")
        return "Follow the circle", f"Look at the centre of each circle. {how} just as it has shrunk to a dot."

    def rest(self, stage: Stage, rng: random.Random, position: Position) -> Script:
        points = spread(stage, self.targets, rng)
        return circles(
            stage, points, position.left_of(self.targets), seconds_to_ns(self.shrink_s), self.head_prompt_every
        )


STEP = Circles
