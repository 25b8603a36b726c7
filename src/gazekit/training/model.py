"""What a model states about itself, and whether some settings suit it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeVar

from gazekit.choices import RANDOM_WEIGHTS
from gazekit.errors import GazekitError
from gazekit.models.estimator import Estimator
from gazekit.models.features import FeatureSpec
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.settings import DEFAULT_BACKBONE, PAPER_DEFAULTS, ModelSettings

if TYPE_CHECKING:
    from gazekit.runs.run import Run
    from gazekit.training.fitting import FitContext

AnySettings = TypeVar("AnySettings", bound=ModelSettings)


@dataclass(frozen=True)
class Model:
    """A way from samples to an estimator, and which samples each fit gets."""

    fit: Callable[["FitContext"], Estimator]
    one_fit_for: tuple[Literal["participant", "device"], ...] = ()
    """Nothing means one fit for everybody."""
    has_network: bool = False
    has_device_layers: bool = False
    has_random_effects: bool = False
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Settings for which it has defaults of its own."""
    describe: Callable[[ModelSettings, Sequence[FeatureSpec]], str] | None = None
    """From its settings and what each of its fits came to compute, what a methods paragraph says that it is."""

    @property
    def is_personal(self) -> bool:
        return "participant" in self.one_fit_for


def completed(settings: AnySettings, start: "Run | None" = None) -> AnySettings:
    """With what the run to start from, the recipe and the model call for, where it was left out. It must all fit."""
    model = MODELS[settings.model]
    if not model.has_network:
        if settings.backbone != DEFAULT_BACKBONE or settings.epochs or settings.input:
            raise GazekitError(
                f"{settings.model} has no network, so it takes neither --backbone, --input nor --epochs."
            )
    elif start and MODELS[start.info.settings.model].has_network:
        settings = settings.with_defaults({"backbone": start.info.settings.backbone})
        settings = settings.with_defaults({"input": start.info.settings.input})
    if model.has_network and settings.recipe == "paper":
        settings = settings.with_defaults(PAPER_DEFAULTS)
    settings = settings.with_defaults(model.defaults)
    _require_compatible(settings)
    return settings


def _require_compatible(settings: ModelSettings) -> None:
    model, backbone = MODELS[settings.model], BACKBONES[settings.backbone]
    if settings.recipe == "quick" and not (model.is_personal and backbone.is_small and not settings.epochs):
        raise GazekitError(
            "--recipe quick trains no network. It takes a personal model, and no --backbone or --epochs."
        )
    if model.has_random_effects and not backbone.has_narrow_features:
        raise GazekitError(
            f"{settings.model} runs on a backbone with a narrow last layer, so not on {settings.backbone}. The MeNets "
            "paper's is --model menet-paper --backbone resnet18."
        )
    if settings.weights not in (None, RANDOM_WEIGHTS) and not backbone.loads_weights:
        raise GazekitError(f"The backbone {settings.backbone} takes no --weights. Start it from a run with --init.")
    if settings.input not in (None, settings.input_kind):
        raise GazekitError(f"The backbone {settings.backbone} takes no other --input than {backbone.takes}.")


def is_blended(settings: ModelSettings) -> bool:
    """Whether a personal model blends its network with a regression, as it does a small one by default."""
    return BACKBONES[settings.backbone].is_small and settings.recipe != "paper"
