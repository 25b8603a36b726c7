"""A stack of convolutions in NumPy, for the small networks that run on every frame.

Importing torch takes longer than a tracker may take to start, and its overhead on two small patches exceeds the work.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazekit.geometry.arrays import Floats

IMAGES_AT_ONCE = 16
"""The windows of more would not stay in the processor's cache."""


class Convolution(NamedTuple):
    """With a padding of zeros, and a ReLU after it."""

    kernel_px: int
    stride: int
    matrix: Floats
    """A row for each pixel and channel under the kernel, and a column for each channel that it gives."""
    bias: Floats

    def __call__(self, maps: Floats) -> Floats:
        """Both are (N, height, width, channels)."""
        (count, height, width, channels), kernel_px, stride = maps.shape, self.kernel_px, self.stride
        margin = kernel_px // 2
        padded = np.zeros((count, height + 2 * margin, width + 2 * margin, channels), np.float32)
        padded[:, margin : margin + height, margin : margin + width] = maps
        places, (image, row, pixel, value) = (count, -(-height // stride), -(-width // stride)), padded.strides
        steps = (image, stride * row, stride * pixel, row, value)
        windows = np.ndarray((*places, kernel_px, kernel_px * channels), np.float32, padded, 0, steps)
        flat = windows.reshape(-1, len(self.matrix)) @ self.matrix
        flat += self.bias
        return np.asarray(np.maximum(flat, 0, out=flat).reshape(*places, -1))


def convolve(layers: Sequence[Convolution], images: Floats) -> Floats:
    """From (N, height, width, channels) to the last maps, flat in that order."""
    parts = []
    for start in range(0, len(images), IMAGES_AT_ONCE):
        maps = images[start : start + IMAGES_AT_ONCE]
        for layer in layers:
            maps = layer(maps)
        parts.append(maps.reshape(len(maps), -1))
    return np.concatenate(parts)
