"""A Bayesian linear regression for pitch and one for yaw, whose effects belong to the person, a device or a session.

The prior's mean is the pretrained network's answer, so few samples move a good model only a little. What a session's
light and posture explain goes to that session's effect, which is not kept. The work is done among the samples, since
there are more features than those.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.regression import tukey_weights

Table = dict[str, tuple[float, float]]
"""By part of the features, a value for pitch and one for yaw."""

SLOPES: Table = {"network": (0.72, 0.84), "head": (0.22, 0.1)}
"""The prior's mean."""
PERSON: Table = {
    "offset": (4.2, 0.7),
    "network": (0.13, 0.05),
    "head": (0.02, 0.06),
    "edges": (0.5, 0.35),
    "pixels": (0.1, 0.28),
    "landmarks": (0.1, 0.27),
    "hidden": (2.4, 0.85),
}
DEVICE: Table = {"offset": (0.3, 0.6), "network": (0.05, 0.05)}
SESSION: Table = {"offset": (0.5, 1.2), "head": (0.12, 0.07), "edges": (0.14, 0.02), "landmarks": (0.03, 0.03)}
"""The prior's standard deviations, in degrees of gaze for a unit of the feature, or for a degree of it."""
NOISE_DEG = (2.0, 1.5)
ANGLES = ("network", "head")
APPEARANCE = ("edges", "pixels", "landmarks", "hidden")
PERSON_APPEARANCE: Table = {name: PERSON[name] for name in APPEARANCE}
WHOLE_SESSION, MAX_SESSIONS = 16, 5
LONG_SESSION, MAX_APPEARANCE = 60, 10
"""The person's deviations of appearance are multiplied by the number of whole sessions, since effects then hold in
more lights, or where that is more, by the number of long sessions that the samples would fill."""
WITHOUT_NETWORK = 4
"""And by this where no pretrained network gives a prior mean."""
MAX_USUAL_YAW_OFFSET_RAD, MAX_SESSION_YAW_OFFSET_RAD = np.radians(4), np.radians(8)
"""The prior on yaw's offset is narrow. One that is larger than a person's, and than their sessions' light can make it,
comes from a misplaced camera, and is believed."""
ROBUST_ROUNDS, MIN_FOR_OUTLIERS = 2, 6


class Layout(NamedTuple):
    """The width of each part of the features, the constant `offset` first."""

    widths: dict[str, int]

    def columns(self, table: Table, appearance: float = 1) -> Floats:
        """(2, q), for labels in radians."""
        units = {name: 1 if name in ANGLES else np.radians(appearance if name in APPEARANCE else 1) for name in table}
        values = [np.multiply(table.get(name, (0, 0)), units.get(name, 0)) for name in self.widths]
        return np.repeat(values, list(self.widths.values()), axis=0).T


@dataclass(frozen=True, eq=False)
class Solution:
    fixed: Floats
    """(2, q): the person's."""
    device_effects: Floats
    """(devices, 2, q)."""
    weights: Floats
    """For each sample: its own, lowered where the others can't explain it."""
    left_out_rad: Floats
    """(N, 2): each sample's residual when it is left out."""
    target_left_out_rad: Floats
    """The same, when all samples of its target are left out together."""
    sessions: float
    """How many whole ones the samples amount to, from 1 to `MAX_SESSIONS`."""
    yaw_shift_rad: float
    """The part of `fixed` that a misplaced camera explains."""


def solve(
    layout: Layout,
    features: Floats,
    gaze_rad: Floats,
    weights: Floats,
    sessions: Ints,
    devices: Ints,
    prior_rad: Floats,
    corrections: tuple[Floats, Floats] | None = None,
    targets: Ints | None = None,
) -> Solution:
    """From (N, 2, q) centred features. `prior_rad` is the gaze to expect at their centre.

    `corrections` has each device's gain and offsets, as `label_corrections` gives them. `targets` has the same number
    for the samples that repeat one look.
    """
    mean, columns, count = layout.columns(SLOPES), features.transpose(1, 0, 2), len(features)
    mean[:, 0] = prior_rad
    gains, offsets_rad = corrections or (np.ones(devices.max() + 1), np.zeros((devices.max() + 1, 2)))
    residuals_rad = ((gaze_rad - offsets_rad[devices]) / gains[devices, None] - np.vecdot(features, mean)).T
    shift_rad = float(np.median(residuals_rad[1]))
    by_light_rad = MAX_SESSION_YAW_OFFSET_RAD / np.sqrt(len(np.unique(sessions)))
    shift_rad *= abs(shift_rad) > max(MAX_USUAL_YAW_OFFSET_RAD, by_light_rad)
    mean[1, 0], residuals_rad[1] = mean[1, 0] + shift_rad, residuals_rad[1] - shift_rad

    whole = min(np.minimum(np.bincount(sessions) / WHOLE_SESSION, 1).sum(), MAX_SESSIONS)
    appearance = max(1, whole, count / LONG_SESSION) * (1 if layout.widths["hidden"] else WITHOUT_NETWORK)
    person, device = layout.columns(PERSON, min(appearance, MAX_APPEARANCE)), layout.columns(DEVICE)
    kernel = _gram(columns, person, 0 * devices) + _gram(columns, device, devices)
    kernel += _gram(columns, layout.columns(SESSION), sessions)
    trusted = weights
    for round_ in range(ROBUST_ROUNDS + 1):
        precision = np.linalg.inv(kernel + np.radians(NOISE_DEG)[:, None, None] ** 2 * np.diag(1 / trusted.clip(1e-4)))
        dual = np.vecdot(precision, residuals_rad[:, None])
        left_out_rad = (dual / precision.diagonal(0, 1, 2)).T
        if round_ < ROBUST_ROUNDS and count >= MIN_FOR_OUTLIERS:
            sizes_rad = np.linalg.norm(left_out_rad, axis=1)
            trusted = weights * tukey_weights(sizes_rad, np.median(sizes_rad) + 1e-3)

    by_device = np.array([np.einsum("an,anq->aq", dual * (devices == number), columns) for number in range(len(gains))])
    fixed = mean + person**2 * by_device.sum(axis=0)
    effects = gains[:, None, None] * (fixed + device**2 * by_device) - fixed
    effects[..., 0] += offsets_rad
    return Solution(
        fixed, effects, trusted, left_out_rad, _left_out_together(precision, dual, targets), max(whole, 1), shift_rad
    )


def _left_out_together(precision: Floats, dual: Floats, targets: Ints | None) -> Floats:
    """A sample that is left out alone would be told by its repeats, so that error flatters."""
    residuals_rad = dual / precision.diagonal(0, 1, 2)
    for target in [] if targets is None else np.flatnonzero(np.bincount(targets) > 1):
        rows = np.flatnonzero(targets == target)
        residuals_rad[:, rows] = np.linalg.solve(precision[:, rows[:, None], rows], dual[:, rows, None])[..., 0]
    return np.asarray(residuals_rad.T)


def _gram(columns: Floats, deviations: Floats, groups: Ints) -> Floats:
    """(2, N, N): how the effects of one factor make the samples of each of its groups vary together."""
    used = deviations.any(axis=0)
    scaled = columns[..., used] * deviations[:, None, used].astype(np.float32)
    return np.asarray(scaled @ scaled.transpose(0, 2, 1) * (groups[:, None] == groups), np.float64)
