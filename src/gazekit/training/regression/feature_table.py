"""The features of every sample, for models that go over them again and again."""

from collections.abc import Iterator, Sequence

import numpy as np

from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.features import Features
from gazekit.models.readout import Readout, Who
from gazekit.samples.disk_cache import Shelf
from gazekit.samples.loading import Samples
from gazekit.training.regression.mixed_effects import Levels, Sums


class FeatureTable:
    """Γ of every sample, worked out once and kept on the disk."""

    def __init__(self, features: Features, samples: Samples) -> None:
        self.samples, self._shelf = samples, Shelf()
        self._batches: list[tuple[Who, Ints]] = []
        for who, rows, inputs in samples.batches():
            self._shelf.append(features(inputs, who.device).astype(np.float32).tobytes())
            self._batches.append((who, rows))

    def __iter__(self) -> Iterator[tuple[Who, Ints, Floats]]:
        for index, (who, rows) in enumerate(self._batches):
            yield who, rows, np.frombuffer(self._shelf.take([index])[0], np.float32).reshape(len(rows), 2, -1)

    def cells(self, factors: Sequence[str], weights: Floats) -> list[dict[Levels, Sums]]:
        """For pitch and for yaw, the sums of each combination of levels. Rows without weight are left out."""
        cells: list[dict[Levels, Sums]] = [{}, {}]
        for who, rows, features in self:
            levels, used = tuple(map(who.level, factors)), weights[rows] > 0
            for axis, of_axis in enumerate(cells if used.any() else []):
                sums = Sums.of(features[used, axis], self.samples.gaze_rad[rows[used], axis], weights[rows[used]])
                of_axis[levels] = sums.plus(of_axis.get(levels))
        return cells

    def predict(self, readout: Readout, fixed_effects: bool = False) -> Floats:
        gaze_rad = np.empty((len(self.samples), 2))
        for who, rows, features in self:
            gaze_rad[rows] = readout(features, None if fixed_effects else who)
        return gaze_rad
