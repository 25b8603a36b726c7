"""Fits a new participant, device or session in closed form: its effect is its posterior mean, given the samples."""

from dataclasses import replace

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.readout import Grouping, Prior, Readout
from gazekit.models.regression import tukey_weights

SCALES = np.array([(prior, noise) for prior in (0.3, 1.0, 3.0) for noise in (1.0, 1.5, 2.5)])
"""How far someone differs, and how noisy the model is on them, are uncertain themselves. So the answers under these
scalings of the two deviations are averaged by their evidence."""
SESSION_OFFSET_RAD = np.radians(4)
"""For a model that knows no better how its sessions differ."""


def priors_for(readout: Readout, grouping: Grouping, new: list[str]) -> dict[str, Prior]:
    """By level. Where nothing is new, this participant on this device gets an effect beside those that are there."""
    level = grouping.adapted_level if readout.predictors else grouping.level
    priors = {level(factor): prior for factor, prior in readout.priors.items() if factor in new}
    return priors or {grouping.level("pair"): readout.priors.get("device") or next(iter(readout.priors.values()))}


def session_priors(readout: Readout, grouping: Grouping) -> dict[str, Prior]:
    prior = readout.priors.get("session") or Prior.of_offset(SESSION_OFFSET_RAD, readout.fixed.shape[1])
    return {grouping.level("session"): prior}


def adapted_readout(
    readout: Readout, grouping: Grouping, priors: dict[str, Prior], features: Floats, gaze_rad: Floats, weights: Floats
) -> Readout:
    """Moves the effects of the levels in `priors` to fit (N, 2, q) features to (N, 2) labels, leaving out wild ones."""
    effects = {level: np.zeros_like(readout.fixed) for level in priors} | readout.effects
    residuals_rad = gaze_rad - replace(readout, effects=effects)(features, grouping)
    weights = weights * _robust_weights(residuals_rad - np.median(residuals_rad, axis=0))
    found = _effects(readout, list(priors.values()), features, residuals_rad, weights)
    effects |= {level: effects[level] + effect for level, effect in zip(priors, found, strict=True)}
    return replace(readout, effects=effects)


def _robust_weights(residuals_rad: Floats) -> Floats:
    """With fewer than three rows, none can be told to be an outlier."""
    sizes_rad = np.linalg.norm(residuals_rad, axis=1)
    return tukey_weights(sizes_rad, np.median(sizes_rad) + 1e-6 if len(sizes_rad) > 2 else np.inf)


def _effects(
    readout: Readout, priors: list[Prior], features: Floats, residuals_rad: Floats, weights: Floats
) -> list[Floats]:
    """One (2, q) effect for each prior. The work is done among the rows, since features can be far more."""
    effects: list[Floats] = [np.zeros(readout.fixed.shape) for _ in priors]
    evidence, duals, spreads = np.zeros(len(SCALES)), [], []
    for axis in range(2):
        z, r = features[:, axis] * np.sqrt(weights)[:, None], residuals_rad[:, axis] * np.sqrt(weights)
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
