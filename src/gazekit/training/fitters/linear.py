"""`linear`: least squares on the patch's principal components."""

import numpy as np

from gazekit.models.estimator import Estimator
from gazekit.training.fitters._baselines import COMPONENTS, without_effects
from gazekit.training.fitting import Fitting
from gazekit.training.regression.components import principal_components
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_effects import initial_model


def fit_linear(fitting: Fitting) -> Estimator:
    features = principal_components(fitting.samples, COMPONENTS)
    cells = FeatureTable(features, fitting.samples).cells([], fitting.samples.weights)
    models = [initial_model(of_axis, "intercept") for of_axis in cells]
    return Estimator(
        features, without_effects(np.array([m.fixed for m in models]), np.array([m.noise for m in models]))
    )
