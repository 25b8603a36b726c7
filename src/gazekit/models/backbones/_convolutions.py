"""A small stack of convolutions on eye patches. torch trains it, and NumPy runs it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gazekit.convolution import Convolution, convolve
from gazekit.geometry.arrays import Floats
from gazekit.models.backbone import Parts
from gazekit.models.inputs import InputSpec
from gazekit.models.readout import Tensors

NORM_EPSILON = 1e-5


class Layer(NamedTuple):
    """A convolution, then batch normalization and a ReLU."""

    channels: int
    kernel_px: int
    stride: int


def build(layers: list[Layer], size_px: tuple[int, int], hidden: int) -> Parts:
    """The first layer is the encoder."""
    from torch import nn

    modules: list[nn.Module] = []
    (width, height), before = size_px, 1
    for channels, kernel_px, stride in layers:
        modules.append(nn.Conv2d(before, channels, kernel_px, stride, kernel_px // 2, bias=False))
        modules += [nn.BatchNorm2d(channels, NORM_EPSILON), nn.ReLU(inplace=True)]
        before, width, height = channels, -(-width // stride), -(-height // stride)
    return Parts.with_neck(modules[0], modules[1:], before * width * height, hidden)


class NumpyNetwork:
    """`network.GazeNetwork` for one device, or with None for one that it never saw."""

    def __init__(self, layers: list[Layer], state: Tensors, spec: InputSpec, device: int | None) -> None:
        own = partial(_own, state, device, spec.preprocessing.device_layer_share)
        self._convolutions, self._angle_scale = [], np.float32(spec.preprocessing.angle_scale)
        for index, layer in enumerate(layers):
            weight = state[f"trunk.{3 * index - 1}.weight"] if index else own("encoder", "weight")
            norm = {key: state[f"trunk.{3 * index}.{key}"] for key in ("weight", "bias", "running_mean", "running_var")}
            gain = norm["weight"] / np.sqrt(norm["running_var"] + NORM_EPSILON)
            matrix = weight.transpose(2, 3, 1, 0).reshape(-1, layer.channels) * gain
            bias = norm["bias"] - gain * norm["running_mean"]
            self._convolutions.append(Convolution(layer.kernel_px, layer.stride, np.ascontiguousarray(matrix), bias))
        # torch flattens channel by channel, and `convolve` pixel by pixel.
        of_maps, of_head = np.split(state["neck.0.weight"].T, [-2])
        of_maps = of_maps.reshape(layers[-1].channels, -1, of_maps.shape[1]).transpose(1, 0, 2)
        self._neck = np.vstack([*of_maps, of_head]), state["neck.0.bias"]
        self._decoder = own("decoder", "weight").T, own("decoder", "bias")

    def __call__(self, images: Floats, head_rad: Floats) -> tuple[Floats, Floats]:
        """(N, height, width) contrasts and (N, 2) angles to (N, q) features and (N, 2) radians."""
        maps, head = convolve(self._convolutions, images[..., None]), head_rad * self._angle_scale
        hidden = np.concatenate([maps, head], axis=1) @ self._neck[0] + self._neck[1]
        features = np.concatenate([hidden * (1 + np.tanh(hidden / 2)) / 2, head], axis=1)  # SiLU
        return features, (features @ self._decoder[0] + self._decoder[1]) / self._angle_scale


def _own(state: Tensors, device: int | None, share: float, part: str, name: str) -> Floats:
    own = [state[key] for index in range(len(state)) if (key := f"{part}.own.{index}.{name}") in state]
    difference = 0 if not own else np.mean(own, axis=0) if device is None else own[device]
    return state[f"{part}.shared.{name}"] + share * difference
