"""The estimate of a support vector regression on the principal components."""

import numpy as np
from scipy.spatial.distance import cdist

from gazekit.geometry.arrays import Floats
from gazekit.models.blocks.components import components
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs


def support_vector_output(features: Features, inputs: Inputs, device: str | None) -> Floats:
    values, tensors, outputs = components(features, inputs, device), features.tensors, []
    for axis in range(2):
        distances = cdist(values[:, axis], tensors[f"svr.vectors.{axis}"], "sqeuclidean")
        outputs.append(np.exp(-tensors["svr.gamma"] * distances) @ tensors[f"svr.weights.{axis}"])
    return np.stack(outputs, axis=1)[..., None]


FEATURE_BLOCK = support_vector_output
