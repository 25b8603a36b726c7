"""The options of `train`."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from gazekit.choices import (
    CovarianceForm,
    Holdout,
    InputKind,
    Loss,
    RecipeName,
    Sources,
    UnseenForm,
)
from gazekit.registries import BACKBONES
from gazekit.storage import Settings

Factor = Literal["participant", "device", "dataset"]

DEFAULT_BACKBONE = "compact"
PAPER_DEFAULTS = {"backbone": "alexnet", "loss": "squared"}
"""What goes with the paper's recipe, unless another is named."""
OF_A_NETWORK = {"backbone", "input", "loss", "epochs", "weights"}


class ModelSettings(Settings):
    """Which model is fitted, and how."""

    model: str = "multi-device"
    backbone: str = DEFAULT_BACKBONE
    input: InputKind | None = None
    """For a backbone that takes either."""
    recipe: RecipeName = "default"
    loss: Loss = "huber"
    epochs: PositiveFloat | None = None
    """Passes over the samples. None leaves it to the recipe."""
    weights: str | None = None
    """What the backbone starts from: `random`, `imagenet`, a file, or a Hugging Face repository."""
    seed: int = Field(0, ge=0, lt=2**32)
    group: tuple[Factor, ...] = Field(("participant",), min_length=1)
    """What has a random effect, in `menet` and `linear-mixed`."""
    covariance: CovarianceForm = "low-rank"
    unseen: UnseenForm = "linear"
    """The form of h(), which guesses the random part for someone unseen."""

    @model_validator(mode="after")
    def _groups_differ(self) -> Self:
        if len(set(self.group)) < len(self.group):
            raise ValueError("group names a factor twice")
        return self

    def with_defaults(self, defaults: Mapping[str, object]) -> Self:
        """They hold for the settings that were left out."""
        return self.model_copy(update={key: defaults[key] for key in defaults.keys() - self.model_fields_set})

    @property
    def input_kind(self) -> InputKind:
        takes = BACKBONES[self.backbone].takes
        return self.input or "eyes" if takes == "either" else takes

    @property
    def starts_pretrained(self) -> bool:
        """Whether the weights that come with gazekit are used, where the backbone has some."""
        return self.recipe != "paper" and self.weights is None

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
