"""The error to expect of a frame. The exponents are a log-linear fit to real people's and rendered errors."""

from dataclasses import dataclass

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.blocks.calibration import APART, HEAD, SPREAD
from gazekit.models.readout import Tensors

SPREAD_POWER, APART_POWER, NOVELTY_POWER = 0.55, 0.24, 0.28
USUAL_APART_DEG, USUAL_SPREAD_DEG = 2.0, 2.9
OF_ONE_SESSION_DEG, LEFT_OUT_POWER, SESSIONS_POWER = 1.8, 0.6, -0.2
"""On another day, a model that missed its own samples by 1° errs by so much."""
USUAL_LEFT_OUT_DEG, USUAL_SAMPLES = 2.0, 4
"""Counted beside the calibration's own samples, so that a few lucky ones promise little."""
AFTER_DOTS = 0.8
MIN_HEAD_RANGE_RAD = np.radians(12)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    usual_deg: float
    """In a new session, of a frame like those that were calibrated on."""
    novelty_scale: Floats | None = None
    """(2, q): scales centred features so that a usual calibration sample has length 1. None for a model that has no
    `calibration` block, whose frames are all alike to it."""
    spread_deg: float = USUAL_SPREAD_DEG
    """What the pretrained network expected of the calibration's patches."""
    head_range_rad: float = np.inf
    """How far the head may turn from its calibrated mean, and still be in a known posture."""

    @classmethod
    def of_calibration(
        cls, features: Floats, appearance: Floats, left_out_deg: float, sessions: float, spread_deg: float
    ) -> "Uncertainty":
        """From (N, 2, q) centred features, the (2, q) weight of those of appearance, and the median left-out error."""
        missed_deg = np.exp(
            np.average(np.log([left_out_deg, USUAL_LEFT_OUT_DEG]), weights=[len(features), USUAL_SAMPLES])
        )
        usual_deg = OF_ONE_SESSION_DEG * missed_deg**LEFT_OUT_POWER * sessions**SESSIONS_POWER
        length = np.median(np.linalg.norm(features * appearance, axis=(1, 2))) if len(features) > 1 else np.inf
        turned_rad = np.linalg.norm(features[..., HEAD], axis=1).max()
        usual_deg *= (spread_deg / USUAL_SPREAD_DEG) ** SPREAD_POWER
        return cls(float(usual_deg), appearance / (length + 1e-9), spread_deg, float(turned_rad + MIN_HEAD_RANGE_RAD))

    def error_deg(self, features: Floats) -> Floats:
        """Of (..., 2, q) features: more where the eyes are hard to read, disagree, or look unlike the calibration's."""
        if self.novelty_scale is None:
            return np.full(features.shape[:-2], self.usual_deg)
        novelty = np.linalg.norm(features * self.novelty_scale, axis=(-2, -1)).clip(0.7)
        apart = (np.degrees(np.linalg.norm(features[..., APART], axis=-1)) / USUAL_APART_DEG + 1) / 2
        spread = self.spread_of(features) / self.spread_deg
        return np.asarray(self.usual_deg * spread**SPREAD_POWER * apart**APART_POWER * novelty**NOVELTY_POWER)

    def spread_of(self, features: Floats) -> Floats:
        """In degrees: how hard the pretrained network finds these eyes to read."""
        relative = 0 if self.novelty_scale is None else features[..., SPREAD].mean(axis=-1)
        return np.asarray(self.spread_deg * np.exp(relative))

    def is_new_posture(self, features: Floats) -> bool:
        return self.novelty_scale is not None and bool(np.linalg.norm(features[:, HEAD]) > self.head_range_rad)

    def tensors(self) -> Tensors:
        return {name: np.asarray(value, np.float32) for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Uncertainty":
        usual, spread, head_range = (tensors[name].item() for name in ("usual_deg", "spread_deg", "head_range_rad"))
        return cls(usual, tensors.get("novelty_scale"), spread, head_range)


def confidence(error_deg: float) -> float:
    """From 1 for no error, through a half at 5°, to 0."""
    return 1 / (1 + error_deg / 5)
