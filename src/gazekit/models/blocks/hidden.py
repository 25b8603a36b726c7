"""The network's last hidden layer."""

from gazekit.geometry.arrays import Floats
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs


def hidden_layer(features: Features, inputs: Inputs, device: str | None) -> Floats:
    return inputs.combine(features.run_network(inputs, device)[0])


FEATURE_BLOCK = hidden_layer
