"""The MeNets paper's baselines across people: the network alone, linear, linear mixed, and support vectors."""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.estimator import Estimator, History
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.readout import Prior, Readout
from gazekit.samples.disk_cache import chunks, evenly
from gazekit.training.fitters.menet import fit_mixed, with_guesses
from gazekit.training.fitting import Fitting, learning_curve
from gazekit.training.regression.components import principal_components
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_effects import initial_model

COMPONENTS = 100
LINEAR_EM_STEPS = 30
SVR_ROWS = 8000
"""Its time grows with the square of the rows, so it learns from this many at most."""
OFFSET_RAD = np.radians(3.0)
"""These models have no random effects, so `adapt` gives them a constant offset, of about this size."""


def fit_plain(fitting: Fitting) -> Estimator:
    from gazekit.training.loop import Lesson

    samples, trainer = fitting.samples, fitting.trainer()
    trainer.train(Lesson(samples.gaze_rad, samples.weights, np.zeros(len(samples), int)))
    features, curve = fitting.features(trainer, ("output",)), learning_curve(trainer)
    noise_rad2 = np.full(2, np.radians(curve[-1][1]) ** 2)
    return Estimator(
        features, _without_effects(np.array([[0.0, 1], [0, 1]]), noise_rad2), History(training_error_deg=curve)
    )


def fit_linear(fitting: Fitting) -> Estimator:
    features = principal_components(fitting.samples, COMPONENTS)
    cells = FeatureTable(features, fitting.samples).cells([], fitting.samples.weights)
    models = [initial_model(of_axis, "intercept") for of_axis in cells]
    return Estimator(
        features, _without_effects(np.array([m.fixed for m in models]), np.array([m.noise for m in models]))
    )


def fit_linear_mixed(fitting: Fitting) -> Estimator:
    features = principal_components(fitting.samples, COMPONENTS)
    table = FeatureTable(features, fitting.samples)
    readout, likelihoods = fit_mixed(table, fitting.settings, fitting.samples.weights, LINEAR_EM_STEPS)
    return Estimator(features, with_guesses(readout, table, fitting.settings), History(log_likelihood=likelihoods))


def fit_svr(fitting: Fitting) -> Estimator:
    from sklearn.svm import SVR

    samples, rows = fitting.samples, evenly(len(fitting.samples), SVR_ROWS)
    features = principal_components(samples, COMPONENTS)
    components = np.concatenate([features(samples.inputs(part), None)[..., 1:] for part in chunks(rows)])
    gamma, spread_rad = 0.5 / (components.var(axis=0).sum(axis=1).mean() + 1e-9), samples.gaze_rad.std() + 1e-6
    tensors, fixed, noise_rad2 = features.tensors | {"svr.gamma": np.array(gamma)}, np.ones((2, 2)), np.empty(2)
    for axis, labels_rad in enumerate(samples.gaze_rad[rows].T):
        svr = SVR(gamma=gamma, C=2 * spread_rad, epsilon=0.1 * spread_rad)
        svr.fit(components[:, axis], labels_rad, samples.weights[rows])
        tensors |= {
            f"svr.vectors.{axis}": svr.support_vectors_.astype(np.float32),
            f"svr.weights.{axis}": svr.dual_coef_[0],
        }
        fixed[axis, 0] = svr.intercept_[0]
        noise_rad2[axis] = np.mean((svr.predict(components[::8, axis]) - labels_rad[::8]) ** 2) + 1e-8
    return Estimator(
        Features(FeatureSpec(inputs=samples.spec, blocks=("svr",)), tensors), _without_effects(fixed, noise_rad2)
    )


def _without_effects(fixed: Floats, noise_rad2: Floats) -> Readout:
    return Readout(fixed, noise_rad2, {"participant": Prior.of_offset(OFFSET_RAD, fixed.shape[1])})
