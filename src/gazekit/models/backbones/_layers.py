"""The networks' layers, each cut into an encoder, a trunk, a neck and a decoder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from gazekit.choices import RANDOM_WEIGHTS, BackboneName
from gazekit.errors import GazekitError
from gazekit.models.backbones import compact

_HUB_REPOSITORIES = {"resnet18": "timm/resnet18.a1_in1k"}
_SMALLEST_PX = {"alexnet": 67, "googlenet": 32, "resnet18": 32}


class Parts(NamedTuple):
    encoder: nn.Module
    trunk: nn.Module
    """Ends flat."""
    neck: nn.Module | None
    """Joins the head's angles to the trunk's output. AlexNet has none: it sees the head in its image."""
    decoder: nn.Module


def backbone(name: BackboneName, size_px: tuple[int, int], weights: str | None = None) -> Parts:
    if name == "compact":
        return _compact(size_px)
    import torchvision

    options = {"aux_logits": False, "init_weights": True} if name == "googlenet" else {}
    model = torchvision.models.get_model(name, **options)
    if weights and weights != RANDOM_WEIGHTS:
        _load(model, name, weights)
    cuts: dict[str, Callable[[Any], Parts]] = {"alexnet": _alexnet, "googlenet": _googlenet, "resnet18": _resnet18}
    parts = cuts[name](model)
    scale = _SMALLEST_PX[name] / min(size_px)
    enlarge = nn.Upsample(scale_factor=scale + 0.01, mode="bilinear") if scale > 1 else nn.Identity()
    return parts._replace(encoder=nn.Sequential(enlarge, parts.encoder))


def _compact(size_px: tuple[int, int]) -> Parts:
    modules: list[nn.Module] = []
    (width, height), before = size_px, 1
    for channels, kernel_px, stride in compact.layers(size_px):
        modules.append(nn.Conv2d(before, channels, kernel_px, stride, kernel_px // 2, bias=False))
        modules += [nn.BatchNorm2d(channels, compact.NORM_EPSILON), nn.ReLU(inplace=True)]
        before, width, height = channels, -(-width // stride), -(-height // stride)
    return _with_neck(modules[0], modules[1:], before * width * height)


def _resnet18(model: Any) -> Parts:
    first, *rest, _ = model.children()
    return _with_neck(first, rest, 512)


def _googlenet(model: Any) -> Parts:
    first, *rest, _dropout, _ = model.children()
    return _with_neck(first.conv, [first.bn, nn.ReLU(inplace=True), *rest], 1024)


def _with_neck(encoder: nn.Module, trunk: list[nn.Module], width: int) -> Parts:
    neck = nn.Sequential(nn.Linear(width + 2, compact.FEATURES), nn.SiLU())
    return Parts(encoder, nn.Sequential(*trunk, nn.Flatten()), neck, nn.Linear(compact.FEATURES + 2, 2))


def _alexnet(model: Any) -> Parts:
    """Zhang et al. (CHI 2018), figure 2: two convolutions, then four with fc6 as the last, then two linear layers."""
    fc6, fc7 = model.classifier[1], model.classifier[4]
    conv6 = nn.Conv2d(256, 4096, 6)
    conv6.load_state_dict({"weight": fc6.weight.reshape(4096, 256, 6, 6), "bias": fc6.bias})
    # Bilinear resizing stands in for adaptive pooling, which Apple's GPUs only do for sizes that divide evenly.
    to_six = nn.Upsample((6, 6), mode="bilinear")
    trunk = nn.Sequential(*model.features[6:], to_six, conv6, nn.ReLU(), nn.Flatten())
    return Parts(model.features[:6], trunk, None, nn.Sequential(fc7, nn.ReLU(), nn.Linear(4096, 2)))


def _load(model: nn.Module, name: str, weights: str) -> None:
    try:
        state = _state(name, weights)
        missing = model.load_state_dict(state, strict=False).missing_keys
    except Exception as error:  # hubs, archives and unpickling each have their own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GazekitError(
            f"The weights '{weights}' could not be loaded for {name} ({cause}). Pass "
            f"--weights a .safetensors or .pth file of torchvision's {name}, or leave it out to start at random."
        ) from error
    if missing:
        raise GazekitError(f"'{weights}' has no {missing[0]}. Pass --weights a file of torchvision's {name}.")


def _state(name: str, weights: str) -> Any:
    import huggingface_hub.constants
    import safetensors.torch
    import torchvision

    if weights == "imagenet" and name not in _HUB_REPOSITORIES:
        return torchvision.models.get_model_weights(name).DEFAULT.get_state_dict(check_hash=True, weights_only=True)
    path = Path(weights)
    if path.suffix in (".pth", ".pt"):
        return torch.load(path, "cpu", weights_only=True)
    if path.suffix != ".safetensors":
        huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
        repository = _HUB_REPOSITORIES[name] if weights == "imagenet" else weights
        path = Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    return safetensors.torch.load_file(path)
