"""Ridge regression with cross-validation, and Tukey's weights for its outliers."""

from collections.abc import Iterable, Sequence

import numpy as np

from gazekit.geometry.arrays import Floats

OUTLIER_MEDIANS = 6.0
"""A residual of this many times the median counts for nothing."""


class FoldedRidge:
    """Keeps only each fold's weighted Gram matrix, so the rows can come a batch at a time.

    Leading axes of the columns are separate regressions, as for pitch and yaw.
    """

    def __init__(self, batches: Iterable[tuple[int, Floats, Floats, Floats]], folds: int) -> None:
        """Each batch has a fold's number, (..., n, q) columns, (..., n, k) labels and (n,) weights."""
        grams: dict[int, Floats] = {}
        for fold, columns, labels, weights in batches:
            weighted = np.concatenate([columns, labels], axis=-1) * np.sqrt(weights)[:, None]
            grams[fold] = grams.get(fold, 0) + (weighted.swapaxes(-1, -2) @ weighted).astype(np.float64)
            self._width = columns.shape[-1]
        empty = np.zeros_like(next(iter(grams.values())))
        self._grams = np.array([grams.get(fold, empty) for fold in range(folds)])

    def solve(self, penalties: Sequence[float] | Floats, without_fold: int | None = None) -> Floats:
        """(..., q, k) coefficients, with one penalty for each column."""
        gram = self._grams.sum(axis=0) - (0 if without_fold is None else self._grams[without_fold])
        width = self._width
        return np.asarray(np.linalg.solve(gram[..., :width, :width] + np.diag(penalties), gram[..., :width, width:]))


def tukey_weights(sizes: Floats, median: Floats | float) -> Floats:
    """Tukey's biweight: 1 for a small residual, falling to 0 at `OUTLIER_MEDIANS` times the median."""
    return np.asarray(np.maximum(1 - (sizes / (OUTLIER_MEDIANS * median)) ** 2, 0) ** 2)
