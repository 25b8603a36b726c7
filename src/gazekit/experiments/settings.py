"""The options of `experiment`: all those of `train`, and its own."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from gazekit.choices import RANDOM_WEIGHTS
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.run import Run
from gazekit.runs.settings import OF_A_NETWORK, ModelSettings, TrainSettings
from gazekit.storage import validated
from gazekit.training.model import completed


class ExperimentSettings(TrainSettings):
    """What is left empty is as in the paper. `models` and `backbones` take the place of `model` and `backbone`."""

    models: tuple[str, ...] = ()
    """Each is a model, for every backbone, or `model:backbone`."""
    backbones: tuple[str, ...] = ()
    samples: tuple[NonNegativeInt, ...] = ()
    """The most samples from the target device or person."""
    source_samples: tuple[PositiveInt, ...] = ()
    """The most samples from each other device."""
    folds: int | None = Field(None, ge=2)
    eyes: PositiveInt | None = None
    """The most left eyes of each participant, and the most right ones."""

    @model_validator(mode="after")
    def _holds_out(self) -> Self:
        if self.holdout == "none":
            raise ValueError("an experiment always tests on samples that are held out, so leave out --holdout none")
        return self

    def compared(self, usual_models: Sequence[str], start: Run | None) -> dict[str, TrainSettings]:
        """Each model on each backbone, by a name that has the backbone where they differ."""
        pairs: list[tuple[str, str | None]] = []
        for model, _, own in (entry.partition(":") for entry in self.models or usual_models):
            backbones = [own] if own else self.backbones if MODELS[model].has_network else ()
            pairs += [(model, backbone) for backbone in backbones] or [(model, None)]
        fits = [completed(self._of(*pair, all_pairs=pairs), start) for pair in pairs]
        are_alike = len({fit.backbone for fit in fits if MODELS[fit.model].has_network}) < 2
        return {
            fit.model if are_alike or not MODELS[fit.model].has_network else f"{fit.model}:{fit.backbone}": fit
            for fit in fits
        }

    def _of(self, model: str, backbone: str | None, all_pairs: list[tuple[str, str | None]]) -> TrainSettings:
        """An option that is meant for some of the models or backbones leaves the others as they are."""
        fields = self.model_fields_set & {*ModelSettings.model_fields, "init"}
        others = [BACKBONES[name] for _, name in all_pairs if name]
        if not MODELS[model].has_network:
            fields -= {*OF_A_NETWORK, "init"}
        elif backbone:
            own = BACKBONES[backbone]
            if self.weights != RANDOM_WEIGHTS and not own.loads_weights and any(b.loads_weights for b in others):
                fields -= {"weights"}
            if own.takes != "either" and any(b.takes == "either" for b in others):
                fields -= {"input"}
        options = self.model_dump(include=fields) | {"model": model} | ({"backbone": backbone} if backbone else {})
        return validated(TrainSettings, options, "experiment")
