"""`menet-paper`: algorithm 1 of Xiong, Kim and Singh (CVPR 2019), with nothing added."""

import numpy as np

from gazekit.models.estimator import Estimator, History
from gazekit.models.readout import Tensors
from gazekit.training.description import mixed_model_words, network_words
from gazekit.training.fitting import FitContext, learning_curve
from gazekit.training.model import Model
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_effects import MixedModel, em_step
from gazekit.training.regression.mixed_readout import as_readout, with_predictors

ITERATIONS = 8


def fit_menet_paper(context: FitContext) -> Estimator:
    """Γ is a constant and the last hidden layer. The network's own output is Γβ, and follows as one more feature."""
    from gazekit.training.loop import Targets

    samples, settings, trainer = context.samples, context.settings, context.trainer()
    state, ends = trainer.carried, np.linspace(0, trainer.recipe.steps, ITERATIONS + 1)[1:]
    for end in np.ceil(ends[len(state.get("scores", [])) :]).astype(int).tolist():
        fixed_part_rad = samples.gaze_rad - state.get("random_rad", 0)  # (8)
        trainer.train(Targets(fixed_part_rad, samples.weights, np.zeros(len(samples), int)), end)
        features = context.features(trainer, ("hidden", "output"))
        table = FeatureTable(features, samples)
        models = [  # (9) to (12)
            em_step(cells, _before(state, axis, table.width, settings.group), settings.covariance, keep_fixed=True)
            for axis, cells in enumerate(table.cells(settings.group))
        ]
        readout = as_readout(models)
        likelihood = sum(model.log_likelihood for model in models) / len(samples)
        state["random_rad"] = table.predict(readout) - table.predict(readout, fixed_effects=True)
        state["scores"] = np.vstack([*state.get("scores", []), (likelihood, table.error_deg(readout))])
        state["noise"] = readout.noise_rad2
        state["covariances"] = np.array([[model.covariances[factor] for factor in settings.group] for model in models])
    log_likelihood, fitted_error_deg = state["scores"].T.tolist()
    history = History(
        training_error_deg=learning_curve(trainer), log_likelihood=log_likelihood, fitted_error_deg=fitted_error_deg
    )
    return Estimator(features, with_predictors(readout, table, settings), history)


def _before(state: Tensors, axis: int, width: int, factors: tuple[str, ...]) -> MixedModel:
    """What the last iteration left. Step 1 starts from σ² = 1 and Σu = I."""
    fixed = np.eye(width)[-1]
    if "noise" not in state:
        return MixedModel(fixed, 1.0, dict.fromkeys(factors, np.diag(1 - fixed)), {})
    return MixedModel(
        fixed, float(state["noise"][axis]), dict(zip(factors, state["covariances"][axis], strict=True)), {}
    )


MODEL = Model(
    fit_menet_paper,
    has_network=True,
    has_random_effects=True,
    defaults={"covariance": "full", "loss": "squared"},
    describe=lambda settings, specs: (
        f"MeNet as in algorithm 1 of Xiong, Kim and Singh (CVPR 2019): {network_words(settings, specs)}, alternating "
        f"{ITERATIONS} times with an EM step for {mixed_model_words(settings)} on its last hidden layer"
    ),
)
