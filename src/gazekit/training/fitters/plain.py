"""`plain`: MeNet's network alone."""

import numpy as np

from gazekit.models.estimator import Estimator, History
from gazekit.models.readout import Readout
from gazekit.training.description import network_words
from gazekit.training.fitting import FitContext, learning_curve
from gazekit.training.model import Model


def fit_plain(context: FitContext) -> Estimator:
    from gazekit.training.loop import Targets

    samples, trainer = context.samples, context.trainer()
    trainer.train(Targets(samples.gaze_rad, samples.weights, np.zeros(len(samples), int)))
    features, curve = context.features(trainer, ("output",)), learning_curve(trainer)
    noise_rad2 = np.full(2, np.radians(curve[-1][1]) ** 2)
    return Estimator(
        features, Readout.without_effects(np.array([[0.0, 1], [0, 1]]), noise_rad2), History(training_error_deg=curve)
    )


MODEL = Model(fit_plain, has_network=True, describe=network_words)
