"""ResNet-18, as in the MeNets paper."""

from gazekit.models.backbone import Backbone, Parts
from gazekit.models.backbones._layers import enlarging
from gazekit.models.backbones._torchvision import torchvision_model


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    first, *rest, _ = torchvision_model("resnet18", weights, "timm/resnet18.a1_in1k").children()
    return Parts.with_neck(enlarging(first, size_px, 32), rest, 512)


BACKBONE = Backbone(build, takes="either", loads_weights=True, channels_last=True, description="ResNet-18")
