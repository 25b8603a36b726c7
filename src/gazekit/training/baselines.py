"""The MeNets paper's baselines across people: the network alone, linear, linear mixed, and support vectors."""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.training.estimator import Estimator, History
from gazekit.training.feature_table import FeatureTable
from gazekit.training.features import Features, FeatureSpec, pixels_and_head
from gazekit.training.fitting import Fitting, learning_curve
from gazekit.training.menet import fit_mixed, with_guesses
from gazekit.training.mixed_effects import initial_model
from gazekit.training.readout import Prior, Readout
from gazekit.training.samples import Samples
from gazekit.training.shelf import chunks, evenly

COMPONENTS, BASIS_ROWS = 100, 4000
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
    features = _components(fitting.samples)
    cells = FeatureTable(features, fitting.samples).cells([], fitting.samples.weights)
    models = [initial_model(of_axis, "intercept") for of_axis in cells]
    return Estimator(
        features, _without_effects(np.array([m.fixed for m in models]), np.array([m.noise for m in models]))
    )


def fit_linear_mixed(fitting: Fitting) -> Estimator:
    features = _components(fitting.samples)
    table = FeatureTable(features, fitting.samples)
    readout, likelihoods = fit_mixed(table, fitting.settings, fitting.samples.weights, LINEAR_EM_STEPS)
    return Estimator(features, with_guesses(readout, table, fitting.settings), History(log_likelihood=likelihoods))


def fit_svr(fitting: Fitting) -> Estimator:
    from sklearn.svm import SVR

    samples, rows = fitting.samples, evenly(len(fitting.samples), SVR_ROWS)
    features = _components(samples)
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


def _components(samples: Samples) -> Features:
    """The pixels' principal components, and beside them the head's two angles, as strong as the first of those."""
    values = np.concatenate(
        [pixels_and_head(samples.inputs(rows)) for rows in chunks(evenly(len(samples), BASIS_ROWS))]
    )
    centre = values.mean(axis=0)
    centred = (values - centre).transpose(1, 0, 2)
    variances, vectors = np.linalg.eigh(centred[..., :-2].transpose(0, 2, 1) @ centred[..., :-2] / len(values))
    count = min(COMPONENTS, variances.shape[1], max(1, len(values) // 4))
    basis = np.zeros((2, values.shape[2], count + 2), np.float32)
    basis[:, :-2, :count] = vectors[..., -count:] / np.sqrt(variances[:, -1:, None] + 1e-6)
    basis[:, -2:, count:] = np.eye(2) / (values[..., -2:].std() + 1e-3)
    spec = FeatureSpec(inputs=samples.spec, blocks=("components",))
    return Features(spec, {"components.centre": centre, "components.basis": basis})


def _without_effects(fixed: Floats, noise_rad2: Floats) -> Readout:
    return Readout(fixed, noise_rad2, {"participant": Prior.of_offset(OFFSET_RAD, fixed.shape[1])})
