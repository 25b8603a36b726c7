"""`linear`: least squares on the patch's principal components."""

import numpy as np

from gazekit.models.estimator import Estimator
from gazekit.models.readout import Readout
from gazekit.training.description import component_words
from gazekit.training.fitting import FitContext
from gazekit.training.model import Model
from gazekit.training.regression.components import COMPONENTS, principal_components
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_effects import initial_model


def fit_linear(context: FitContext) -> Estimator:
    features = principal_components(context.samples, COMPONENTS)
    cells = FeatureTable(features, context.samples).cells([])
    models = [initial_model(of_axis, "intercept") for of_axis in cells]
    return Estimator(
        features, Readout.without_effects(np.array([m.fixed for m in models]), np.array([m.noise for m in models]))
    )


MODEL = Model(fit_linear, describe=lambda settings, specs: f"least squares on {component_words(specs)}")
