"""One person's model: `multi-device`, and its baselines `single-device` and `pooled`.

On the compact backbone the network's answer is blended with a ridge regression's. Their errors differ enough that
the blend beats both.
"""

import numpy as np
import pandas as pd

from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.estimator import Estimator, History
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.readout import USUAL_NOISE_RAD, Grouping, Prior, Readout
from gazekit.registries import MODELS
from gazekit.training.fitting import FitContext, learning_curve
from gazekit.training.model import is_blended
from gazekit.training.regression.ridge import Ridge, fit_ridge

MIN_EVENTS_FROM_SCRATCH = 12
RIDGE_SHARE, RIDGE_EVENTS = 0.45, 40
"""Beside a network that knows eyes already, this many events earn the ridge half its share."""
NEW_DEVICE = {"offset_rad": np.radians(1.0), "gain": 0.05, "descriptors": 0.1}
NEW_PARTICIPANT = {"offset_rad": np.radians(5.0), "gain": 0.2, "descriptors": 1.0}
"""How far `adapt` expects each part to move; for the descriptors, as a share of the ridge's own prior."""


def fit_personal(fitting: FitContext) -> Estimator:
    samples, settings = fitting.samples, fitting.settings
    numbers, names = pd.factorize(samples.rows["device"])
    devices = list(names) if MODELS[settings.model].has_device_layers else []
    numbers = numbers if devices else np.zeros_like(numbers)
    if not is_blended(settings):
        features, history = _network(fitting, devices, samples.gaze_rad, samples.weights, numbers)
        priors = {
            "device": Prior.of_offset(NEW_DEVICE["offset_rad"], 2),
            "participant": Prior.of_offset(NEW_PARTICIPANT["offset_rad"], 2),
        }
        return Estimator(
            features, Readout(np.array([[0.0, 1], [0, 1]]), np.full(2, USUAL_NOISE_RAD**2), priors), history
        )

    ridge = fit_ridge(samples, numbers)
    if fitting.events < MIN_EVENTS_FROM_SCRATCH and fitting.start is None:
        features = Features(FeatureSpec(inputs=samples.spec, blocks=("descriptors",)), ridge.tensors)
        return Estimator(features, _readout(ridge, ridge.coefficients, devices))
    true_gaze_rad = ridge.corrections.true_gaze_rad(samples.gaze_rad, numbers)
    network, history = _network(fitting, devices, true_gaze_rad, ridge.weights, numbers)
    features = Features(
        network.spec.model_copy(update={"blocks": ("output", "descriptors")}), network.tensors | ridge.tensors
    )
    share = RIDGE_SHARE * (fitting.events / (fitting.events + RIDGE_EVENTS) if fitting.start else 1)
    fixed = np.insert(share * ridge.coefficients, 1, 1 - share, axis=1)
    return Estimator(features, _readout(ridge, fixed, devices), history)


def _network(
    fitting: FitContext, devices: list[str], gaze_rad: Floats, weights: Floats, numbers: Ints
) -> tuple[Features, History]:
    from gazekit.training.loop import Targets

    trainer = fitting.trainer(devices)
    trainer.train(Targets(gaze_rad, weights, numbers))
    return fitting.features(trainer, ("output",), devices), History(training_error_deg=learning_curve(trainer))


def _readout(ridge: Ridge, fixed: Floats, devices: list[str]) -> Readout:
    constant, descriptors = np.eye(1, fixed.shape[1]), ridge.coefficients.shape[1] - 1
    effects = {
        Grouping("", device).level("device"): (gain - 1) * fixed + gain * offset_rad[:, None] * constant
        for device, gain, offset_rad in zip(
            devices, ridge.corrections.gains, ridge.corrections.offsets_rad, strict=False
        )
    }

    def prior(moves: dict[str, float]) -> Prior:
        deviations = Prior.of_offset(moves["offset_rad"], fixed.shape[1]).deviations
        deviations[:, -descriptors:] = moves["descriptors"] * ridge.coefficient_deviation
        return Prior(deviations, moves["gain"] * fixed[..., None])

    return Readout(
        fixed, ridge.noise_rad2, {"device": prior(NEW_DEVICE), "participant": prior(NEW_PARTICIPANT)}, effects
    )
