"""Dots that are looked at for a while each, as for a validation."""

import random
from typing import Literal

from pydantic import Field

from gazekit.protocols.scene import Script, Stage
from gazekit.protocols.step import Position, Step
from gazekit.protocols.targets import holds, seconds_to_ns, spread


class Holds(Step):
    kind: Literal["holds"] = "holds"
    targets: int = Field(25, ge=1, le=5000)
    hold_s: float = Field(1, ge=0.2, le=30)

    def introduction(self, stage: Stage) -> tuple[str, str]:
        return "Hold each dot", "Look at each dot until it moves on. There is nothing to press."

    def rest(self, stage: Stage, rng: random.Random, position: Position) -> Script:
        return holds(
            stage, spread(stage, self.targets, rng), position.left_of(self.targets), seconds_to_ns(self.hold_s)
        )


STEP = Holds
