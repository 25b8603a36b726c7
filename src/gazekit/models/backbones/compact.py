"""Four convolutions on eye patches: the network that is trained on a participant's samples by default."""

from pathlib import Path

from gazekit.models.backbone import Backbone, Hyperparameters
from gazekit.models.backbones._convolutions import Layer, NumpyNetwork, build


def layers(size_px: tuple[int, int]) -> list[Layer]:
    """A tiny patch is not halved so often."""
    if size_px[0] < 30:
        return [Layer(16, 3, 1), Layer(32, 3, 1), Layer(48, 3, 2)]
    return [Layer(16, 5, 2), Layer(32, 3, 2), Layer(32, 3, 1), Layer(48, 3, 2)]


BACKBONE = Backbone(
    lambda size_px, weights: build(layers(size_px), size_px, hidden=64),
    channels=1,
    hyperparameters=Hyperparameters(3, learning_rate=4e-3, steps_per_root_image=18),
    pretrained=Path(__file__).with_suffix(".safetensors"),
    channels_last=True,
    description="four convolutions",
    in_numpy=lambda state, spec, device: NumpyNetwork(layers(spec.shown_px), state, spec, device),
)
