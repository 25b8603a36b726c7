"""MeNet (Xiong, Kim and Singh, CVPR 2019): a network under a linear mixed model, fitted by EM with SGD inside."""

import numpy as np

from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Mask
from gazekit.models.estimator import Estimator, History
from gazekit.models.features import Features
from gazekit.models.readout import prefixed, under
from gazekit.samples.loading import Samples
from gazekit.training.fitting import FitContext, learning_curve
from gazekit.training.model import Model
from gazekit.training.regression.components import random_fourier_features
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_readout import fit_mixed, with_predictors

ITERATIONS = 8
FOURIER_FEATURES = 256
"""Beside the hidden layer, with random slopes alone. That layer keeps what helps for everybody, and drops much of
what tells one person's mistakes."""
VALIDATION_SHARE = 0.1


def fit_menet(context: FitContext) -> Estimator:
    """Algorithm 1. The likelihood rises on while the network overfits, so the best iteration on validation is kept."""
    from gazekit.training.loop import Targets

    samples, trainer = context.samples, context.trainer()
    validation, fourier = (
        validation_rows(samples),
        random_fourier_features(samples, FOURIER_FEATURES, context.settings.seed),
    )
    weights, state = np.where(validation, 0, samples.weights), trainer.carried
    ends = np.unique(np.linspace(0, trainer.recipe.steps, ITERATIONS + 1).round().astype(int))[1:]
    for iteration in range(len(state.get("scores", [])), len(ends)):
        random_rad = state.get("random_rad", np.zeros_like(samples.gaze_rad))
        trainer.train(Targets(samples.gaze_rad - random_rad, weights, np.zeros(len(samples), int)), ends[iteration])
        features = context.features(trainer, ("hidden",))
        table = FeatureTable(features.beside(fourier), samples)
        readout, likelihoods = fit_mixed(table, context.settings, weights, random_only=FOURIER_FEATURES)
        predicted_rad = table.predict(readout)
        state["random_rad"] = predicted_rad - table.predict(readout, fixed_effects=True)
        scored = validation if validation.any() else ~validation
        error_deg = angle_between_deg(
            *map(vector_from_pitch_yaw, (predicted_rad[scored], samples.gaze_rad[scored]))
        ).mean()
        state["scores"] = np.vstack([*state.get("scores", []), (likelihoods[-1], error_deg)])
        if error_deg <= state["scores"][:, 1].min():
            state |= prefixed("best", features.tensors)

    features = Features(context.features(trainer, ("hidden",)).spec, under("best", state)).beside(fourier)
    table = FeatureTable(features, samples)
    readout, _ = fit_mixed(table, context.settings, samples.weights, random_only=FOURIER_FEATURES)
    log_likelihood, validation_error_deg = state["scores"].T.tolist()
    history = History(
        training_error_deg=learning_curve(trainer),
        log_likelihood=log_likelihood,
        validation_error_deg=validation_error_deg,
    )
    return Estimator(features, with_predictors(readout, table, context.settings), history)


def validation_rows(samples: Samples) -> Mask:
    """The last tenth of each participant's events on each device."""
    events = samples.rows[["participant", "device"]].assign(event=samples.events).groupby(["participant", "device"])
    from_end = events["event"].rank(method="dense", ascending=False)
    return np.asarray(from_end <= VALIDATION_SHARE * events["event"].transform("nunique"))


MODEL = Model(fit_menet, has_network=True, has_random_effects=True)
