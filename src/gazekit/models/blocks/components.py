"""The pixels' principal components, and the head's angles."""

from gazekit.geometry.arrays import Floats
from gazekit.models.descriptors import pixels_and_head
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs


def components(features: Features, inputs: Inputs, device: str | None) -> Floats:
    centred = pixels_and_head(inputs, features.spec.inputs.preprocessing) - features.tensors["components.centre"]
    return (centred.transpose(1, 0, 2) @ features.tensors["components.basis"]).transpose(1, 0, 2)


FEATURE_BLOCK = components
