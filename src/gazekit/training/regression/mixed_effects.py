"""A linear mixed model with random intercepts and slopes, y = Γβ + Γu + ε, fitted by EM from sums alone.

These are equations (9) to (12) of Xiong, Kim and Singh (CVPR 2019), corrected, and rewritten so that the n×n matrix V
is never formed. With Σu = L L', G = Z'Z and r = y - Γβ:

    C = L (I + L'GL / σ²)^-1 L'       u = C Z'r / σ²
    σ² <- Σ (|r - Zu|² + trace(C G)) / n       Σu <- mean(u u' + C)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from gazekit.choices import CovarianceForm
from gazekit.geometry.arrays import Floats

LOW_RANK = 2

Levels = tuple[str, ...]
"""One key for each factor, such as ("participant/p01", "device/tv")."""


class Sums(NamedTuple):
    """All that is needed of some rows, each scaled by the root of its weight."""

    zz: Floats
    zy: Floats
    yy: float
    rows: int

    @classmethod
    def of(cls, features: Floats, labels: Floats, weights: Floats | None = None) -> "Sums":
        roots = np.ones(len(labels)) if weights is None else np.sqrt(weights)
        z, y = features * roots[:, None], labels * roots
        return cls(z.T @ z, z.T @ y, float(y @ y), len(y))

    def plus(self, other: "Sums | None") -> "Sums":
        return Sums(*(a + b for a, b in zip(self, other, strict=True))) if other else self  # type: ignore[operator]


@dataclass(frozen=True, eq=False)
class MixedModel:
    fixed: Floats
    """β."""
    noise: float
    """σ², the variance within a group."""
    covariances: dict[str, Floats]
    """Σu by factor, the covariance between groups."""
    effects: dict[str, Floats]
    """u by level."""
    log_likelihood: float = -np.inf
    """Marginal, of this β with the σ² and Σu that the step began with. EM never lowers it."""
    random_only: int = 0
    """So many of the last features have random slopes alone: their β stays zero."""


class Posterior:
    """What rows with the Gram matrix `zz` tell of effects u = L b, where b is standard normal."""

    def __init__(self, zz: Floats, root: Floats, noise: float) -> None:
        precision = np.eye(root.shape[1]) + root.T @ zz @ root / noise
        cholesky = linalg.cholesky(precision, lower=True, check_finite=False)
        self._half = linalg.solve_triangular(cholesky, root.T, lower=True, check_finite=False)
        self._noise, self._log_determinant = noise, 2 * float(np.log(cholesky.diagonal()).sum())

    def covariance(self) -> Floats:
        """C."""
        return np.asarray(self._half.T @ self._half)

    def mean(self, zr: Floats) -> Floats:
        """u, from Z'r."""
        return np.asarray(self._half.T @ (self._half @ zr) / self._noise)

    def log_likelihood(self, zr: Floats, rr: float, rows: int) -> float:
        """Of the residuals r, with u integrated out."""
        unexplained = (rr - zr @ self.mean(zr)) / self._noise
        return float(-(rows * np.log(2 * np.pi * self._noise) + self._log_determinant + unexplained) / 2)


def factor_of(level: str) -> str:
    return level.partition("/")[0]


def initial_model(cells: Mapping[Levels, Sums], form: CovarianceForm, random_only: int = 0) -> MixedModel:
    """Least squares, with as much variance between groups as within."""
    total = _total(list(cells.values()))
    fixed = _least_squares(total.zz, total.zy, random_only)
    noise = max(float(total.yy - fixed @ total.zy), 1e-4 * total.yy, 1e-12) / total.rows
    variances = np.full(len(fixed), noise * total.rows / np.trace(total.zz))
    variances[0] = noise
    covariance = _shaped(np.diag(variances), form)
    covariances = {factor_of(level): covariance for level in next(iter(cells))}
    return MixedModel(fixed, noise, covariances, {}, random_only=random_only)


def em_step(
    cells: Mapping[Levels, Sums], model: MixedModel, form: CovarianceForm = "full", keep_fixed: bool = False
) -> MixedModel:
    """β by generalized least squares, unless it is kept because SGD has fitted it; then u, σ² and Σu."""
    roots = {factor: matrix_root(covariance) for factor, covariance in model.covariances.items()}
    clusters = _clusters(cells)
    posteriors = [
        Posterior(c.zz, linalg.block_diag(*(roots[factor_of(level)] for level in c.levels)), model.noise)
        for c in clusters
    ]
    fixed = model.fixed if keep_fixed else _generalized_least_squares(clusters, posteriors, model)

    effects, log_likelihood, squares, width = {}, 0.0, 0.0, len(fixed)
    moments: dict[str, list[Floats]] = {factor: [] for factor in roots}
    for cluster, posterior in zip(clusters, posteriors, strict=True):
        total, zr = cluster.total, cluster.zy - cluster.zx @ fixed
        rr = float(total.yy - 2 * fixed @ total.zy + fixed @ total.zz @ fixed)
        u, covariance = posterior.mean(zr), posterior.covariance()
        log_likelihood += posterior.log_likelihood(zr, rr, total.rows)
        squares += float(rr - 2 * u @ zr + u @ cluster.zz @ u + np.vdot(covariance, cluster.zz))
        for index, level in enumerate(cluster.levels):
            own = slice(index * width, (index + 1) * width)
            effects[level] = u[own]
            moments[factor_of(level)].append(np.outer(u[own], u[own]) + covariance[own, own])
    covariances = {factor: _shaped(np.mean(of_levels, axis=0), form) for factor, of_levels in moments.items()}
    noise = max(squares / sum(cluster.total.rows for cluster in clusters), 1e-12)
    return MixedModel(fixed, noise, covariances, effects, log_likelihood, model.random_only)


def matrix_root(covariance: Floats) -> Floats:
    """L, with as many columns as the covariance has rank."""
    variances, vectors = np.linalg.eigh(covariance)
    kept = variances > 1e-14 * variances[-1]
    return np.asarray(vectors[:, kept] * np.sqrt(variances[kept]))


def _shaped(covariance: Floats, form: CovarianceForm) -> Floats:
    """A dozen people can't pin down a full Σu, so simpler forms keep only a part of it."""
    if form == "intercept":
        return np.diag(covariance.diagonal() * np.eye(1, len(covariance))[0])
    if form == "diagonal":
        return np.diag(covariance.diagonal())
    if form == "low-rank":
        strongest = matrix_root(covariance)[:, -LOW_RANK:]
        common = strongest @ strongest.T
        return np.asarray(common + np.diag(np.maximum((covariance - common).diagonal(), 0)))
    return covariance


class _Cluster(NamedTuple):
    """Levels that share rows, stacked into one Z. With one factor, each level is a cluster of its own."""

    levels: list[str]
    total: Sums
    zz: Floats
    zx: Floats
    zy: Floats


def _clusters(cells: Mapping[Levels, Sums]) -> list[_Cluster]:
    levels = list(dict.fromkeys(level for cell in cells for level in cell))
    membership = np.array([[level in cell for level in levels] for cell in cells], float)
    _, labels = sparse.csgraph.connected_components(membership.T @ membership, directed=False)
    clusters = []
    for label in range(labels.max() + 1):
        inside = membership[:, labels == label]
        members = [(row, sums) for row, sums in zip(inside, cells.values(), strict=True) if row.any()]
        size, width = inside.shape[1], len(members[0][1].zy)
        zz, zx, zy = np.zeros((size, width, size, width)), np.zeros((size, width, width)), np.zeros((size, width))
        for row, sums in members:
            for first in (own := np.flatnonzero(row)):
                zz[first, :, own] += sums.zz
                zx[first] += sums.zz
                zy[first] += sums.zy
        names = [level for level, of_level in zip(levels, labels, strict=True) if of_level == label]
        total = _total([sums for _, sums in members])
        clusters.append(_Cluster(names, total, zz.reshape(size * width, -1), zx.reshape(-1, width), zy.ravel()))
    return clusters


def _generalized_least_squares(clusters: list[_Cluster], posteriors: list[Posterior], model: MixedModel) -> Floats:
    left, right = np.zeros((len(model.fixed),) * 2), np.zeros_like(model.fixed)
    for cluster, posterior in zip(clusters, posteriors, strict=True):
        absorbed = posterior.mean(cluster.zx).T
        left += cluster.total.zz - absorbed @ cluster.zx
        right += cluster.total.zy - absorbed @ cluster.zy
    return _least_squares(left, right, model.random_only)


def _total(sums: Sequence[Sums]) -> Sums:
    return reduce(Sums.plus, sums)


def _least_squares(left: Floats, right: Floats, zeros: int) -> Floats:
    """The last `zeros` are held at zero. Features can be dead or copies of each other, which leaves `left` singular."""
    free = len(right) - zeros
    return np.pad(np.linalg.lstsq(left[:free, :free], right[:free], rcond=1e-7)[0], (0, zeros))
