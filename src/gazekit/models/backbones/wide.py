"""Five wider convolutions on eye patches. As pretrained, it is the default model's prior, and the shipped model."""

from pathlib import Path

from gazekit.models.backbone import Backbone, Hyperparameters
from gazekit.models.backbones._convolutions import Layer, NumpyNetwork, build

LAYERS = [Layer(16, 5, 2), Layer(48, 3, 2), Layer(48, 3, 1), Layer(64, 3, 2), Layer(64, 3, 1)]

BACKBONE = Backbone(
    lambda size_px, weights: build(LAYERS, size_px, hidden=128),
    channels=1,
    hyperparameters=Hyperparameters(3, learning_rate=2e-3, steps_per_root_image=18),
    pretrained=Path(__file__).with_suffix(".safetensors"),
    channels_last=True,
    description="five convolutions",
    in_numpy=lambda state, spec, device: NumpyNetwork(LAYERS, state, spec, device),
)
