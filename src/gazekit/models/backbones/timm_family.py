"""Any of timm's models without its classifier, as `timm/NAME`."""

import difflib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from gazekit.choices import IMAGENET_WEIGHTS, RANDOM_WEIGHTS
from gazekit.errors import GazekitError
from gazekit.models.backbone import Backbone, Hyperparameters, Parts
from gazekit.models.backbones._layers import around
from gazekit.models.backbones._weights import loading_weights
from gazekit.models.inputs import FACE_DEVIATION_RGB, FACE_MEAN_RGB

SMALLEST_PX = 32


def member(name: str) -> Backbone:
    """Only timm's own names count. It would also take the address of a description, and fetch that."""
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture) or (tag and name not in timm.list_pretrained(f"{architecture}.*")):
        closest = difflib.get_close_matches(name, timm.list_pretrained() if tag else timm.list_models(), n=1)
        raise GazekitError(
            f"timm {timm.__version__} has no model '{name}'. "
            + (f"Did you mean timm/{closest[0]}?" if closest else "timm.list_models() names them.")
        )
    return Backbone(
        partial(_build, name),
        takes="either",
        hyperparameters=Hyperparameters(learning_rate=5e-4),
        loads_weights=True,
        default_weights=IMAGENET_WEIGHTS,
        description=f"timm's {name}",
    )


class _Prepared(nn.Module):
    """Gives a model images of the size and the range that it takes. Both are stored with the weights."""

    shown_px: Tensor
    gain: Tensor
    offset: Tensor

    def __init__(self, model: Any, shown_px: tuple[int, int]) -> None:
        super().__init__()
        self.model, config = model, model.pretrained_cfg
        mean, deviation = (255 * torch.tensor(config[key]).view(-1, 1, 1) for key in ("mean", "std"))
        self.register_buffer("shown_px", torch.tensor(shown_px))
        self.register_buffer("gain", torch.tensor(FACE_DEVIATION_RGB).view(3, 1, 1) / deviation)
        self.register_buffer("offset", (torch.tensor(FACE_MEAN_RGB).view(3, 1, 1) - mean) / deviation)
        self._size = shown_px[::-1]
        self.register_load_state_dict_post_hook(_take_stored_size)  # type: ignore[no-untyped-call]

    def forward(self, images: Tensor) -> Any:
        if images.shape[2:] != self._size:
            images = nn.functional.interpolate(images, self._size, mode="bilinear")
        return self.model(images * self.gain + self.offset)


def _take_stored_size(prepared: _Prepared, _: object) -> None:
    prepared._size = tuple(prepared.shown_px.tolist()[::-1])


def _build(name: str, size_px: tuple[int, int], weights: str | None) -> Parts:
    """Images keep their size where the model can take that, and else get the size that it was pretrained on."""
    model, scale = _model(name, weights), max(1, SMALLEST_PX / min(size_px))
    if not model.pretrained_cfg.get("fixed_input_size"):
        with suppress(RuntimeError, AssertionError, ValueError):
            return around(_Prepared(model, (round(size_px[0] * scale), round(size_px[1] * scale))), 3, size_px)
    _, height, width = model.pretrained_cfg["input_size"]
    return around(_Prepared(model, (width, height)), 3, size_px)


def _model(name: str, weights: str | None) -> Any:
    if weights is None or weights == RANDOM_WEIGHTS:
        return timm.create_model(name, num_classes=0)
    is_file = Path(weights).suffix in (".safetensors", ".pth", ".pt")
    source = {} if weights == IMAGENET_WEIGHTS else {"file" if is_file else "hf_hub_id": weights}
    with loading_weights(weights, f"timm's {name}"):
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, num_classes=0)
