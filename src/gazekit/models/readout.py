"""The last step of every model: gaze = Γ (β + the effects of this participant and device), for pitch and yaw apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gazekit.geometry.arrays import Floats

Tensors = dict[str, Floats]

USUAL_NOISE_RAD = np.radians(1.2)
PARTICIPANT_OFFSET_RAD = np.radians(3.0)


class Grouping(NamedTuple):
    participant: str
    device: str
    dataset: str = "gazekit"

    def level(self, factor: str) -> str:
        """The key of an effect. `pair` is this participant on this device, and `session` their latest session there."""
        if factor in ("pair", "session"):
            return f"{factor}/{self.participant}/{self.device}"
        return f"{factor}/{getattr(self, factor)}"

    def adapted_level(self, factor: str) -> str:
        """The key of an effect that adds to what h() predicts, where that of `level` takes its place."""
        return f"adapted {self.level(factor)}"

    @property
    def levels(self) -> list[str]:
        return [*map(self.level, (*self._fields, "pair", "session")), *map(self.adapted_level, self._fields)]


class Prior(NamedTuple):
    """How the effects of one factor spread: Σu = diag(deviations²) + directions directions'."""

    deviations: Floats
    """(2, q)."""
    directions: Floats
    """(2, q, r)."""

    @classmethod
    def of_offset(cls, deviation_rad: float, width: int) -> "Prior":
        """Allows a constant offset and nothing else."""
        return cls(np.tile(np.eye(1, width) * deviation_rad, (2, 1)), np.zeros((2, width, 0)))

    def times(self, features: Floats, axis: int) -> Floats:
        """Γ Σu for (N, q) features, without forming Σu."""
        directions = self.directions[axis]
        return np.asarray(features * self.deviations[axis] ** 2 + features @ directions @ directions.T)


class EffectPredictor(NamedTuple):
    """MeNet's h(): the random part of someone unseen, from Γ alone. With no hidden units it is linear."""

    hidden: Floats
    """(2, q, k)."""
    weights: Floats
    """(2, q + k)."""

    def widened(self, features: Floats) -> Floats:
        return np.concatenate([features, np.tanh(np.einsum("...aq,aqk->...ak", features, self.hidden))], axis=-1)


@dataclass(frozen=True, eq=False)
class Readout:
    """From features to gaze."""

    fixed: Floats
    """β, (2, q). The first feature is always 1."""
    noise_rad2: Floats
    """σ², (2,)."""
    priors: dict[str, Prior]
    """By factor. Adaptation rests on these."""
    effects: dict[str, Floats] = field(default_factory=dict)
    """u, (2, q), by level."""
    predictors: dict[str, EffectPredictor] = field(default_factory=dict)
    """By factor."""

    @classmethod
    def without_effects(cls, fixed: Floats, noise_rad2: Floats | None = None) -> "Readout":
        """For a model that has no random effects. `adapt` can give it a constant offset."""
        noise_rad2 = np.full(2, USUAL_NOISE_RAD**2) if noise_rad2 is None else noise_rad2
        return cls(fixed, noise_rad2, {"participant": Prior.of_offset(PARTICIPANT_OFFSET_RAD, fixed.shape[1])})

    def __call__(self, features: Floats, grouping: Grouping | None) -> Floats:
        """(N, 2, q) features to (N, 2) radians. For nobody, the fixed effects alone."""
        if grouping is None:
            return np.asarray(np.vecdot(features, self.fixed))
        gaze_rad = np.vecdot(features, sum((self.effects.get(level, 0) for level in grouping.levels), self.fixed))
        for factor, h in self.predictors.items():
            if grouping.level(factor) not in self.effects:
                gaze_rad += np.vecdot(h.widened(features), h.weights)
        return np.asarray(gaze_rad)

    def tensors(self) -> Tensors:
        parts: Iterable[tuple[str, dict[str, Prior] | dict[str, EffectPredictor]]] = [
            ("prior", self.priors),
            ("guess", self.predictors),
        ]
        return {
            "fixed": self.fixed,
            "noise_rad2": self.noise_rad2,
            **prefixed("effect", self.effects),
            **{
                f"{kind}.{name}.{factor}": values
                for kind, by_factor in parts
                for factor, part in by_factor.items()
                for name, values in part._asdict().items()
            },
        }

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Readout":
        def pairs(kind: str, first: str, second: str) -> list[tuple[str, Floats, Floats]]:
            found = under(f"{kind}.{first}", tensors).items()
            return [(factor, values, tensors[f"{kind}.{second}.{factor}"]) for factor, values in found]

        priors = {factor: Prior(*values) for factor, *values in pairs("prior", *Prior._fields)}
        predictors = {factor: EffectPredictor(*values) for factor, *values in pairs("guess", *EffectPredictor._fields)}
        return cls(tensors["fixed"], tensors["noise_rad2"], priors, under("effect", tensors), predictors)


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": values for name, values in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: values for name, values in tensors.items() if name.startswith(f"{prefix}.")}
