"""The compact backbone as `pretraining/` leaves it: it has seen drawn eyes under every light, and no real person."""

from pathlib import Path

import numpy as np

from gazekit.face.normalization import Normalization
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.inputs import InputSpec
from gazekit.models.readout import prefixed
from gazekit.models.tensor_file import read_tensors

WEIGHTS_FILE = Path(__file__).with_name("pretrained.safetensors")


def pretrained(spec: InputSpec) -> Features | None:
    """None for patches of another size than it was trained on."""
    if (spec.kind, spec.size_px) != ("eyes", Normalization().eye_size_px):
        return None
    tensors = {name: values.astype(np.float32) for name, values in read_tensors(WEIGHTS_FILE)[0].items()}
    return Features(FeatureSpec(inputs=spec, blocks=("output",)), prefixed("network", tensors))
