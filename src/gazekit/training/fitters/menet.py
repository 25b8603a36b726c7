"""`menet`: the network of `plain`, under a linear mixed model. `menet_paper.py` has the paper's own algorithm.

On real eyes, going back to SGD between the steps of EM gains nothing for a known person, and can lose for a new one.
So the network is trained once, and someone unseen gets its own answer.
"""

from dataclasses import replace

import numpy as np

from gazekit.models.estimator import Estimator
from gazekit.models.readout import Prior, Readout
from gazekit.training.description import mixed_model_words, network_words
from gazekit.training.fitters.plain import fit_plain
from gazekit.training.fitting import FitContext
from gazekit.training.model import Model
from gazekit.training.regression.components import random_fourier_features
from gazekit.training.regression.feature_table import FeatureTable
from gazekit.training.regression.mixed_readout import fit_mixed, with_predictors

EM_STEPS = 4
"""More would fit Σu to the few people at hand, and suit new ones worse."""
FOURIER_FEATURES = 256
"""Beside the hidden layer, with random slopes alone. That layer keeps what helps for everybody, and drops much of
what tells one person's mistakes."""
LASTING_SHARE = 0.5
"""Of the effects' deviation, for adaptation. Much of what a few samples show does not hold for the person's others."""


def fit_menet(context: FitContext) -> Estimator:
    samples, settings, plain = context.samples, context.settings, fit_plain(context)
    features = plain.features.with_blocks("hidden", "output")
    features = features.beside(random_fourier_features(samples, FOURIER_FEATURES, settings.seed))
    table = FeatureTable(features, samples)
    readout, history = fit_mixed(table, settings, EM_STEPS, random_only=FOURIER_FEATURES)
    readout = with_predictors(readout, table, settings)
    if settings.unseen == "linear":
        readout = _as_the_network_for_the_unseen(readout)
    priors = {factor: Prior(*(LASTING_SHARE * part for part in prior)) for factor, prior in readout.priors.items()}
    history = history.model_copy(update={"training_error_deg": plain.history.training_error_deg})
    return Estimator(features, replace(readout, priors=priors), history)


def _as_the_network_for_the_unseen(readout: Readout) -> Readout:
    """Shifts the linear h() of each factor, so that all of them and β add up to the network's output."""
    output = np.eye(readout.fixed.shape[1])[-FOURIER_FEATURES - 1]
    rest = output - readout.fixed - sum(h.weights for h in readout.predictors.values())
    share = rest / len(readout.predictors)
    return replace(
        readout, predictors={name: h._replace(weights=h.weights + share) for name, h in readout.predictors.items()}
    )


MODEL = Model(
    fit_menet,
    has_network=True,
    has_random_effects=True,
    describe=lambda settings, specs: (
        f"gazekit's variant of MeNet: {network_words(settings, specs)}, and then, fitted by {EM_STEPS} steps of EM, "
        f"{mixed_model_words(settings)} on its last hidden layer and on {FOURIER_FEATURES} random Fourier features of "
        "the pixels, which the MeNets paper does not have"
    ),
)
