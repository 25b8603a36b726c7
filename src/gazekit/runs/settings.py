"""What `train` may be told."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from gazekit.choices import (
    RANDOM_WEIGHTS,
    BackboneName,
    CovarianceForm,
    GuessForm,
    Holdout,
    ModelName,
    RecipeName,
    Sources,
)
from gazekit.storage import Settings

Factor = Literal["participant", "device", "dataset"]

PERSONAL_MODELS = ("multi-device", "single-device", "pooled")
NETWORK_MODELS = (*PERSONAL_MODELS, "menet", "plain")


class ModelSettings(Settings):
    """Which model is fitted, and how."""

    model: ModelName = "multi-device"
    backbone: BackboneName = "compact"
    recipe: RecipeName = "default"
    epochs: PositiveFloat | None = None
    """Passes over the samples. None leaves it to the recipe."""
    weights: str | None = None
    """What the backbone starts from: `random`, `imagenet`, a file, or a Hugging Face repository."""
    seed: int = Field(0, ge=0, lt=2**32)
    group: tuple[Factor, ...] = Field(("participant",), min_length=1)
    """What has a random effect, in `menet` and `linear-mixed`."""
    covariance: CovarianceForm = "low-rank"
    unseen: GuessForm = "linear"
    """The form of h(), which guesses the random part for someone unseen."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.model == "menet" and self.backbone == "alexnet":
            raise ValueError("menet runs on the backbones compact, resnet18 and googlenet")
        if self.weights not in (None, RANDOM_WEIGHTS) and self.backbone == "compact":
            raise ValueError("the compact backbone has no ImageNet weights; start it from a run with --init")
        if not self.has_network and (self.backbone != "compact" or self.epochs):
            raise ValueError(f"{self.model} has no network, so it takes neither a backbone nor epochs")
        if len(set(self.group)) < len(self.group):
            raise ValueError("group names a factor twice")
        return self

    @property
    def is_personal(self) -> bool:
        return self.model in PERSONAL_MODELS

    @property
    def has_network(self) -> bool:
        return self.model in NETWORK_MODELS

    @property
    def is_default_network(self) -> bool:
        return self.backbone == "compact" and self.recipe != "paper"

    @property
    def dataset_name(self) -> str:
        return "dataset-paper" if self.recipe == "paper" else "dataset"


class TrainSettings(ModelSettings):
    """The model, and the samples that it learns from."""

    devices: tuple[str, ...] = ()
    participants: tuple[str, ...] = ()
    """For both, none means all."""
    source: Sources = "all"
    limit: dict[str, NonNegativeInt] = {}
    """For a device, how many of each participant's earliest samples there are used."""
    holdout: Holdout = "auto"
    init: str | None = None
    """A run whose network this one starts from."""
