"""What the pretrained network makes of a session's frames, held against the labels. It needs no calibration."""

from dataclasses import dataclass

import numpy as np

from gazekit.batching import evenly
from gazekit.dataset.build.session_job import MeasuredSession
from gazekit.face.normalization import normalized_pitch_yaw
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.pretrained import pretrained

MAX_SAMPLES = 100
GAIN, GAIN_DEVIATION, HEAD_DEVIATION, OFFSET_DEVIATION_RAD = 0.8, 0.25, 0.15, np.radians(5)
NOISES_RAD = np.radians([1, 2, 4, 8])
"""The network's yaw is about GAIN times the true one, plus some of the head's, an offset and one of these noises."""


def inputs_of(measured: MeasuredSession, rows: Ints, spec: InputSpec) -> Inputs:
    records = measured.records[rows]
    frames = list(measured.measurements.images(records["frame"].tolist()))
    views, halves = (
        [spec.views(list(frame.eyes)) for frame in frames],
        [spec.halves(frame.landmarks) for frame in frames],
    )
    return Inputs.of(views, records["head_pitch_yaw_rad"], halves, records["eyes_seen"])


@dataclass(frozen=True, eq=False)
class RoughYaw:
    """One value for each sample. Only yaw is used: lids and lashes make the network's pitch far less certain."""

    estimated_rad: Floats
    head_rad: Floats
    label_rad: Floats
    label_if_mirrored_rad: Floats

    @classmethod
    def of(cls, measured: MeasuredSession, events: Ints, rows: Ints) -> "RoughYaw | None":
        """None where the network does not take this dataset's patches."""
        spec = InputSpec(kind="eyes", size_px=measured.job.settings.normalization.eye_size_px)
        if (network := pretrained(spec)) is None:
            return None
        chosen = evenly(len(events), MAX_SAMPLES)
        records, targets_mm = measured.records[rows[chosen]], measured.targets_camera_mm[events[chosen]]
        inputs = inputs_of(measured, rows[chosen], spec)
        label_rad, if_mirrored_rad = (
            normalized_pitch_yaw(records["normalized_from_camera"], targets_mm * flip - records["origin_camera_mm"])[
                :, 1
            ]
            for flip in ([1, 1, 1], [-1, 1, 1])
        )
        return cls(network(inputs, None)[:, 1, 1], records["head_pitch_yaw_rad"][:, 1], label_rad, if_mirrored_rad)

    def log_odds(self) -> tuple[float, float]:
        """That the frames are as described, and that they are mirror images: each against the likelier other case.

        The third case is that the eyes don't follow the labels at all.
        """
        plain, mirrored = self._log_evidence(self.label_rad), self._log_evidence(self.label_if_mirrored_rad)
        unrelated = self._log_evidence(np.zeros_like(self.label_rad))
        return plain - max(mirrored, unrelated), mirrored - max(plain, unrelated)

    def slope(self) -> tuple[float, float]:
        """Of the estimate on the label, with its standard error."""
        design = np.column_stack([self.label_rad, self.head_rad, np.ones_like(self.head_rad)])
        inverse = np.linalg.inv(design.T @ design + 1e-9 * np.eye(3))
        solution = inverse @ design.T @ self.estimated_rad
        variance = np.square(self.estimated_rad - design @ solution).sum() / max(len(design) - 3, 1e-9)
        return float(solution[0]), float(np.sqrt(variance * inverse[0, 0]))

    def _log_evidence(self, label_rad: Floats) -> float:
        offset = np.full(len(label_rad), OFFSET_DEVIATION_RAD)
        design = np.column_stack([GAIN_DEVIATION * label_rad, HEAD_DEVIATION * self.head_rad, offset])
        variances, vectors = np.linalg.eigh(design @ design.T)
        totals, turned = variances + NOISES_RAD[:, None] ** 2, vectors.T @ (self.estimated_rad - GAIN * label_rad)
        return float(np.logaddexp.reduce(-(turned**2 / totals + np.log(totals)).sum(axis=1) / 2))
