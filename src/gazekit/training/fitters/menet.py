"""MeNet (Xiong, Kim and Singh, CVPR 2019): a network under a linear mixed model, fitted by EM with SGD inside."""

from dataclasses import replace

import numpy as np

from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats, Mask
from gazekit.models.estimator import Estimator, History
from gazekit.models.features import Features
from gazekit.models.readout import Guess, Prior, Readout, prefixed, under
from gazekit.runs.settings import ModelSettings
from gazekit.samples.loading import Samples
from gazekit.training.fitting import Fitting, learning_curve
from gazekit.training.regression.components import random_waves
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_effects import MixedModel, em_step, initial_model, matrix_root

ITERATIONS = 8
EM_STEPS = 4
"""For each round of SGD. More would fit Σu to the few people at hand, and suit new ones worse."""
WAVES = 256
"""Beside the hidden layer, with random slopes alone. That layer keeps what helps for everybody, and drops much of
what tells one person's mistakes."""
VALIDATION_SHARE = 0.1
GUESS_UNITS, GUESS_PENALTY = 128, 0.01


def fit_menet(fitting: Fitting) -> Estimator:
    """Algorithm 1. The likelihood rises on while the network overfits, so the best iteration on validation is kept."""
    from gazekit.training.loop import Lesson

    samples, trainer = fitting.samples, fitting.trainer()
    validation, waves = validation_rows(samples), random_waves(samples, WAVES, fitting.settings.seed)
    weights, state = np.where(validation, 0, samples.weights), trainer.carried
    ends = np.unique(np.linspace(0, trainer.recipe.steps, ITERATIONS + 1).round().astype(int))[1:]
    for iteration in range(len(state.get("scores", [])), len(ends)):
        random_rad = state.get("random_rad", np.zeros_like(samples.gaze_rad))
        trainer.train(Lesson(samples.gaze_rad - random_rad, weights, np.zeros(len(samples), int)), ends[iteration])
        features = fitting.features(trainer, ("hidden",))
        table = FeatureTable(features.beside(waves), samples)
        readout, likelihoods = fit_mixed(table, fitting.settings, weights, random_only=WAVES)
        predicted_rad = table.predict(readout)
        state["random_rad"] = predicted_rad - table.predict(readout, fixed_effects=True)
        scored = validation if validation.any() else ~validation
        error_deg = angle_between_deg(
            *map(vector_from_pitch_yaw, (predicted_rad[scored], samples.gaze_rad[scored]))
        ).mean()
        state["scores"] = np.vstack([*state.get("scores", []), (likelihoods[-1], error_deg)])
        if error_deg <= state["scores"][:, 1].min():
            state |= prefixed("best", features.tensors)

    features = Features(fitting.features(trainer, ("hidden",)).spec, under("best", state)).beside(waves)
    table = FeatureTable(features, samples)
    readout, _ = fit_mixed(table, fitting.settings, samples.weights, random_only=WAVES)
    log_likelihood, validation_error_deg = state["scores"].T.tolist()
    history = History(
        training_error_deg=learning_curve(trainer),
        log_likelihood=log_likelihood,
        validation_error_deg=validation_error_deg,
    )
    return Estimator(features, with_guesses(readout, table, fitting.settings), history)


def validation_rows(samples: Samples) -> Mask:
    """The last tenth of each participant's events on each device."""
    events = samples.rows[["participant", "device"]].assign(event=samples.events).groupby(["participant", "device"])
    from_end = events["event"].rank(method="dense", ascending=False)
    return np.asarray(from_end <= VALIDATION_SHARE * events["event"].transform("nunique"))


def fit_mixed(
    table: FeatureTable, settings: ModelSettings, weights: Floats, steps: int = EM_STEPS, random_only: int = 0
) -> tuple[Readout, list[float]]:
    """The mixed model on fixed features, and its log-likelihood for each sample after each step."""
    models: list[MixedModel] = []
    likelihoods = np.zeros(steps)
    for cells in table.cells(settings.group, weights / weights[weights > 0].mean()):
        model = initial_model(cells, settings.covariance, random_only)
        for step in range(steps):
            model = em_step(cells, model, settings.covariance)
            likelihoods[step] += model.log_likelihood / np.count_nonzero(weights)
        models.append(model)
    fixed = np.array([model.fixed for model in models])
    width = fixed.shape[1]

    def prior(factor: str) -> Prior:
        roots = [matrix_root(model.covariances[factor]) for model in models]
        return Prior(
            np.zeros((2, width)), np.array([np.pad(root, ((0, 0), (0, width - root.shape[1]))) for root in roots])
        )

    effects = {level: np.array([model.effects[level] for model in models]) for level in models[0].effects}
    priors: dict[str, Prior] = {factor: prior(factor) for factor in settings.group}
    return Readout(fixed, np.array([model.noise for model in models]), priors, effects), likelihoods.tolist()


def with_guesses(readout: Readout, table: FeatureTable, settings: ModelSettings) -> Readout:
    """Adds h() for each factor: a ridge regression from Γ, or from it and a layer of random units, to Γu."""
    width, units = readout.fixed.shape[1], GUESS_UNITS if settings.unseen == "nonlinear" else 0
    mean_square = np.mean([np.square(features).sum(axis=2).mean() for _, _, features in table])
    hidden = np.random.default_rng(settings.seed).normal(0, 2 / np.sqrt(mean_square), (2, width, units))
    layer, gram = Guess(hidden, np.empty(0)), np.zeros((2, width + units, width + units))
    products: dict[str, Floats] = {factor: np.zeros((2, width + units, 1)) for factor in settings.group}
    for who, _, features in table:
        widened = layer.widened(features).transpose(1, 2, 0)
        gram += widened @ widened.transpose(0, 2, 1)
        for factor, product in products.items():
            product += widened @ np.vecdot(features, readout.effects[who.level(factor)]).T[..., None]
    gram += GUESS_PENALTY * len(table.samples) * np.eye(width + units)
    guesses = {factor: Guess(hidden, np.linalg.solve(gram, product)[..., 0]) for factor, product in products.items()}
    return replace(readout, guesses=guesses)
