"""`linear-mixed`: a linear mixed model on the patch's principal components."""

from gazekit.models.estimator import Estimator
from gazekit.training.description import component_words, mixed_model_words
from gazekit.training.fitting import FitContext
from gazekit.training.model import Model
from gazekit.training.regression.components import COMPONENTS, principal_components
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_readout import fit_mixed, with_predictors

LINEAR_EM_STEPS = 30


def fit_linear_mixed(context: FitContext) -> Estimator:
    features = principal_components(context.samples, COMPONENTS)
    table = FeatureTable(features, context.samples)
    readout, history = fit_mixed(table, context.settings, LINEAR_EM_STEPS)
    return Estimator(features, with_predictors(readout, table, context.settings), history)


MODEL = Model(
    fit_linear_mixed,
    has_random_effects=True,
    describe=lambda settings, specs: f"{mixed_model_words(settings)} on {component_words(specs)}",
)
