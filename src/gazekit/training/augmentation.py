"""Eye patches as another light, camera and landmark error would have made them."""

import numpy as np

from gazekit.geometry.arrays import Floats, Image
from gazekit.models.descriptors import gaussian_rows

SHIFT_SHARE = 0.012
"""Of the patch's width. This and the others are standard deviations."""
ZOOM = 0.015
GAMMA = 0.2
SHADING = 0.25
MAX_BLUR_SHARE = 0.022
MAX_NOISE = 3.0
_SHARP_SIGMA_PX = 0.45
"""The least that still interpolates smoothly between pixels."""


def augment(eyes: Image, rng: np.random.Generator) -> Floats:
    """(N, height, width) patches to the same shape, in grey levels."""
    count, height, width = eyes.shape

    def normal(deviation: float, *shape: int) -> Floats:
        return deviation * rng.standard_normal((count, *shape), np.float32)

    blur_px = np.maximum(rng.uniform(-0.4, 1, (count, 1, 1)) * MAX_BLUR_SHARE * width, _SHARP_SIGMA_PX)
    zoom = 1 + normal(ZOOM, 1)

    def resampling(size_px: int) -> Floats:
        middle = (size_px - 1) / 2
        centres_px = middle + zoom * (np.arange(size_px, dtype=np.float32) - middle) + normal(SHIFT_SHARE * width, 1)
        return gaussian_rows(centres_px, blur_px.astype(np.float32), size_px)

    moved = resampling(height) @ eyes.astype(np.float32) @ resampling(width).transpose(0, 2, 1)
    rows, columns = (gaussian_rows(np.linspace(0, n - 1, size), 0.5, n) for n, size in ((4, height), (6, width)))
    shading = rows @ normal(SHADING, 4, 6) @ columns.T
    lit = 128 * np.exp(np.log(moved / 128 + 1e-3) * np.exp(normal(GAMMA, 1, 1)) + shading)
    noise = normal(MAX_NOISE, height, width) * rng.random((count, 1, 1), np.float32)
    return np.asarray(np.maximum(lit + noise, 0))
