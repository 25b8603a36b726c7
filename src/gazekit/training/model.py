"""What a model states about itself, and whether some settings suit it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gazekit.choices import RANDOM_WEIGHTS
from gazekit.errors import GazekitError
from gazekit.models.estimator import Estimator
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.settings import DEFAULT_BACKBONE, ModelSettings

if TYPE_CHECKING:
    from gazekit.training.fitting import FitContext


@dataclass(frozen=True)
class Model:
    """A way from samples to an estimator, and which samples each fit gets."""

    fit: Callable[["FitContext"], Estimator]
    one_fit_for: tuple[Literal["participant", "device"], ...] = ()
    """Nothing means one fit for everybody."""
    has_network: bool = False
    has_device_layers: bool = False
    has_random_effects: bool = False

    @property
    def is_personal(self) -> bool:
        return "participant" in self.one_fit_for


def require_compatible(settings: ModelSettings) -> None:
    model, backbone = MODELS[settings.model], BACKBONES[settings.backbone]
    if not model.has_network and (settings.backbone != DEFAULT_BACKBONE or settings.epochs):
        raise GazekitError(f"{settings.model} has no network, so it takes neither --backbone nor --epochs.")
    if settings.recipe == "quick" and not (model.is_personal and backbone.is_small and not settings.epochs):
        raise GazekitError(
            "--recipe quick trains no network. It takes a personal model, and no --backbone or --epochs."
        )
    if model.has_random_effects and not backbone.has_narrow_features:
        raise GazekitError(
            f"{settings.model} runs on a backbone with a narrow last layer, so not on {settings.backbone}."
        )
    if settings.weights not in (None, RANDOM_WEIGHTS) and not backbone.loads_weights:
        raise GazekitError(f"The backbone {settings.backbone} takes no --weights. Start it from a run with --init.")


def is_blended(settings: ModelSettings) -> bool:
    """Whether a personal model blends its network with a regression, as it does a small one by default."""
    return BACKBONES[settings.backbone].is_small and settings.recipe != "paper"
