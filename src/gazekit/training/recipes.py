"""How long and how hard a network is trained."""

import math
from dataclasses import dataclass

from gazekit.runs.settings import ModelSettings

VIEWS_A_BATCH = 64


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    shared_first: float = 0.0
    """The share of the steps before devices' own layers join in. Were they there from the start, they would learn each
    sitting's light by heart, and the shared layers would never learn to see through it."""
    as_paper: bool = False
    """Plain Adam at a constant rate on the squared error, with no augmentation."""

    def rate_at(self, step: int) -> float:
        """A short rise and a long fall. Ending near zero does what averaging the weights would."""
        if self.as_paper:
            return self.learning_rate
        done, rise = (step + 0.5) / self.steps, 0.15
        return self.learning_rate * (
            done / rise if done < rise else (1 + math.cos(math.pi * (done - rise) / (1 - rise))) / 2
        )


def recipe_for(settings: ModelSettings, events: int, views: int, warm: bool = False) -> Recipe:
    """`warm` says that the network has learned from other eyes before, which few samples must not overwrite."""
    batch = 16 if settings.backbone == "alexnet" else VIEWS_A_BATCH // views
    batch = max(2, min(batch, 2 * events))  # batch normalization needs two

    def steps(epochs: float, least: int = 1) -> int:
        return (
            math.ceil(settings.epochs * events / batch)
            if settings.epochs
            else max(least, round(epochs * events / batch))
        )

    if settings.recipe == "paper":
        return Recipe(steps(60), batch, 1e-5, as_paper=True)
    if settings.backbone == "alexnet":
        return Recipe(steps(15), batch, 1e-4)
    if settings.backbone != "compact":
        return Recipe(steps(10, 100), batch, 1e-3, 0.05, 0.75)
    # Few samples need more passes each, and many need fewer.
    by_root = round(18 * math.sqrt(events * views))
    rate = 4e-3 * math.sqrt(events / (events + 100) if warm else 1)
    return Recipe(steps(0 if settings.is_personal else 12, max(by_root, 100)), batch, rate, 0.05, 0.75)
