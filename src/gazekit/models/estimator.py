"""A fitted model: features, and the readout that turns them into gaze."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.inputs import Inputs
from gazekit.models.readout import Readout, Who, prefixed, under
from gazekit.models.tensor_file import read_tensors, write_tensors
from gazekit.storage import Settings


class History(Settings):
    """How a fit went."""

    training_error_deg: list[tuple[int, float]] = []
    """At some steps, the network's error on its augmented batches."""
    log_likelihood: list[float] = []
    """After each EM iteration, the marginal log-likelihood for each sample."""
    validation_error_deg: list[float] = []
    """After each EM iteration, on the part of the training samples that decides where to stop."""


class _Description(Settings):
    features: FeatureSpec
    history: History


@dataclass(frozen=True, eq=False)
class Estimator:
    features: Features
    readout: Readout
    history: History = History()  # noqa: RUF009

    def predict(self, inputs: Inputs, who: Who, fixed_effects: bool = False) -> Floats:
        """(N, 2) normalized pitch and yaw, in radians."""
        whom = None if fixed_effects else who
        return self.readout(self.features(inputs, whom and whom.device), whom).astype(np.float64)

    def write(self, path: Path) -> None:
        readout = {name: values.astype(np.float32) for name, values in self.readout.tensors().items()}
        description = _Description(features=self.features.spec, history=self.history)
        write_tensors(path, self.features.tensors | prefixed("readout", readout), description.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> "Estimator":
        tensors, text = read_tensors(path)
        description = _Description.model_validate_json(text)
        of_features = {name: values for name, values in tensors.items() if not name.startswith("readout.")}
        readout = Readout.from_tensors(under("readout", tensors))
        return cls(Features(description.features, of_features), readout, description.history)
