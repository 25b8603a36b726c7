"""GoogLeNet on eye patches, as in the MeNets paper."""

from torch import nn

from gazekit.models.backbone import Backbone, Parts
from gazekit.models.backbones._torchvision import enlarging, torchvision_model


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    first, *rest, _dropout, _ = torchvision_model("googlenet", weights, aux_logits=False, init_weights=True).children()
    return enlarging(Parts.with_neck(first.conv, [first.bn, nn.ReLU(inplace=True), *rest], 1024), size_px, 32)


BACKBONE = Backbone(build, loads_weights=True)
