"""A ridge regression on the frozen network's convolutions, fitted to augmented copies of few samples.

It errs about as little as a network that is trained on them, and needs no torch.
"""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.blocks.calibration import probe_columns, run_frozen
from gazekit.models.features import Features
from gazekit.models.inputs import VIEW_SIGNS
from gazekit.samples.loading import Samples
from gazekit.training.augmentation import augment
from gazekit.training.recipes import LONE_VIEW_WEIGHT

COPIES = 320
"""In all. A sample gets its share of them by its weight."""
PENALTY = 0.004
"""For a sample of weight 1, and maps whose variances add up to 1."""
ANGLE_SCALE, CONSTANT_SCALE = 20, 3
"""These leave the network's gain and offset nearly free of the penalty."""


def fit_linear_probe(frozen: Features, samples: Samples, gaze_rad: Floats, weights: Floats, seed: int) -> Floats:
    """(2, q) weights for the `probe_columns`. They begin as the network's own answer."""
    cumulative = np.cumsum(weights)
    rows = np.searchsorted(cumulative, (np.arange(COPIES) + 0.5) / COPIES * cumulative[-1])
    inputs = samples.inputs(rows)
    maps, _, estimates_rad = run_frozen(
        frozen, augment(inputs.flat_images, np.random.default_rng(seed)), inputs.head_rad
    )
    centre = np.pad(maps.mean(axis=0), (0, 3))
    scales = np.full(len(centre), 1 / np.sqrt(maps.var(axis=0).sum() + 1e-6), np.float32)
    scales[-3:] = ANGLE_SCALE, ANGLE_SCALE, CONSTANT_SCALE
    columns = (probe_columns(maps, estimates_rad) - centre) * scales
    kernel, (count, views) = columns @ columns.T, inputs.shares.shape

    # As in the training loop, the eyes must be right together, and each also alone.
    shares = inputs.shares[:, None]
    losses = shares.mT @ shares + LONE_VIEW_WEIGHT * shares * np.eye(views)
    found = np.zeros((2, len(centre)))
    for axis, signs in enumerate(VIEW_SIGNS[:views].T):
        residuals_rad = gaze_rad[rows, axis, None] * signs - estimates_rad[:, axis].reshape(count, views)
        loss = losses * np.outer(signs, signs) * cumulative[-1] / COPIES
        left = (loss @ kernel.reshape(count, views, -1)).reshape(kernel.shape) + PENALTY * np.eye(len(kernel))
        found[axis] = scales * (np.linalg.solve(left, (loss @ residuals_rad[..., None]).ravel()) @ columns)
    found[:, -1] -= found @ centre
    found[:, -3:-1] += np.eye(2)
    return found.astype(np.float32)
