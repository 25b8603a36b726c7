"""`linear-mixed`: a linear mixed model on the patch's principal components."""

from gazekit.models.estimator import Estimator, History
from gazekit.training.fitters._baselines import COMPONENTS
from gazekit.training.fitting import Fitting
from gazekit.training.regression.components import principal_components
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_readout import fit_mixed, with_guesses

LINEAR_EM_STEPS = 30


def fit_linear_mixed(fitting: Fitting) -> Estimator:
    features = principal_components(fitting.samples, COMPONENTS)
    table = FeatureTable(features, fitting.samples)
    readout, likelihoods = fit_mixed(table, fitting.settings, fitting.samples.weights, LINEAR_EM_STEPS)
    return Estimator(features, with_guesses(readout, table, fitting.settings), History(log_likelihood=likelihoods))
