"""The weights that come with gazekit. They are from `pretraining/`, and have seen only drawn eyes."""

from functools import cache
from pathlib import Path

import numpy as np

from gazekit.models.blocks.calibration import NETWORK, SPREAD, calibration_widths
from gazekit.models.estimator import Estimator
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.inputs import InputSpec
from gazekit.models.readout import USUAL_NOISE_RAD, Prior, Readout, prefixed
from gazekit.models.tensor_file import read_tensors
from gazekit.models.uncertainty import USUAL_SPREAD_DEG, Uncertainty
from gazekit.registries import BACKBONES

UNCALIBRATED_DEG, UNCALIBRATED_GAIN = 7.0, 0.3
"""About how far the shipped model is off on real people, and in its scale."""
PITCH_BIAS_DEG, YAW_GAIN = 4.0, 1.2
"""On real eyes the network answers too high, and too near the middle."""


def pretrained(spec: InputSpec, backbone: str = "compact") -> Features | None:
    """With the preprocessing that they were trained under. None for images of another size than theirs."""
    if (path := BACKBONES[backbone].pretrained) is None:
        return None
    features = _read(path)
    own = features.spec.inputs
    return features if (own.kind, own.size_px) == (spec.kind, spec.size_px) else None


def with_frozen_network(spec: InputSpec) -> Features:
    """No block yet, and a copy of the wide network where it takes these images."""
    if (wide := pretrained(spec, "wide")) is None:
        return Features(FeatureSpec(inputs=spec, blocks=()), {})
    tensors = prefixed("frozen", {name: values.astype(np.float16) for name, values in wide.tensors.items()})
    return Features(FeatureSpec(inputs=spec, blocks=(), frozen=wide.spec), tensors)


def uncalibrated() -> Estimator:
    """The wide network's own answer, for anybody."""
    path = BACKBONES["wide"].pretrained
    assert path
    frozen = with_frozen_network(_read(path).spec.inputs)
    width = sum(calibration_widths(frozen).values())
    constant, network, spread = (np.eye(1, width, column).repeat(2, axis=0) for column in (0, NETWORK, SPREAD))
    centre = (spread * np.log(np.radians(USUAL_SPREAD_DEG)))[:, 1:].astype(np.float32)
    spec = frozen.spec.model_copy(update={"blocks": ("calibration",)})
    prior = Prior(constant * np.radians(UNCALIBRATED_DEG) + network * UNCALIBRATED_GAIN, np.zeros((2, width, 0)))
    fixed = network * np.array([[1], [YAW_GAIN]]) - constant * np.array([[np.radians(PITCH_BIAS_DEG)], [0]])
    readout = Readout(fixed, np.full(2, USUAL_NOISE_RAD**2), {"participant": prior, "session": prior})
    features = Features(spec, frozen.tensors | {"calibration.centre": centre})
    return Estimator(features, readout, calibrated_uncertainty=Uncertainty(UNCALIBRATED_DEG, np.zeros((2, width))))


@cache
def _read(path: Path) -> Features:
    tensors, description = read_tensors(path)
    tensors = {name: values.astype(np.float32) for name, values in tensors.items()}
    return Features(FeatureSpec.model_validate_json(description), tensors)
