"""torchvision's networks, with weights from ImageNet, a file or a Hugging Face repository."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from gazekit.choices import IMAGENET_WEIGHTS, RANDOM_WEIGHTS
from gazekit.errors import GazekitError
from gazekit.models.backbones._weights import loading_weights


def torchvision_model(name: str, weights: str | None, repository: str | None = None, **options: Any) -> Any:
    """`repository` has its ImageNet weights. Without one they come from torchvision's own server."""
    import torchvision

    model = torchvision.models.get_model(name, **options)
    if weights and weights != RANDOM_WEIGHTS:
        _load(model, name, weights, repository)
    return model


def _load(model: nn.Module, name: str, weights: str, repository: str | None) -> None:
    with loading_weights(weights, f"torchvision's {name}"):
        missing = model.load_state_dict(_state(name, weights, repository), strict=False).missing_keys
    if missing:
        raise GazekitError(f"'{weights}' has no {missing[0]}. Pass --weights a file of torchvision's {name}.")


def _state(name: str, weights: str, repository: str | None) -> Any:
    import huggingface_hub
    import safetensors.torch
    import torchvision

    if weights == IMAGENET_WEIGHTS and repository is None:
        return torchvision.models.get_model_weights(name).DEFAULT.get_state_dict(check_hash=True, weights_only=True)
    path = Path(weights)
    if path.suffix in (".pth", ".pt"):
        return torch.load(path, "cpu", weights_only=True)
    if path.suffix != ".safetensors":
        repository = repository if repository and weights == IMAGENET_WEIGHTS else weights
        path = Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    return safetensors.torch.load_file(path)
