"""A rough gaze estimate for every frame, by a ridge regression that never saw the frame's own moment."""

from dataclasses import dataclass

import numpy as np

from gazekit.geometry.arrays import Floats, Image, Ints, Mask
from gazekit.models.descriptors import pixels
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.pretrained import pretrained
from gazekit.models.regression import FoldedRidge

FOLDS = 6
PATCH_WIDTH_PX = 12
RIDGE = 300.0
"""For features of unit variance."""
MAX_TRAINING_ROWS = 6000
_BLOCK_ROWS = 4096


def eye_features(eyes: Image, landmarks: Floats, head_pitch_yaw_rad: Floats, seen: Mask) -> Floats:
    """From (N, 2, height, width) patches: what the pretrained network sees in them, small copies, and the geometry.

    All that is of an eye that (N, 2) `seen` denies is NaN.
    """
    spec, step = InputSpec(kind="eyes", size_px=eyes.shape[:1:-1]), max(1, round(eyes.shape[-1] / PATCH_WIDTH_PX))
    inputs = Inputs.of([spec.views(list(pair)) for pair in eyes], head_pitch_yaw_rad, [spec.halves(None)] * len(eyes))
    parts = [pixels(inputs.flat_images, spec.preprocessing, step)]
    if network := pretrained(spec):
        parts += [network.run_network(inputs, None)[0]]
    of_eyes = np.hstack(parts).reshape(len(eyes), 2, -1)
    of_eyes[~seen] = np.nan
    return np.hstack([of_eyes.reshape(len(eyes), -1), landmarks, head_pitch_yaw_rad]).astype(np.float16)


def fill_unseen(features: Floats) -> None:
    """Puts each column's mean in the place of its NaNs, so that a hidden eye says nothing."""
    unknown = np.isnan(features)
    means = np.nansum(features, axis=0, dtype=np.float32) / np.maximum((~unknown).sum(axis=0), 1)
    np.copyto(features, means, where=unknown)


@dataclass(frozen=True, eq=False)
class CrossValidatedRidge:
    features: Floats
    """(frames, D)."""
    sessions: Ints
    """Each frame's session. Light and posture differ between sessions, so each gets an offset of its own."""
    folds: Ints
    """Each frame's fold. Frames that are close in time share one."""

    def predict(self, rows: Ints, labels_rad: Floats, weights: Floats, wanted: Ints) -> Floats:
        """Learns from frames `rows`, and gives (len(wanted), 2) angles, each from the folds other than its own."""
        step = len(rows) // MAX_TRAINING_ROWS + 1
        rows, labels_rad, weights = rows[::step], labels_rad[::step], weights[::step]
        features = self.features[rows].astype(np.float32)
        mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
        design, members = self._design(rows, mean, scale), (self.folds[rows] == np.arange(FOLDS)[:, None])
        batches = (
            (f, design[own], labels_rad[own].astype(np.float32), weights[own].astype(np.float32))
            for f, own in enumerate(members)
        )
        ridge = FoldedRidge(batches, FOLDS)
        coefficients = np.array([ridge.solve(np.full(design.shape[1], RIDGE), fold) for fold in range(FOLDS)])
        predicted = np.empty((len(wanted), 2))
        for start in range(0, len(wanted), _BLOCK_ROWS):
            block = wanted[start : start + _BLOCK_ROWS]
            by_fold = self._design(block, mean, scale) @ coefficients.astype(np.float32)
            predicted[start : start + _BLOCK_ROWS] = by_fold[self.folds[block], np.arange(len(block))]
        return predicted

    def _design(self, rows: Ints, mean: Floats, scale: Floats) -> Floats:
        """The large values leave the intercept nearly free of the penalty, and the sessions' offsets mostly so."""
        offsets = 10 * (self.sessions[rows, None] == np.arange(self.sessions.max() + 1))
        standardized = (self.features[rows] - mean) / scale
        return np.hstack([standardized, offsets, np.full((len(rows), 1), 100)], dtype=np.float32)
