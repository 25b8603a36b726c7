"""One person's model: `multi-device`, and its baselines `single-device` and `pooled`.

By default it is a regression on top of a frozen network. Where the samples are clean or many, a network that is trained
on them errs differently enough that a blend of the two beats both.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazekit.calibration.personal import PersonalRegression, personal_readout
from gazekit.calibration.regression import Layout
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.estimator import Estimator, History
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.readout import Grouping
from gazekit.registries import MODELS
from gazekit.runs.settings import ModelSettings
from gazekit.training.description import input_words, network_words
from gazekit.training.fitting import FitContext, learning_curve
from gazekit.training.jobs import threads_for
from gazekit.training.model import is_blended
from gazekit.training.regression.personal import fit_regression, labels_for_network

CLEAN_SHARE, CLEAN_DEG, NOISY_DEG = 0.6, 1.0, 2.6
"""The network's share falls from this to nothing between these errors of the regression on left-out samples."""
HALF_SHARE_EVENTS, MAX_SHARE = 300, 0.8
"""However noisy they are, this many events earn it half, and more up to this."""
MIN_SHARE, MIN_EVENTS = 0.2, 12
"""With less of either, no network is trained."""


def fit_personal(context: FitContext) -> Estimator:
    samples, settings = context.samples, context.settings
    numbers, names = pd.factorize(samples.rows["device"])
    devices = list(names) if MODELS[settings.model].has_device_layers else []
    numbers = numbers if devices else np.zeros_like(numbers)
    if not is_blended(settings):
        features, history = _network(context, devices, samples.gaze_rad, samples.weights, numbers)
        fixed = np.array([[0.0, 1], [0, 1]])
        return Estimator(features, personal_readout(Layout({"offset": 1, "output": 1}), fixed, {}), history)

    regression = fit_regression(samples, numbers, is_pretrained=settings.weights is None)
    features, layout, fixed, history = regression.features, regression.layout, regression.fixed, History()
    effects, uncertainty = regression.device_effects, regression.uncertainty
    if share := _network_share(context, regression):
        network, history = _network(context, devices, *labels_for_network(regression, samples, numbers), numbers)
        spec = network.spec.model_copy(update={"blocks": ("calibration", "output"), "frozen": features.spec.frozen})
        features, layout = Features(spec, features.tensors | network.tensors), Layout(layout.widths | {"output": 1})
        fixed, effects = _with_column((1 - share) * fixed, share), _with_column(effects, 0)
        fixed[1, 0] += share * regression.yaw_shift_rad
        uncertainty = replace(uncertainty, novelty_scale=_with_column(uncertainty.novelty_scale, 0))
    by_level = {Grouping("", name).level("device"): effect for name, effect in zip(devices, effects, strict=False)}
    return Estimator(features, personal_readout(layout, fixed, by_level), history, uncertainty)


def describe_personal(settings: ModelSettings, specs: Sequence[FeatureSpec]) -> str:
    model, trained = MODELS[settings.model], [spec for spec in specs if "output" in spec.blocks]
    layers = ", with an encoder and a decoder for each device" if model.has_device_layers else ""
    if not is_blended(settings):
        return f"{network_words(settings, specs)}{layers}"
    frozen = (
        ", and the output and hidden layer of a frozen network that was pretrained on drawn eyes"
        if any(spec.frozen for spec in specs)
        else ""
    )
    words = (
        f"gazekit's own, not the network of Zhang et al.: a Bayesian ridge regression with robust "
        f"weights and effects of the {'person, the device' if model.has_device_layers else 'person'} and the session, "
        f"on the edges and pixels of {input_words(specs)}, {'landmarks, ' * any(s.inputs.landmarks for s in specs)}the "
        f"head's angles{frozen}"
    )
    if not trained:
        return words
    fits = "each fit" if len(trained) == len(specs) else f"{len(trained)} of its {len(specs)} fits"
    return f"{words}. In {fits} it was blended with {network_words(settings, trained)}{layers}"


def _network_share(context: FitContext, regression: PersonalRegression) -> float:
    settings, events = context.settings, context.events
    if settings.recipe == "quick" or (events < MIN_EVENTS and context.start is None):
        return 0
    if_clean = float(np.interp(regression.left_out_deg, [CLEAN_DEG, NOISY_DEG], [CLEAN_SHARE, 0]))
    share = max(if_clean, min(events / (events + HALF_SHARE_EVENTS), MAX_SHARE))
    if settings.epochs or context.is_continued or regression.features.frozen is None:
        return max(share, CLEAN_SHARE)  # it was asked for, or the regression has no network of its own
    return share if share >= MIN_SHARE and events >= MIN_EVENTS else 0


def _network(
    context: FitContext, devices: list[str], gaze_rad: Floats, weights: Floats, numbers: Ints
) -> tuple[Features, History]:
    from gazekit.training.loop import Targets

    with threads_for(context.settings):  # again, now that torch is loaded
        trainer = context.trainer(devices)
        trainer.train(Targets(gaze_rad, weights, numbers))
    return context.features(trainer, ("output",), devices), History(training_error_deg=learning_curve(trainer))


def _with_column(values: Floats | None, value: float) -> Floats:
    assert values is not None
    return np.insert(values, values.shape[-1], value, axis=-1)
