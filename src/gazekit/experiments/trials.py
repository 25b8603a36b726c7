"""An experiment runs each of its methods in each of its trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from gazekit.registries import MODELS
from gazekit.runs.settings import TrainSettings

Condition = dict[str, int | float | str]

ADAPTED, FIXED_EFFECTS, WITH_OFFSET = VARIANTS = ("adapted", "(fixed effects)", "+ offset")
COUNTS = {"samples": "samples_limit", "source_samples": "source_samples_limit"}
"""How many samples a trial really has, each with the limit that it shares with the trials that it is compared with."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One split of the samples, as rows of the catalogue."""

    train: pd.DataFrame
    test: pd.DataFrame
    condition: Condition = field(default_factory=dict)
    new: pd.DataFrame | None = None
    """Further samples to learn from: those of the new device or person."""

    @property
    def learned(self) -> pd.DataFrame:
        return self.train if self.new is None else pd.concat([self.train, self.new])


@dataclass(frozen=True, eq=False)
class Method:
    """A model, and how it is used."""

    model_name: str
    settings: TrainSettings
    variant: str = ""
    """What tells it from the other uses of that model."""
    adapts: bool = False
    """It takes in a trial's `new` samples in closed form, after the fit."""
    fixed_effects: bool = False

    @property
    def name(self) -> str:
        return f"{self.model_name} {self.variant}".strip()

    def rows_to_fit(self, trial: Trial) -> pd.DataFrame:
        rows = trial.train if self.adapts else trial.learned
        is_one_device = "device" in MODELS[self.settings.model].one_fit_for
        return rows[rows["device"].isin(trial.test["device"])] if is_one_device else rows


def capped(limits: Sequence[int], most: int) -> list[int]:
    """Limits beyond the most that there is would all give the same trial."""
    return sorted({min(limit, most) for limit in limits})
