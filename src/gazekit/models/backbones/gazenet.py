"""GazeNet of Zhang, Sugano, Fritz and Bulling (TPAMI 2019): VGG-16 on an eye, with the head's angles after fc6."""

from torch import nn

from gazekit.models.backbone import Backbone, Hyperparameters, Parts
from gazekit.models.backbones._layers import enlarging, flat_width
from gazekit.models.backbones._torchvision import torchvision_model

HIDDEN = 4096


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    """An eye patch is small, so the first two poolings have a stride of one."""
    first, *rest = torchvision_model("vgg16", weights).features
    for pooling in [layer for layer in rest if isinstance(layer, nn.MaxPool2d)][:2]:
        pooling.stride = 1
    encoder = enlarging(first, size_px, 10)
    width = flat_width(nn.Sequential(encoder, *rest), 3, size_px)
    trunk = nn.Sequential(*rest, nn.Flatten(), nn.Linear(width, HIDDEN), nn.ReLU())
    return Parts(encoder, trunk, nn.Sequential(nn.Linear(HIDDEN + 2, HIDDEN), nn.ReLU()), nn.Linear(HIDDEN + 2, 2))


BACKBONE = Backbone(
    build,
    hyperparameters=Hyperparameters(learning_rate=1e-4),
    loads_weights=True,
    has_narrow_features=False,
    channels_last=True,
    description="GazeNet (VGG-16)",
)
