"""Descriptions of an eye patch that hardly change with the light.

Each filter is a pair of small matrices, `rows @ patch @ columns.T`, which is as quick for one frame as for a batch.
"""

from functools import cache

import numpy as np

from gazekit.geometry.arrays import Floats, Image
from gazekit.models.inputs import Inputs, Preprocessing

_DIRECTIONS_RAD = np.arange(8) * np.pi / 4
_EDGE_TUNING = np.column_stack([np.cos(_DIRECTIONS_RAD), np.sin(_DIRECTIONS_RAD), np.full(8, -0.5)]).astype(np.float32)
"""From (dx, dy, strength) to each direction's response, which falls to zero 60° away from it."""


def gaussian_rows(centres_px: Floats, sigma_px: Floats | float, size_px: int) -> Floats:
    """(..., M, size): each row averages a line of pixels around one of the (..., M) centres."""
    distances = (np.arange(size_px, dtype=np.float32) - np.clip(centres_px, 0, size_px - 1)[..., None]) / sigma_px
    weights = np.exp(-0.5 * np.minimum(distances * distances, 60), dtype=np.float32)  # no denormals: they are slow
    rows: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return rows


@cache
def _filter(size_px: int, sigma_px: float, step: int, slope: bool = False) -> Floats:
    centres_px = np.arange(min(step - 1, size_px - 1) / 2, size_px, step)
    if slope:
        return gaussian_rows(centres_px + 1, sigma_px, size_px) - gaussian_rows(centres_px - 1, sigma_px, size_px)
    return gaussian_rows(centres_px, sigma_px, size_px)


def _smooth(images: Floats, sigma_px: float, step: int = 1, slope_axis: str = "") -> Floats:
    height, width = images.shape[-2:]
    across = images.reshape(-1, width) @ _filter(width, sigma_px, step, slope_axis == "x").T
    return _filter(height, sigma_px, step, slope_axis == "y") @ across.reshape(*images.shape[:-1], -1)


def _unit_rms(values: Floats) -> Floats:
    flat = values.reshape(len(values), -1)
    scaled: Floats = flat / np.sqrt(np.vecdot(flat, flat) / flat.shape[1] + 1e-6)[:, None]
    return scaled.reshape(values.shape)


def _log(eyes: Image, preprocessing: Preprocessing) -> Floats:
    return np.log(eyes + np.float32(preprocessing.dark_level), dtype=np.float32)


def contrast(eyes: Image, preprocessing: Preprocessing) -> Floats:
    """(N, height, width) patches, freed of the light's strength and of its slow changes across the eye."""
    logs = _log(eyes, preprocessing)
    return _unit_rms(logs - _smooth(logs, preprocessing.light_sigma_px))


def pixels(eyes: Image, preprocessing: Preprocessing, step: int | None = None) -> Floats:
    """(N, q): `contrast` at every `step`th pixel, by default at half the size."""
    logs, step = _log(eyes, preprocessing), step or _step(eyes)
    detail = _smooth(logs, step / 2, step) - _smooth(logs, preprocessing.light_sigma_px, step)
    return _unit_rms(detail).reshape(len(eyes), -1)


def edges(eyes: Image, preprocessing: Preprocessing) -> Floats:
    """(N, q): how much edge of each direction lies in each small cell, relative to the edges around it."""
    logs, step = _log(eyes, preprocessing), _step(eyes)
    dx, dy = (_smooth(logs, preprocessing.edge_sigma_px * step / 2, step, axis) for axis in "xy")
    strength = np.sqrt(dx * dx + dy * dy)
    around = _smooth(strength, 5 / step) + 0.3 / dx[0].size * strength.sum(axis=(1, 2), keepdims=True) + 1e-6
    gradients = (np.array([dx, dy, strength]) / around).reshape(3, len(eyes), -1).transpose(1, 0, 2)
    responses = np.maximum(_EDGE_TUNING @ gradients, 0).reshape(len(eyes), -1, *dx.shape[1:])
    return _unit_rms(np.sqrt(_smooth(responses, 1, 2))).reshape(len(eyes), -1)


def eye_window(values: Floats, eyes: Image, preprocessing: Preprocessing, coarser: int = 1) -> Floats:
    """Weights `pixels`, or `edges`, whose cells are twice as coarse, by how near they are to the patch's middle."""
    window = _window(eyes.shape[1:], _step(eyes), coarser, preprocessing.window_sigma)
    return (values.reshape(len(values), -1, window.size) * window).reshape(values.shape)


@cache
def _window(shape: tuple[int, ...], step: int, coarser: int, sigma: float) -> Floats:
    rows, columns = (len(_filter(len(_filter(size_px, 1, step)), 1, coarser)) for size_px in shape)
    y, x = (np.mgrid[:rows, :columns] + 0.5) / [[[rows]], [[columns]]]
    return np.asarray(np.exp(-((x - 0.5) ** 2 + (y - 0.47) ** 2) / (2 * sigma**2)).ravel(), np.float32)


def _step(eyes: Image) -> int:
    """A patch that is tiny already keeps all its pixels."""
    return 2 if eyes.shape[-1] >= 30 else 1


def descriptor_parts(inputs: Inputs, preprocessing: Preprocessing) -> dict[str, Floats]:
    """All that is known of each view, as (N V, q) parts."""
    eyes = inputs.flat_images
    return {
        "edges": edges(eyes, preprocessing),
        "pixels": pixels(eyes, preprocessing),
        "landmarks": inputs.landmarks.reshape(len(eyes), -1),
        "head": inputs.head_rad.reshape(len(eyes), 2),
    }


def pixels_and_head(inputs: Inputs, preprocessing: Preprocessing) -> Floats:
    """(N, 2, q): what the baselines without a network start from."""
    return inputs.combine(np.hstack([pixels(inputs.flat_images, preprocessing), inputs.head_rad.reshape(-1, 2)]))
