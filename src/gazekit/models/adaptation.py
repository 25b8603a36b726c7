"""Fits a model to a new participant or device in closed form: their effect is its posterior mean, given the samples."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.readout import Prior, Readout, Who

if TYPE_CHECKING:
    pass

SCALES = np.array([(prior, noise) for prior in (0.3, 1.0, 3.0) for noise in (1.0, 1.5, 2.5)])
"""How far someone differs, and how noisy the model is on them, are uncertain themselves. So the answers under these
scalings of the two deviations are averaged by their evidence."""
OUTLIER_MEDIANS = 6.0


def priors_for(readout: Readout, who: Who, new: list[str]) -> dict[str, Prior]:
    """By level. Where nothing is new, this participant on this device gets an effect beside those that are there."""
    priors = {who.level(factor): prior for factor, prior in readout.priors.items() if factor in new}
    return priors or {who.level("pair"): readout.priors.get("device") or next(iter(readout.priors.values()))}


def adapted_readout(
    readout: Readout, who: Who, priors: dict[str, Prior], features: Floats, gaze_rad: Floats, weights: Floats
) -> Readout:
    """Moves the effects of the levels in `priors` to fit (N, 2, q) features to (N, 2) labels, leaving out wild ones."""
    # A new level stops being guessed by h() once it has an effect.
    effects = {level: np.zeros_like(readout.fixed) for level in priors} | readout.effects
    misses_rad = gaze_rad - replace(readout, effects=effects)(features, who)
    weights = weights * _tame(misses_rad - np.median(misses_rad, axis=0))
    found = _effects(readout, list(priors.values()), features, misses_rad, weights)
    effects |= {level: effects[level] + effect for level, effect in zip(priors, found, strict=True)}
    return replace(readout, effects=effects)


def _tame(misses_rad: Floats) -> Floats:
    """1 for a miss of the usual size, falling to nothing for a wild one. Two rows can't judge each other."""
    sizes_rad = np.linalg.norm(misses_rad, axis=1)
    usual_rad = np.median(sizes_rad) + 1e-6 if len(sizes_rad) > 2 else np.inf
    return np.asarray(np.maximum(1 - (sizes_rad / (OUTLIER_MEDIANS * usual_rad)) ** 2, 0) ** 2)


def _effects(
    readout: Readout, priors: list[Prior], features: Floats, misses_rad: Floats, weights: Floats
) -> list[Floats]:
    """One (2, q) effect for each prior. The work is done among the rows, since features can be far more."""
    effects: list[Floats] = [np.zeros(readout.fixed.shape) for _ in priors]
    evidence, duals, spreads = np.zeros(len(SCALES)), [], []
    for axis in range(2):
        z, r = features[:, axis] * np.sqrt(weights)[:, None], misses_rad[:, axis] * np.sqrt(weights)
        spreads.append([prior.times(z, axis) for prior in priors])
        variances, vectors = np.linalg.eigh(z @ np.sum(spreads[-1], axis=0).T)
        totals = SCALES[:, :1] ** 2 * np.maximum(variances, 0) + SCALES[:, 1:] ** 2 * readout.noise_rad2[axis]
        turned = vectors.T @ r
        evidence -= (np.log(totals) + turned**2 / totals).sum(axis=1) / 2
        duals.append((SCALES[:, :1] ** 2 * turned / totals) @ vectors.T)
    shares = np.exp(evidence - evidence.max())
    for axis, (dual, of_priors) in enumerate(zip(duals, spreads, strict=True)):
        for effect, spread in zip(effects, of_priors, strict=True):
            effect[axis] = shares / shares.sum() @ dual @ spread
    return effects
