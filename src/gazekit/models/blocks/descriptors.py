"""Edges, pixels, landmarks and the head's angles, centred and scaled."""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.descriptors import descriptor_parts
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs


def descriptors(features: Features, inputs: Inputs, device: str | None) -> Floats:
    parts = descriptor_parts(inputs, features.spec.inputs.preprocessing)
    described = inputs.combine(np.concatenate(list(parts.values()), axis=1))
    return (described - features.tensors["descriptors.centre"]) * features.tensors["descriptors.scale"]


FEATURE_BLOCK = descriptors
