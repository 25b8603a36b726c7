"""The compact backbone's shape, and its trained weights run in NumPy.

Importing torch takes longer than a tracker may take to start, and its overhead on two small patches exceeds the work.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.readout import Tensors

FEATURES = 64
ANGLE_SCALE = 8
"""Networks see and give angles as radians times this, which is near 1 for a usual screen."""
OWN_SHARE = 0.1
"""A device's layer is the shared one plus this much of its own weights, which so learn that much more slowly."""
NORM_EPSILON = 1e-5


class Layer(NamedTuple):
    """A convolution, then batch normalization and a ReLU."""

    channels: int
    kernel_px: int
    stride: int


def layers(size_px: tuple[int, int]) -> list[Layer]:
    """The first is the encoder. A tiny patch is not halved so often."""
    if size_px[0] < 30:
        return [Layer(16, 3, 1), Layer(32, 3, 1), Layer(48, 3, 2)]
    return [Layer(16, 5, 2), Layer(32, 3, 2), Layer(32, 3, 1), Layer(48, 3, 2)]


class CompactNetwork:
    """`network.GazeNetwork` for one device, or with None for one that it never saw."""

    def __init__(self, state: Tensors, size_px: tuple[int, int], device: int | None) -> None:
        self._convolutions = []
        for index, layer in enumerate(layers(size_px)):
            weight = state[f"trunk.{3 * index - 1}.weight"] if index else _own(state, "encoder", "weight", device)
            norm = {key: state[f"trunk.{3 * index}.{key}"] for key in ("weight", "bias", "running_mean", "running_var")}
            gain = norm["weight"] / np.sqrt(norm["running_var"] + NORM_EPSILON)
            matrix = weight.transpose(2, 3, 1, 0).reshape(-1, layer.channels) * gain
            self._convolutions.append((layer, np.ascontiguousarray(matrix), norm["bias"] - gain * norm["running_mean"]))
        self._neck = np.ascontiguousarray(state["neck.0.weight"].T), state["neck.0.bias"]
        self._decoder = _own(state, "decoder", "weight", device).T, _own(state, "decoder", "bias", device)

    def __call__(self, images: Floats, head_rad: Floats) -> tuple[Floats, Floats]:
        """(N, height, width) contrasts and (N, 2) angles to (N, q) features and (N, 2) radians."""
        count, height, width = images.shape
        maps = images.reshape(count, -1, 1)
        for layer, matrix, bias in self._convolutions:
            windows, height, width = _windows(height, width, layer)
            padded = np.concatenate([maps, np.zeros((count, 1, maps.shape[2]), np.float32)], axis=1)
            flat = padded.take(windows, axis=1).reshape(-1, len(matrix)) @ matrix
            flat += bias
            maps = np.maximum(flat, 0, out=flat).reshape(count, -1, layer.channels)
        head = head_rad * np.float32(ANGLE_SCALE)
        hidden = np.concatenate([maps.transpose(0, 2, 1).reshape(count, -1), head], 1) @ self._neck[0] + self._neck[1]
        features = np.concatenate([hidden * (1 + np.tanh(hidden / 2)) / 2, head], axis=1)  # SiLU
        return features, (features @ self._decoder[0] + self._decoder[1]) / ANGLE_SCALE


def _own(state: Tensors, part: str, name: str, device: int | None) -> Floats:
    own = [state[key] for index in range(len(state)) if (key := f"{part}.own.{index}.{name}") in state]
    difference = 0 if not own else np.mean(own, axis=0) if device is None else own[device]
    return state[f"{part}.shared.{name}"] + OWN_SHARE * difference


@cache
def _windows(height: int, width: int, layer: Layer) -> tuple[Ints, int, int]:
    """For each output pixel, the numbers of the pixels under its kernel; the padding is one past the last."""
    numbers = np.pad(np.arange(height * width).reshape(height, width), layer.kernel_px // 2, constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(numbers % (height * width + 1), (layer.kernel_px,) * 2)
    windows = windows[:: layer.stride, :: layer.stride]
    return windows.ravel(), windows.shape[0], windows.shape[1]
