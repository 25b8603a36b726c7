"""A backbone's starting weights. Those of `compact` come from `pretraining/`, and have seen only drawn eyes."""

from functools import cache
from pathlib import Path

import numpy as np

from gazekit.models.features import Features, FeatureSpec
from gazekit.models.inputs import InputSpec
from gazekit.models.readout import prefixed
from gazekit.models.tensor_file import read_tensors
from gazekit.registries import BACKBONES


def pretrained(spec: InputSpec, backbone: str = "compact") -> Features | None:
    """With the preprocessing that they were trained under. None for images of another size than theirs."""
    if (path := BACKBONES[backbone].pretrained) is None:
        return None
    features = _read(path)
    own = features.spec.inputs
    return features if (own.kind, own.size_px) == (spec.kind, spec.size_px) else None


@cache
def _read(path: Path) -> Features:
    tensors, description = read_tensors(path)
    tensors = {name: values.astype(np.float32) for name, values in tensors.items()}
    return Features(FeatureSpec.model_validate_json(description), prefixed("network", tensors))
