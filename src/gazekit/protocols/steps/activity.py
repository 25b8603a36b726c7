"""An everyday activity, whose presses are implicit samples."""

import random
from typing import Literal

from pydantic import Field

from gazekit.protocols.activities import ACTIVITIES, ACTIVITY_OF_KIND, ActivityName
from gazekit.protocols.scene import Script, Stage
from gazekit.protocols.step import Step


class Activity(Step):
    kind: Literal["activity"] = "activity"
    minutes: float = Field(10, gt=0, le=240)
    activity: ActivityName | None = None
    """By default the one that suits the device."""

    @property
    def duration_s(self) -> float:
        return 60 * self.minutes

    def introduction(self, stage: Stage) -> tuple[str, str]:
        return ACTIVITIES[self.activity or ACTIVITY_OF_KIND[stage.kind]].INTRODUCTION

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        activity = ACTIVITIES[self.activity or ACTIVITY_OF_KIND[stage.kind]](stage, rng)
        while True:
            activity.react((yield activity.scene()))


STEP = Activity
