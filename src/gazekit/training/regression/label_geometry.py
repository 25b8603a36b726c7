"""How each device's labels are off: a wrong camera place shifts them, and a wrong lens or screen size scales them.

    gaze = label (1 - scale_error[device]) - offset[device]

The reference is the pretrained network, which light misleads least. Even so each session seems to have an offset
of its own. That must not be taken for the device's fault, or it would be passed on to every later session. So the
answer is the mean over several explanations of what the sessions show, each weighted by how well it fits.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazekit.batching import chunks
from gazekit.dataset.schema import HEAD, ORIGIN
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.pretrained import pretrained
from gazekit.samples.loading import Samples

SESSION_RAD = np.radians([0.8, 1.2, 2.0])
"""By about one of these a person's sessions differ, along each axis."""
REFERENCE_SCALE_ERROR = 0.06
"""About what blur and lids alone do to the reference's scale on a device, however many sessions it has."""
LONE_SAMPLE_DOUBT = 5
"""A sample or two may be far noisier than the others, and nothing beside them would show it."""
SLIP_MM, WRONG_EDGE_MM = 13, 60
FAULTS = ((0.45, SLIP_MM, 0.2), (0.35, SLIP_MM, 0.0), (0.1, WRONG_EDGE_MM, 0.2), (0.1, WRONG_EDGE_MM, 0.0))
"""Of wrong descriptions, the share that is off by about so many mm along each axis, and by so much in scale."""
ODDS = {"none": 1.0, "alike": 0.5, "each": 0.05, "one": 0.1}
ODDS_IF_GUESSED = {"none": 1.0, "alike": 1.5, "each": 1.0, "one": 1.0}
"""Of which devices are wrong: none, all alike (as when measured from the bezel), each in its own way, or one."""


@dataclass(frozen=True, eq=False)
class Corrections:
    gains: Floats
    """(devices,): 1 / (1 - scale error)."""
    offsets_rad: Floats
    """(devices, 2)."""

    @classmethod
    def none(cls, devices: int) -> "Corrections":
        return cls(np.ones(devices), np.zeros((devices, 2)))

    def true_gaze_rad(self, labels_rad: Floats, devices: Ints) -> Floats:
        return labels_rad / self.gains[devices, None] - self.offsets_rad[devices]


def find_corrections(samples: Samples, devices: Ints, weights: Floats) -> Corrections:
    """`devices` numbers each row's. A lone device gets none, nor do imported patches, which have no geometry."""
    count = devices.max() + 1
    described = [session.device for session in samples.sessions.values() if session.device]
    if count == 1 or len(described) < len(samples.sessions) or (reference := pretrained(samples.spec)) is None:
        return Corrections.none(count)
    parts = [reference(samples.inputs(rows), None)[..., 1] for rows in chunks(np.arange(len(samples)))]
    sessions = _Sessions.of(samples, np.concatenate(parts), devices, weights)
    distances_mm = pd.Series(np.linalg.norm(samples.rows[ORIGIN], axis=1)).groupby(devices).mean().to_numpy()
    odds = ODDS_IF_GUESSED if any(device.guessed for device in described) else ODDS
    scale_error, *offsets_rad = sessions.posterior_mean(_explanations(odds, distances_mm))
    return Corrections(1 / (1 - scale_error.clip(-1, 0.5)), np.transpose(offsets_rad))


def _explanations(odds: dict[str, float], distances_mm: Floats) -> Iterator[tuple[float, Floats]]:
    """Each one's prior odds, and its covariance of all devices' scale errors, pitch offsets and yaw offsets."""
    count = len(distances_mm)
    yield odds["none"], np.zeros((3 * count, 3 * count))
    yield odds["alike"], np.kron(np.diag([0, 1, 1]), SLIP_MM**2 / np.outer(distances_mm, distances_mm))
    for share, shift_mm, scale_error in FAULTS:
        variances = np.array([np.full(count, scale_error), shift_mm / distances_mm, shift_mm / distances_mm]) ** 2
        yield share * odds["each"], np.diag(variances.ravel())
        yield from ((share * odds["one"] / count, np.diag((variances * only).ravel())) for only in np.eye(count))


@dataclass(frozen=True, eq=False)
class _Sessions:
    """For S sessions, (3, S) figures: how far the labels exceed the reference in slope, in mean pitch and in yaw."""

    figures: Floats
    variances: Floats
    """From the noise of single samples."""
    mean_labels_rad: Floats
    device_of: Floats
    """(S, devices), with a 1 in each row."""

    @classmethod
    def of(cls, samples: Samples, reference_rad: Floats, devices: Ints, weights: Floats) -> "_Sessions":
        sessions = pd.factorize(samples.rows["session_id"])[0]

        def sums(values: Floats) -> Floats:
            """(..., N) to (..., S)."""
            return np.apply_along_axis(lambda row: np.bincount(sessions, weights * row), -1, values)

        totals = sums(np.ones(len(samples))) + 1e-9
        values = np.array([samples.gaze_rad, reference_rad, samples.rows[HEAD]]).transpose(2, 0, 1)
        means = sums(values) / totals
        within = values - means[..., sessions]
        # How the reference and the head's angle tell this person's gaze. No offset bends a fit within sessions.
        gram = (within * weights) @ within.transpose(0, 2, 1)
        slopes = np.linalg.solve(gram[:, 1:, 1:] + 1e-3 * np.eye(2), gram[:, 1:, :1] + 1e-3 * np.eye(2, 1))
        residuals, offsets_rad = (each[:, 0] - (slopes * each[:, 1:]).sum(axis=1) for each in (within, means))

        spreads = sums(within[:, 0] ** 2).sum(axis=0) + 1e-9
        scale_error = sums(residuals * within[:, 0]).sum(axis=0) / spreads
        noise_rad2 = sums(residuals**2).mean(axis=0).sum() / totals.sum() + 1e-5
        device_of = np.eye(devices.max() + 1)[devices[np.unique(sessions, return_index=True)[1]]]
        variances = noise_rad2 / np.array([spreads, totals, totals]) * (1 + LONE_SAMPLE_DOUBT / totals)
        return cls(np.array([scale_error, *offsets_rad]), variances, means[:, 0], device_of)

    def posterior_mean(self, explanations: Iterator[tuple[float, Floats]]) -> Floats:
        """(3, devices). What all devices have in common is the person's own, and is left out."""
        (sessions, count), figures = self.device_of.shape, self.figures.ravel()
        design = np.kron(np.eye(3), self.device_of)
        design[sessions:, :count] = self.mean_labels_rad.reshape(-1, 1) * np.tile(self.device_of, (2, 1))
        common = design @ np.kron(np.eye(3), np.ones((count, count))) @ design.T
        common[:sessions, :sessions] += REFERENCE_SCALE_ERROR**2 * self.device_of @ self.device_of.T
        log_odds, answers = [], []
        for odds, covariance in explanations:
            for session_rad in SESSION_RAD:
                noise = self.variances + np.array([[0], [1], [1]]) * session_rad**2
                total = design @ covariance @ design.T + common + np.diag(noise.ravel())
                dual = np.linalg.solve(total, figures)
                log_odds.append(np.log(odds) - (figures @ dual + np.linalg.slogdet(total)[1]) / 2)
                answers.append(covariance @ design.T @ dual)
        mean = np.average(answers, axis=0, weights=np.exp(log_odds - np.max(log_odds))).reshape(3, count)
        return np.asarray(mean - np.median(mean, axis=1, keepdims=True))
