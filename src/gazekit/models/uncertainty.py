"""The error to expect of a frame. The exponents are a log-linear fit to real people's and rendered errors."""

from dataclasses import dataclass, field, replace

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.blocks.calibration import APART, HEAD, SPREAD
from gazekit.models.readout import Tensors, prefixed, under

SPREAD_POWER, APART_POWER, NOVELTY_POWER = 0.55, 0.24, 0.28
USUAL_APART_DEG, USUAL_SPREAD_DEG = 2.0, 2.9
OF_ONE_SESSION_DEG, LEFT_OUT_POWER, SESSIONS_POWER = 1.8, 0.6, -0.2
"""On another day, a model that missed its own samples by 1° errs by so much."""
USUAL_LEFT_OUT_DEG, USUAL_TARGETS = 2.0, 4
"""Counted beside the calibration's own targets, so that a few lucky ones promise little."""
AFTER_DOTS = 0.8
"""The share of the usual error that is left after a session's dots, until those tell better."""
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
    in_session: dict[str, float] = field(default_factory=dict)
    """By the level of a session: the error in it, as a multiple of the usual one."""

    @classmethod
    def of_calibration(
        cls, features: Floats, appearance: Floats, left_out_deg: float, targets: int, sessions: float, spread_deg: float
    ) -> "Uncertainty":
        """From (N, 2, q) centred features, the (2, q) weight of those of appearance, and the median left-out error."""
        missed_deg = _believed(left_out_deg, targets, USUAL_LEFT_OUT_DEG)
        usual_deg = OF_ONE_SESSION_DEG * missed_deg**LEFT_OUT_POWER * sessions**SESSIONS_POWER
        length = np.median(np.linalg.norm(features * appearance, axis=(1, 2))) if len(features) > 1 else np.inf
        turned_rad = np.linalg.norm(features[..., HEAD], axis=1).max()
        usual_deg *= (spread_deg / USUAL_SPREAD_DEG) ** SPREAD_POWER
        return cls(float(usual_deg), appearance / (length + 1e-9), spread_deg, float(turned_rad + MIN_HEAD_RANGE_RAD))

    def after_looks(
        self, level: str, features: Floats, left_out_deg: Floats, targets: int, before: float
    ) -> "Uncertainty":
        """For a session, from the errors on its left-out looks. `before` is the multiple to expect without any."""
        found = (left_out_deg.mean() + 1e-3) / self.error_deg(features).mean() if targets else before
        return replace(self, in_session=self.in_session | {level: _believed(found, targets, before)})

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
        values = {name: value for name, value in vars(self).items() if name != "in_session" and value is not None}
        values |= prefixed("in_session", {level: np.array(value) for level, value in self.in_session.items()})
        return {name: np.asarray(value, np.float32) for name, value in values.items()}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Uncertainty":
        usual, spread, head_range = (tensors[name].item() for name in ("usual_deg", "spread_deg", "head_range_rad"))
        in_session = {level: value.item() for level, value in under("in_session", tensors).items()}
        return cls(usual, tensors.get("novelty_scale"), spread, head_range, in_session)


def _believed(found: float, targets: int, usual: float) -> float:
    """Between what so many targets show, and what is usual."""
    return float(np.exp(np.average(np.log([found, usual]), weights=[targets, USUAL_TARGETS])))


def confidence(error_deg: float) -> float:
    """From 1 for no error, through a half at 5°, to 0."""
    return 1 / (1 + error_deg / 5)
