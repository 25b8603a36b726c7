"""The MPIIGaze CNN of Zhang, Sugano, Fritz and Bulling (CVPR 2015): LeNet, with the head's angles at its end."""

from torch import nn

from gazekit.models.backbone import Backbone, Parts
from gazekit.models.backbones._layers import enlarging, flat_width

HIDDEN = 500


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    encoder = enlarging(nn.Conv2d(1, 20, 5), size_px, 16)
    rest = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(20, 50, 5), nn.MaxPool2d(2), nn.Flatten())
    trunk = nn.Sequential(*rest, nn.Linear(flat_width(nn.Sequential(encoder, rest), 1, size_px), HIDDEN), nn.ReLU())
    # The head's angles are joined before the neck and after it. Here they only pass through, to the last layer.
    return Parts(encoder, trunk, nn.Identity(), nn.Linear(HIDDEN + 4, 2))


BACKBONE = Backbone(build, channels=1, channels_last=True, description="the MPIIGaze CNN (LeNet)")
