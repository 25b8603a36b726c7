"""Pieces that several backbones are put together from."""

import torch
from torch import nn

from gazekit.models.backbone import Parts


def enlarging(encoder: nn.Module, size_px: tuple[int, int], smallest_px: int) -> nn.Module:
    """With images that are too small for the network scaled up first."""
    scale = smallest_px / min(size_px)
    enlarge = nn.Upsample(scale_factor=scale + 0.01, mode="bilinear") if scale > 1 else nn.Identity()
    return nn.Sequential(enlarge, encoder)


def flat_width(layers: nn.Module, channels: int, size_px: tuple[int, int]) -> int:
    """How many values the layers give for one image. It leaves them in evaluation mode."""
    with torch.no_grad():
        return int(layers.eval()(torch.zeros(2, channels, *size_px[::-1]))[0].numel())


def around(module: nn.Module, channels: int, size_px: tuple[int, int]) -> Parts:
    """For a network that can't be cut. Its encoder is a convolution in front, which at first changes nothing."""
    encoder = nn.Conv2d(channels, channels, 3, padding=1, padding_mode="replicate")
    assert encoder.bias is not None
    nn.init.dirac_(encoder.weight)
    nn.init.zeros_(encoder.bias)
    return Parts.with_neck(encoder, [module], flat_width(module, channels, size_px))
