"""AlexNet on faces, cut as in figure 2 of Zhang et al. (CHI 2018)."""

from torch import nn

from gazekit.models.backbone import Backbone, Hyperparameters, Parts
from gazekit.models.backbones._layers import enlarging
from gazekit.models.backbones._torchvision import torchvision_model


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    """Two convolutions, then four with fc6 as the last, then two linear layers."""
    model = torchvision_model("alexnet", weights)
    fc6, fc7 = model.classifier[1], model.classifier[4]
    conv6 = nn.Conv2d(256, 4096, 6)
    conv6.load_state_dict({"weight": fc6.weight.reshape(4096, 256, 6, 6), "bias": fc6.bias})
    # Bilinear resizing stands in for adaptive pooling, which Apple's GPUs only do for sizes that divide evenly.
    to_six = nn.Upsample((6, 6), mode="bilinear")
    trunk = nn.Sequential(*model.features[6:], to_six, conv6, nn.ReLU(), nn.Flatten())
    decoder = nn.Sequential(fc7, nn.ReLU(), nn.Linear(4096, 2))
    return Parts(enlarging(model.features[:6], size_px, 67), trunk, None, decoder)


BACKBONE = Backbone(
    build,
    takes="face",
    hyperparameters=Hyperparameters(
        15, min_steps=1, images_a_batch=16, learning_rate=1e-4, weight_decay=0, shared_first=0
    ),
    loads_weights=True,
    independent_devices=True,
    has_narrow_features=False,
    channels_last=True,
    description="AlexNet",
)
