"""ResNet-18 on eye patches, as in the MeNets paper."""

from gazekit.models.backbone import Backbone, Parts
from gazekit.models.backbones._torchvision import enlarging, torchvision_model


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    first, *rest, _ = torchvision_model("resnet18", weights, "timm/resnet18.a1_in1k").children()
    return enlarging(Parts.with_neck(first, rest, 512), size_px, 32)


BACKBONE = Backbone(build, loads_weights=True)
