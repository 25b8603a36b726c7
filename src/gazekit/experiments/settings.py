"""The options of `experiment`."""

from pydantic import Field, NonNegativeInt, PositiveInt

from gazekit.choices import Source
from gazekit.registries import MODELS
from gazekit.runs.settings import ModelSettings
from gazekit.storage import validated
from gazekit.training.model import require_compatible


class ExperimentSettings(ModelSettings):
    """What is left empty is as in the paper. `model` is not used: each experiment compares several."""

    devices: tuple[str, ...] = ()
    participants: tuple[str, ...] = ()
    source: Source = "explicit"
    """What the experiments across devices learn from. They are always tested on explicit samples."""
    samples: tuple[NonNegativeInt, ...] = ()
    """The numbers of samples from the target device or person."""
    source_samples: tuple[PositiveInt, ...] = ()
    """The numbers of samples from each other device."""
    folds: int | None = Field(None, ge=2)
    models: tuple[str, ...] = ()

    def of_model(self, model: str) -> ModelSettings:
        """A model without a network leaves out the settings of one."""
        fields = set(ModelSettings.model_fields) - {"model"}
        fields -= set() if MODELS[model].has_network else {"backbone", "epochs", "weights"}
        settings = validated(ModelSettings, self.model_dump(include=fields) | {"model": model}, "experiment")
        require_compatible(settings)
        return settings
