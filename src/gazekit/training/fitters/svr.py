"""`svr`: support vector regression on the patch's principal components."""

import numpy as np
from sklearn.svm import SVR

from gazekit.batching import chunks, evenly
from gazekit.models.estimator import Estimator
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.readout import Readout
from gazekit.training.description import component_words
from gazekit.training.fitting import FitContext
from gazekit.training.model import Model
from gazekit.training.regression.components import COMPONENTS, principal_components

SVR_ROWS = 8000
"""Its time grows with the square of the rows, so it learns from this many at most."""


def fit_svr(context: FitContext) -> Estimator:
    samples, rows = context.samples, evenly(len(context.samples), SVR_ROWS)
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
        Features(FeatureSpec(inputs=samples.spec, blocks=("svr",)), tensors), Readout.without_effects(fixed, noise_rad2)
    )


MODEL = Model(
    fit_svr,
    describe=lambda settings, specs: (
        f"support vector regression with a Gaussian kernel on {component_words(specs)}, "
        f"from at most {SVR_ROWS:,} samples"
    ),
)
