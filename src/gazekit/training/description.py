"""Parts of the sentences with which models describe themselves in a methods paragraph."""

from collections.abc import Sequence

from gazekit.choices import IMAGENET_WEIGHTS, RANDOM_WEIGHTS
from gazekit.models.features import FeatureSpec
from gazekit.models.pretrained import pretrained
from gazekit.registries import BACKBONES
from gazekit.runs.settings import ModelSettings
from gazekit.training.recipes import PAPER_EPOCHS, PAPER_RATE
from gazekit.training.regression.components import COMPONENTS
from gazekit.wording import counted, joined

_COVARIANCES = {
    "intercept": "a random intercept",
    "diagonal": "a random intercept and slopes with a diagonal covariance",
    "low-rank": "a random intercept and slopes with a covariance of rank 2 plus a diagonal",
    "full": "a random intercept and slopes with a full covariance",
}


def input_words(specs: Sequence[FeatureSpec]) -> str:
    """Such as "eye patches of 60×36 px"."""
    sizes = dict.fromkeys("{}×{}".format(*spec.inputs.shown_px) for spec in specs)
    return f"{'eye patches' if specs[0].inputs.kind == 'eyes' else 'face images'} of {joined(sizes, 'or')} px"


def network_words(settings: ModelSettings, specs: Sequence[FeatureSpec]) -> str:
    """The network, where it started from and how it was trained."""
    backbone, as_paper = BACKBONES[settings.backbone], settings.recipe == "paper"
    epochs = settings.epochs or (PAPER_EPOCHS if as_paper else None)
    length = counted(epochs, "epoch") if epochs else "gazekit's default number of steps, which grows with the samples"
    optimizer = (
        f"Adam at a constant rate of {PAPER_RATE:.5f}"
        if as_paper
        else f"AdamW at a rate of up to {backbone.hyperparameters.learning_rate:g}"
    )
    augmented = not as_paper and specs[0].inputs.kind == "eyes"
    return (
        f"a network ({backbone.description or settings.backbone}) on {input_words(specs)}, started from "
        f"{_start_words(settings, specs[0])} and trained by {optimizer} on the "
        f"{'Huber loss' if settings.loss == 'huber' else 'squared error'}, {'with' if augmented else 'without'} "
        f"augmentation, for {length}"
    )


def component_words(specs: Sequence[FeatureSpec]) -> str:
    return f"the head's angles and up to {COMPONENTS} principal components of {input_words(specs)}"


def mixed_model_words(settings: ModelSettings) -> str:
    factors = joined((factor.replace("dataset", "data set") for factor in settings.group), "and")
    return f"a linear mixed model, grouped by {factors}, with {_COVARIANCES[settings.covariance]}"


def _start_words(settings: ModelSettings, spec: FeatureSpec) -> str:
    if init := getattr(settings, "init", None):
        return f"the run {init}"
    if settings.starts_pretrained and pretrained(spec.inputs, settings.backbone):
        return "weights pretrained on drawn eyes"
    backbone = BACKBONES[settings.backbone]
    if backbone.fingerprint:
        return "its own initial weights"
    weights = settings.weights or backbone.default_weights or RANDOM_WEIGHTS
    published = "its published weights" if backbone.default_weights else "ImageNet's weights"
    return {RANDOM_WEIGHTS: "random weights", IMAGENET_WEIGHTS: published}.get(weights, f"the weights {weights}")
