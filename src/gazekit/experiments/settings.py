"""What `experiment` may be told."""

from pydantic import Field, NonNegativeInt, PositiveInt

from gazekit.choices import ModelName, Source
from gazekit.runs.settings import ModelSettings
from gazekit.storage import validated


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
    models: tuple[ModelName, ...] = ()

    def of_model(self, model: ModelName) -> ModelSettings:
        """A model without a network leaves out the settings of one."""
        plain = ModelSettings(model=model)
        fields = set(ModelSettings.model_fields) - {"model"}
        fields -= set() if plain.has_network else {"backbone", "epochs", "weights"}
        return validated(ModelSettings, self.model_dump(include=fields) | {"model": model}, "experiment")
