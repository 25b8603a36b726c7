"""The features of every sample, for models that go over them again and again."""

from collections.abc import Iterator, Sequence

import numpy as np

from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.features import Features
from gazekit.models.readout import Grouping, Readout
from gazekit.samples.disk_cache import DiskCache
from gazekit.samples.loading import Samples
from gazekit.training.regression.mixed_effects import Levels, Sums


class FeatureTable:
    """Γ of every sample, worked out once and kept on the disk."""

    def __init__(self, features: Features, samples: Samples) -> None:
        self.samples, self._cache = samples, DiskCache()
        self._batches: list[tuple[Grouping, Ints]] = []
        for grouping, rows, inputs in samples.batches():
            self._cache.append(features(inputs, grouping.device).astype(np.float32).tobytes())
            self._batches.append((grouping, rows))

    def __iter__(self) -> Iterator[tuple[Grouping, Ints, Floats]]:
        for index, (grouping, rows) in enumerate(self._batches):
            yield grouping, rows, np.frombuffer(self._cache.take([index])[0], np.float32).reshape(len(rows), 2, -1)

    @property
    def width(self) -> int:
        return int(next(iter(self))[2].shape[2])

    def cells(self, factors: Sequence[str]) -> list[dict[Levels, Sums]]:
        """For pitch and for yaw, the sums of each combination of levels."""
        cells: list[dict[Levels, Sums]] = [{}, {}]
        weights = self.samples.weights / self.samples.weights.mean()
        for grouping, rows, features in self:
            levels = tuple(map(grouping.level, factors))
            for axis, of_axis in enumerate(cells):
                sums = Sums.of(features[:, axis], self.samples.gaze_rad[rows, axis], weights[rows])
                of_axis[levels] = sums.plus(of_axis.get(levels))
        return cells

    def error_deg(self, readout: Readout) -> float:
        gazes = map(vector_from_pitch_yaw, (self.predict(readout), self.samples.gaze_rad))
        return float(angle_between_deg(*gazes).mean())

    def predict(self, readout: Readout, fixed_effects: bool = False) -> Floats:
        gaze_rad = np.empty((len(self.samples), 2))
        for grouping, rows, features in self:
            gaze_rad[rows] = readout(features, None if fixed_effects else grouping)
        return gaze_rad
