"""A linear mixed model on fixed features, as a readout."""

from dataclasses import replace

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.estimator import History
from gazekit.models.readout import EffectPredictor, Prior, Readout
from gazekit.runs.settings import ModelSettings
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_effects import MixedModel, em_step, initial_model, matrix_root

H_UNITS, H_PENALTY = 128, 0.01


def fit_mixed(
    table: FeatureTable, settings: ModelSettings, steps: int, random_only: int = 0
) -> tuple[Readout, History]:
    """The mixed model on fixed features, and how each step of EM went."""
    cells, likelihoods, errors_deg = table.cells(settings.group), [], []
    models = [initial_model(of_axis, settings.covariance, random_only) for of_axis in cells]
    for _ in range(steps):
        models = [em_step(*pair, settings.covariance) for pair in zip(cells, models, strict=True)]
        likelihoods.append(sum(model.log_likelihood for model in models) / len(table.samples))
        errors_deg.append(table.error_deg(as_readout(models)))
    return as_readout(models), History(log_likelihood=likelihoods, fitted_error_deg=errors_deg)


def as_readout(models: list[MixedModel]) -> Readout:
    """From the model for pitch and that for yaw."""
    fixed = np.array([model.fixed for model in models])
    width = fixed.shape[1]

    def prior(factor: str) -> Prior:
        roots = [matrix_root(model.covariances[factor]) for model in models]
        return Prior(
            np.zeros((2, width)), np.array([np.pad(root, ((0, 0), (0, width - root.shape[1]))) for root in roots])
        )

    effects = {level: np.array([model.effects[level] for model in models]) for level in models[0].effects}
    priors = {factor: prior(factor) for factor in models[0].covariances}
    return Readout(fixed, np.array([model.noise for model in models]), priors, effects)


def with_predictors(readout: Readout, table: FeatureTable, settings: ModelSettings) -> Readout:
    """Adds h() for each factor: a ridge regression from Γ, or from it and a layer of random units, to Γu."""
    width, units = readout.fixed.shape[1], H_UNITS if settings.unseen == "nonlinear" else 0
    mean_square = np.mean([np.square(features).sum(axis=2).mean() for _, _, features in table])
    hidden = np.random.default_rng(settings.seed).normal(0, 2 / np.sqrt(mean_square), (2, width, units))
    layer, gram = EffectPredictor(hidden, np.empty(0)), np.zeros((2, width + units, width + units))
    products: dict[str, Floats] = {factor: np.zeros((2, width + units, 1)) for factor in settings.group}
    for grouping, _, features in table:
        widened = layer.widened(features).transpose(1, 2, 0)
        gram += widened @ widened.transpose(0, 2, 1)
        for factor, product in products.items():
            product += widened @ np.vecdot(features, readout.effects[grouping.level(factor)]).T[..., None]
    gram += H_PENALTY * len(table.samples) * np.eye(width + units)
    predictors = {
        factor: EffectPredictor(hidden, np.linalg.solve(gram, product)[..., 0]) for factor, product in products.items()
    }
    return replace(readout, predictors=predictors)
