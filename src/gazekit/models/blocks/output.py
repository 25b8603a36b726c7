"""The network's own estimate of the gaze."""

from gazekit.geometry.arrays import Floats
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs


def network_output(features: Features, inputs: Inputs, device: str | None) -> Floats:
    return inputs.combine(features.run_network(inputs, device)[1]).diagonal(0, 1, 2)[..., None]


FEATURE_BLOCK = network_output
