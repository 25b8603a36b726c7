"""torchvision's networks, with weights from ImageNet, a file or a Hugging Face repository."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from gazekit.choices import RANDOM_WEIGHTS
from gazekit.errors import GazekitError
from gazekit.models.backbone import Parts


def torchvision_model(name: str, weights: str | None, repository: str | None = None, **options: Any) -> Any:
    """`repository` has its ImageNet weights. Without one they come from torchvision's own server."""
    import torchvision

    model = torchvision.models.get_model(name, **options)
    if weights and weights != RANDOM_WEIGHTS:
        _load(model, name, weights, repository)
    return model


def enlarging(parts: Parts, size_px: tuple[int, int], smallest_px: int) -> Parts:
    """With images that are too small for the network scaled up first."""
    scale = smallest_px / min(size_px)
    enlarge = nn.Upsample(scale_factor=scale + 0.01, mode="bilinear") if scale > 1 else nn.Identity()
    return parts._replace(encoder=nn.Sequential(enlarge, parts.encoder))


def _load(model: nn.Module, name: str, weights: str, repository: str | None) -> None:
    try:
        state = _state(name, weights, repository)
        missing = model.load_state_dict(state, strict=False).missing_keys
    except Exception as error:  # hubs, archives and unpickling each have their own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GazekitError(
            f"The weights '{weights}' could not be loaded for {name} ({cause}). Pass "
            f"--weights a .safetensors or .pth file of torchvision's {name}, or leave it out to start at random."
        ) from error
    if missing:
        raise GazekitError(f"'{weights}' has no {missing[0]}. Pass --weights a file of torchvision's {name}.")


def _state(name: str, weights: str, repository: str | None) -> Any:
    import huggingface_hub.constants
    import safetensors.torch
    import torchvision

    if weights == "imagenet" and repository is None:
        return torchvision.models.get_model_weights(name).DEFAULT.get_state_dict(check_hash=True, weights_only=True)
    path = Path(weights)
    if path.suffix in (".pth", ".pt"):
        return torch.load(path, "cpu", weights_only=True)
    if path.suffix != ".safetensors":
        huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
        repository = repository if repository and weights == "imagenet" else weights
        path = Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    return safetensors.torch.load_file(path)
