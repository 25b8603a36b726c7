"""How long and how hard a network is trained."""

import math
from dataclasses import dataclass

from gazekit.choices import Loss
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.settings import ModelSettings

PAPER_EPOCHS, PAPER_RATE = 60, 1e-5


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    shared_first: float = 0.0
    """As in `Hyperparameters`."""
    as_paper: bool = False
    """Plain Adam at a constant rate, with no augmentation."""
    loss: Loss = "huber"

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
    backbone = BACKBONES[settings.backbone]
    usual = backbone.hyperparameters
    batch = max(2, min(usual.images_a_batch // views, 2 * events))  # batch normalization needs two

    def steps(epochs: float, least: int = 1) -> int:
        return (
            math.ceil(settings.epochs * events / batch)
            if settings.epochs
            else max(least, round(epochs * events / batch))
        )

    if settings.recipe == "paper":
        return Recipe(steps(PAPER_EPOCHS), batch, PAPER_RATE, as_paper=True, loss=settings.loss)
    by_root = round(usual.steps_per_root_image * math.sqrt(events * views))
    # One person's many samples repeat each other, so for them the square root alone decides.
    epochs = 0 if by_root and MODELS[settings.model].is_personal else usual.epochs
    rate = usual.learning_rate * math.sqrt(events / (events + 100) if warm and backbone.pretrained else 1)
    count = steps(epochs, max(by_root, usual.min_steps))
    return Recipe(count, batch, rate, usual.weight_decay, usual.shared_first, loss=settings.loss)
