"""What every kind of fit is given, and how it gets its network trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazekit.models.features import Features, FeatureSpec
from gazekit.models.readout import prefixed
from gazekit.registries import BACKBONES
from gazekit.runs.settings import ModelSettings
from gazekit.samples.loading import Samples
from gazekit.training.recipes import Recipe, recipe_for

if TYPE_CHECKING:
    from gazekit.training.loop import Trainer

CURVE_POINTS = 50


@dataclass(frozen=True, eq=False)
class FitContext:
    """The samples and settings of one fit."""

    samples: Samples
    settings: ModelSettings
    start: Features | None = None
    """Whose network this one starts from."""
    checkpoint: Path | None = None
    on_step: Callable[[int, int], None] = lambda done, total: None

    @property
    def events(self) -> int:
        return int(self.samples.events.max()) + 1

    @property
    def is_continued(self) -> bool:
        """Whether the network starts from an earlier run's."""
        return bool(getattr(self.settings, "init", None))

    @property
    def recipe(self) -> Recipe:
        return recipe_for(self.settings, self.events, self.samples.views, warm=self.start is not None)

    def trainer(self, devices: Sequence[str] = ()) -> "Trainer":
        """For a new network, in which these devices have layers of their own."""
        import torch

        from gazekit.models.network import GazeNetwork
        from gazekit.training.loop import Trainer

        weights = None if self.start else self.settings.weights or BACKBONES[self.settings.backbone].default_weights
        with torch.random.fork_rng([]):
            torch.manual_seed(self.settings.seed)
            network = GazeNetwork(self.settings.backbone, self.samples.spec, len(devices), weights)
        if self.start:
            network.start_from(self.start.network, [self.start.spec.device_number(device) for device in devices])
        return Trainer(network, self.samples, self.recipe, self.settings.seed, self.checkpoint, self.on_step)

    def features(self, trainer: "Trainer", blocks: tuple[str, ...], devices: Sequence[str] = ()) -> Features:
        """Of the network as it is now."""
        spec = FeatureSpec(
            inputs=self.samples.spec, blocks=blocks, backbone=self.settings.backbone, devices=tuple(devices)
        )
        probe = {} if BACKBONES[self.settings.backbone].is_small else {"probe": trainer.network.probe()}
        return Features(spec, prefixed("network", trainer.network.tensors()) | probe)


def learning_curve(trainer: "Trainer") -> list[tuple[int, float]]:
    parts = np.array_split(np.arange(trainer.step), min(trainer.step, CURVE_POINTS))
    return [(int(steps[-1]) + 1, round(float(trainer.errors_deg[steps].mean()), 3)) for steps in parts]
