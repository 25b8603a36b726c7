"""Random Fourier features of the principal components. Stored fits call them `fourier`."""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.blocks.components import components
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs


def fourier_features(features: Features, inputs: Inputs, device: str | None) -> Floats:
    phases = components(features, inputs, device).transpose(1, 0, 2) @ features.tensors["waves.frequencies"]
    phases = phases.transpose(1, 0, 2)
    return np.asarray(np.dstack([np.cos(phases), np.sin(phases)]) * features.tensors["waves.height"])


FEATURE_BLOCK = fourier_features
