"""A robust ridge regression on eye descriptors, which also finds how each device's labels are off.

Cross-validation over whole fixations chooses the penalty, and its residuals show which labels to distrust.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekit.batching import chunks, evenly
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.descriptors import descriptor_parts
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.readout import USUAL_NOISE_RAD, Tensors
from gazekit.models.regression import FoldedRidge, tukey_weights
from gazekit.samples.disk_cache import DiskCache
from gazekit.samples.loading import Samples
from gazekit.training.regression.label_geometry import Corrections, find_corrections

PART_WEIGHTS = {"edges": 1.0, "pixels": 1.0, "landmarks": 1.7, "head": 0.4}
BASIS_ROWS, COMPONENTS = 1500, 700
FOLDS, ROUNDS = 5, 2
PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
"""For descriptors whose variances sum to 1."""
MIN_EVENTS_TO_VALIDATE = 10


@dataclass(frozen=True, eq=False)
class Ridge:
    tensors: Tensors
    """The descriptors' centre and scale, for `Features`."""
    coefficients: Floats
    """(2, 1 + q), the intercept first."""
    corrections: Corrections
    weights: Floats
    """For each row: the dataset's weight, lowered where the label is noisy or wrong."""
    noise_rad2: Floats
    coefficient_deviation: float
    """The prior's, on one descriptor."""


def fit_ridge(samples: Samples, devices: Ints) -> Ridge:
    """`devices` numbers each row's device."""
    tensors, basis = _descriptor_space(samples)
    design = _Design(samples, Features(FeatureSpec(inputs=samples.spec, blocks=("descriptors",)), tensors), basis)
    corrections = Corrections.none(devices.max() + 1)
    gaze_rad, weights = samples.gaze_rad, samples.weights
    noise_rad2, penalty = np.full(2, USUAL_NOISE_RAD**2), PENALTIES[1]
    for round_ in range(ROUNDS if samples.events.max() + 1 >= MIN_EVENTS_TO_VALIDATE else 0):
        predicted_rad = design.cross_validate(gaze_rad, weights)
        residuals_rad = np.linalg.norm(predicted_rad - gaze_rad, axis=2)
        best = int(np.argmin(residuals_rad @ weights))
        penalty, weights = PENALTIES[best], _robust_weights(samples, residuals_rad[best])
        noise_rad2 = np.average((predicted_rad[best] - gaze_rad) ** 2, axis=0, weights=weights) + 1e-8
        if round_ == 0:  # with the wild labels known, and before the last round
            corrections = find_corrections(samples, devices, weights)
            gaze_rad = corrections.true_gaze_rad(samples.gaze_rad, devices)
    solution = design.fit(gaze_rad, weights, penalty)
    coefficients = np.concatenate([solution[:, :1], basis @ solution[:, 1:]], axis=1)[..., 0]
    return Ridge(tensors, coefficients, corrections, weights, noise_rad2, float(np.sqrt(noise_rad2.mean() / penalty)))


def _descriptor_space(samples: Samples) -> tuple[Tensors, Floats]:
    """Each part is scaled to its weight. The (2, q, k) principal axes then make the systems small."""
    described = []
    for rows in chunks(evenly(len(samples), BASIS_ROWS)):
        inputs = samples.inputs(rows)
        parts = descriptor_parts(inputs, samples.spec.preprocessing)
        described.append(inputs.combine(np.hstack(list(parts.values()))))
    sizes = [part.shape[1] for part in parts.values()]
    centred = np.concatenate(described)
    centred -= (centre := centred.mean(axis=0))
    spreads = [np.sqrt(part.sum()) for part in np.split((centred**2).mean(axis=(0, 1)), np.cumsum(sizes)[:-1])]
    shares = np.array([PART_WEIGHTS[name] * (spread > 1e-4) for name, spread in zip(parts, spreads, strict=True)])
    scale = np.repeat(shares / (np.linalg.norm(shares) * np.array(spreads) + 1e-9), sizes).astype(np.float32)
    rows_by_axis = (centred * scale).transpose(1, 0, 2)
    variances, vectors = np.linalg.eigh(rows_by_axis @ rows_by_axis.transpose(0, 2, 1))
    inverse_roots = np.where(variances > 1e-4, np.maximum(variances, 1e-4) ** -0.5, 0)
    basis = rows_by_axis.transpose(0, 2, 1) @ (vectors * inverse_roots[:, None])[..., -COMPONENTS:]
    return {"descriptors.centre": centre, "descriptors.scale": scale}, basis


class _Design:
    """The regression's columns, 1 and the components, with the rows on the disk. Pitch and yaw are fitted apart."""

    def __init__(self, samples: Samples, features: Features, basis: Floats) -> None:
        self._folds, self._cache, self._width = samples.events % FOLDS, DiskCache(), 1 + basis.shape[2]
        self._chunks = [rows for fold in range(FOLDS) for rows in chunks(np.flatnonzero(self._folds == fold))]
        for rows in self._chunks:
            described = features(samples.inputs(rows), None).transpose(1, 0, 2)
            columns = np.concatenate([described[..., :1], described[..., 1:] @ basis], axis=2)
            self._cache.append(columns.astype(np.float32).tobytes())

    def fit(self, gaze_rad: Floats, weights: Floats, penalty: float) -> Floats:
        """(2, width, 1)."""
        return self._ridge(gaze_rad, weights).solve(self._penalties(penalty))

    def cross_validate(self, gaze_rad: Floats, weights: Floats) -> Floats:
        """(penalties, N, 2): for each of `PENALTIES`, each row as the other folds predict it."""
        ridge = self._ridge(gaze_rad, weights)
        solutions = [np.dstack([ridge.solve(self._penalties(p), fold) for p in PENALTIES]) for fold in range(FOLDS)]
        predicted_rad = np.empty((len(PENALTIES), len(gaze_rad), 2))
        for fold, rows, columns in self._batches():
            predicted_rad[:, rows] = (columns @ solutions[fold]).T
        return predicted_rad

    def _batches(self) -> Iterator[tuple[int, Ints, Floats]]:
        """A fold's number, some of its rows, and their (2, n, width) columns."""
        for index, rows in enumerate(self._chunks):
            columns = np.frombuffer(self._cache.take([index])[0], np.float32).reshape(2, len(rows), -1)
            yield self._folds[rows[0]], rows, columns

    def _ridge(self, gaze_rad: Floats, weights: Floats) -> FoldedRidge:
        batches = self._batches()
        return FoldedRidge(
            ((f, columns, gaze_rad[rows].T[..., None], weights[rows]) for f, rows, columns in batches), FOLDS
        )

    def _penalties(self, penalty: float) -> list[float]:
        """The intercept has none."""
        return [1e-6, *[penalty] * (self._width - 1)]


def _robust_weights(samples: Samples, residuals_rad: Floats) -> Floats:
    """Tukey's biweight within each device and source, and less for a source whose labels are the noisier."""
    residuals = samples.rows[["device", "source"]].assign(rad=residuals_rad + 1e-9)
    usual_rad = residuals.groupby(["device", "source"])["rad"].transform("median").clip(lower=residuals["rad"].median())
    trust = tukey_weights(residuals["rad"].to_numpy(), usual_rad.to_numpy())
    of_source_rad = residuals.groupby("source")["rad"].transform("median")
    return np.asarray(samples.weights * trust * (of_source_rad.min() / of_source_rad) ** 2)
