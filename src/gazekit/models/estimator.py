"""A fitted model: features, and the readout that turns them into gaze."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.inputs import Inputs
from gazekit.models.readout import Grouping, Readout, prefixed, under
from gazekit.models.tensor_file import read_tensors, write_tensors
from gazekit.models.uncertainty import AFTER_DOTS, Uncertainty
from gazekit.storage import Settings, Stored


class History(Settings):
    """How a fit went."""

    training_error_deg: list[tuple[int, float]] = []
    """At some steps, the network's error on its augmented batches."""
    log_likelihood: list[float] = []
    """After each EM iteration, the marginal log-likelihood for each sample."""
    validation_error_deg: list[float] = []
    """After each EM iteration, on a part of the training samples that decided where to stop, as in gazekit 0.1."""
    fitted_error_deg: list[float] = []
    """After each EM iteration, on the training samples."""


def _with_first_preprocessing(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had these as constants."""
    content["features"]["inputs"]["preprocessing"] = {
        "max_patch_area_px": 3072,
        "dark_level": 10,
        "light_sigma_px": 4,
        "edge_sigma_px": 1.1,
        "angle_scale": 8,
        "device_layer_share": 0.1,
    }
    return content


class _Description(Stored):
    """In the header of a fit's file."""

    MIGRATIONS = {1: _with_first_preprocessing}

    features: FeatureSpec
    history: History


@dataclass(frozen=True, eq=False)
class Estimator:
    """A fitted model."""

    features: Features
    readout: Readout
    history: History = History()  # noqa: RUF009
    calibrated_uncertainty: Uncertainty | None = None

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """A model that has none of its own errs on another day by about twice its noise."""
        return self.calibrated_uncertainty or Uncertainty(2 * float(np.degrees(np.sqrt(self.readout.noise_rad2.sum()))))

    def error_deg(self, features: Floats, grouping: Grouping) -> Floats:
        """The error to expect of (..., 2, q) features."""
        return self.uncertainty.error_deg(features) * self.session_share(grouping)

    def session_share(self, grouping: Grouping) -> float:
        """The error in their latest session, as a multiple of the usual one. Format 2 did not store it."""
        level = grouping.level("session")
        return self.uncertainty.in_session.get(level, AFTER_DOTS if level in self.readout.effects else 1)

    def without_session(self, grouping: Grouping) -> "Estimator":
        """For another session than the one that it was last corrected for."""
        level, uncertainty = grouping.level("session"), self.uncertainty
        if level not in self.readout.effects and level not in uncertainty.in_session:
            return self
        effects = {key: effect for key, effect in self.readout.effects.items() if key != level}
        shares = {key: share for key, share in uncertainty.in_session.items() if key != level}
        return replace(
            self,
            readout=replace(self.readout, effects=effects),
            calibrated_uncertainty=replace(uncertainty, in_session=shares),
        )

    def predict(self, inputs: Inputs, grouping: Grouping, fixed_effects: bool = False) -> Floats:
        """(N, 2) normalized pitch and yaw, in radians."""
        with_effects = None if fixed_effects else grouping
        return self.readout(self.features(inputs, with_effects and with_effects.device), with_effects).astype(
            np.float64
        )

    def write(self, path: Path) -> None:
        readout = {name: values.astype(np.float32) for name, values in self.readout.tensors().items()}
        description = _Description(features=self.features.spec, history=self.history)
        tensors = self.features.tensors | prefixed("readout", readout)
        if self.calibrated_uncertainty:
            tensors |= prefixed("uncertainty", self.calibrated_uncertainty.tensors())
        write_tensors(path, tensors, description.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> "Estimator":
        tensors, text = read_tensors(path)
        description = _Description.read(
            path, json.dumps({"format_version": 1} | json.loads(text))
        )  # format 1 gave no number
        of_features = {
            name: values for name, values in tensors.items() if not name.startswith(("readout.", "uncertainty."))
        }
        readout = Readout.from_tensors(under("readout", tensors))
        uncertainty = Uncertainty.from_tensors(stored) if (stored := under("uncertainty", tensors)) else None
        return cls(Features(description.features, of_features), readout, description.history, uncertainty)
