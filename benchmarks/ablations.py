"""Takes one part out of the default model, for `--without` of the accuracy benchmarks."""

import numpy as np

from gazekit.calibration import regression
from gazekit.training.fitters import _personal
from gazekit.training.regression import label_geometry, personal

PARTS = ["cnn", "regression", "robust-weights", "session-effect", "geometry", "device-layers", "pretraining"]


def without(part: str | None) -> dict:
    """Changes this process for good, and returns the options that `train` needs."""
    if part == "regression":
        _personal._network_share = lambda context, fitted: 1.0
    elif part == "robust-weights":
        regression.ROBUST_ROUNDS, personal._robust_weights = 0, lambda samples, errors_rad: samples.weights
    elif part == "session-effect":
        regression.SESSION = {"offset": (1e-6, 1e-6)}
    elif part == "geometry":
        label_geometry.MIN_SAMPLES = np.inf
    options = {"cnn": {"recipe": "quick"}, "device-layers": {"model": "pooled"}, "pretraining": {"weights": "random"}}
    return options.get(part, {})
