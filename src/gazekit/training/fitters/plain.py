"""`plain`: MeNet's network alone."""

import numpy as np

from gazekit.models.estimator import Estimator, History
from gazekit.training.fitters._baselines import without_effects
from gazekit.training.fitting import Fitting, learning_curve


def fit_plain(fitting: Fitting) -> Estimator:
    from gazekit.training.loop import Lesson

    samples, trainer = fitting.samples, fitting.trainer()
    trainer.train(Lesson(samples.gaze_rad, samples.weights, np.zeros(len(samples), int)))
    features, curve = fitting.features(trainer, ("output",)), learning_curve(trainer)
    noise_rad2 = np.full(2, np.radians(curve[-1][1]) ** 2)
    return Estimator(
        features, without_effects(np.array([[0.0, 1], [0, 1]]), noise_rad2), History(training_error_deg=curve)
    )
