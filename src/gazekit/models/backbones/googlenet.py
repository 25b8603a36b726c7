"""GoogLeNet, as in the MeNets paper."""

from torch import nn

from gazekit.models.backbone import Backbone, Parts
from gazekit.models.backbones._layers import enlarging
from gazekit.models.backbones._torchvision import torchvision_model


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    first, *rest, _dropout, _ = torchvision_model("googlenet", weights, aux_logits=False, init_weights=True).children()
    return Parts.with_neck(enlarging(first.conv, size_px, 32), [first.bn, nn.ReLU(inplace=True), *rest], 1024)


BACKBONE = Backbone(build, takes="either", loads_weights=True, channels_last=True, description="GoogLeNet")
