"""How each device's labels are off: a wrong camera place shifts them, and a wrong lens or screen size scales them.

    label = gain[device] (gaze + offset[device])

A sitting's light and seat shift the eyes' look too. That must not be taken for the device's fault, or it would be
passed on to every later sitting. So devices get offsets or gains only where they stand out from what sittings do.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazekit.geometry.arrays import Floats, Ints
from gazekit.training.samples import ORIGIN, Samples

SESSION_OFFSET_RAD = np.radians(0.7)
"""By about this much one sitting differs from the next, along each axis."""
COMMON_SHIFT_MM, OWN_SHIFT_MM = 15, 10
"""How far off cameras' places are, if they are: all alike, as when measured from the wrong edge, or each in its way."""
EVIDENCE, EVIDENCE_IF_GUESSED = 4.0, 1.0
"""The log Bayes factor that it takes to believe in cameras' own shifts. The common one costs little, and takes none."""
GAIN_RATIO, GAIN_RATIO_IF_GUESSED = 1.28, 1.16
"""Between the highest gain and the lowest. With true geometry, blur and lids alone make it as large as 1.2."""
MIN_WEIGHT = 15
"""With less than this many samples' worth, a device gets no gain, nor a shift of its own if it was measured."""
USUAL_DISTANCE_MM = 600


@dataclass(frozen=True, eq=False)
class Corrections:
    gains: Floats
    """(devices,)."""
    offsets_rad: Floats
    """(devices, 2)."""

    def true_gaze_rad(self, labels_rad: Floats, devices: Ints) -> Floats:
        return labels_rad / self.gains[devices, None] - self.offsets_rad[devices]


class LabelGeometry:
    """`devices` numbers each row's device. `guessed` says whether any of their descriptions is."""

    def __init__(self, samples: Samples, devices: Ints, guessed: bool) -> None:
        self._labels_rad, self._devices, self._guessed = samples.gaze_rad, devices, guessed
        self._sessions = pd.factorize(samples.rows["session_id"])[0]
        self._session_count, self._count = self._sessions.max() + 1, devices.max() + 1
        self._device_of_session = np.zeros((self._session_count, self._count))
        self._device_of_session[self._sessions, devices] = 1
        distances_mm = pd.Series(np.linalg.norm(samples.rows[ORIGIN], axis=1)).groupby(devices).mean()
        self._rad_per_mm = 1 / distances_mm.fillna(USUAL_DISTANCE_MM).to_numpy()

    def columns(self, rows: Ints) -> Floats:
        """(2, n, sessions + devices): a 1 under a row's session, and its label under its device."""
        columns, each = np.zeros((2, len(rows), self._session_count + self._count)), np.arange(len(rows))
        columns[:, each, self._sessions[rows]] = 1
        columns[:, each, self._session_count + self._devices[rows]] = self._labels_rad[rows].T
        return columns

    def corrections(self, unexplained: Floats, weights: Floats, noise_rad2: Floats) -> Corrections:
        """From the weighted products of `columns` with each other, less what the eyes' descriptors explain of them."""
        count = self._session_count
        sessions, mixed, labels = (
            unexplained[:, :count, :count],
            unexplained[:, :count, count:],
            unexplained[:, count:, count:],
        )
        within_sessions = labels - mixed.transpose(0, 2, 1) @ np.linalg.solve(sessions + 1e-3 * np.eye(count), mixed)
        gains = self._gains(within_sessions.sum(axis=0), weights)
        noise = noise_rad2[:, None, None]
        return Corrections(gains, self._offsets_rad(sessions / noise, mixed @ (1 / gains[:, None]) / noise, weights))

    def _gains(self, unexplained: Floats, weights: Floats) -> Floats:
        """The scalings of the devices' labels that leave the least unexplained, for the same spread in all."""
        means_rad = pd.DataFrame(self._labels_rad).groupby(self._sessions).transform("mean").to_numpy()
        spreads = np.bincount(self._devices, weights * ((self._labels_rad - means_rad) ** 2).sum(axis=1))
        known = (np.bincount(self._devices, weights) >= MIN_WEIGHT) & (spreads > 1e-3)
        scalings = np.linalg.solve(unexplained[known][:, known], spreads[known])
        gains = np.ones(self._count)
        needed = GAIN_RATIO_IF_GUESSED if self._guessed else GAIN_RATIO
        if known.sum() > 1 and scalings.min() > 0 and scalings.max() > needed * scalings.min():
            gains[known] = np.clip(np.median(scalings) / scalings, 0.5, 2)
        return gains

    def _offsets_rad(self, precision: Floats, pull: Floats, weights: Floats) -> Floats:
        """With a shift for each camera, or else for one, where the evidence demands it; else a common one or none."""

        def judged(covariance_rad2: Floats) -> tuple[float, Floats]:
            of_sessions = self._device_of_session @ covariance_rad2
            prior = of_sessions @ self._device_of_session.T + SESSION_OFFSET_RAD**2 * np.eye(self._session_count)
            shrinking = np.eye(self._session_count) + precision @ prior
            dual = np.linalg.solve(shrinking, pull)
            evidence = (pull * (prior @ dual)).sum() - np.linalg.slogdet(shrinking)[1].sum()
            return float(evidence / 2), of_sessions.T @ dual[..., 0].T

        common_rad = COMMON_SHIFT_MM * (self._rad_per_mm - self._rad_per_mm.mean())
        own_rad = (
            OWN_SHIFT_MM * self._rad_per_mm * (self._guessed | (np.bincount(self._devices, weights) >= MIN_WEIGHT))
        )
        none, common = judged(np.zeros((self._count,) * 2)), judged(np.outer(common_rad, common_rad))
        each = judged(np.outer(common_rad, common_rad) + np.diag(own_rad**2))
        one = max((judged(np.outer(shift, shift)) for shift in np.diag(2 * own_rad)), key=lambda pair: pair[0])
        one = one[0] - np.log(self._count), one[1]  # the best of several looks good by chance alone
        plain = max(none, common, key=lambda pair: pair[0])
        bar = plain[0] + (EVIDENCE_IF_GUESSED if self._guessed else EVIDENCE)
        return next((offsets_rad for evidence, offsets_rad in (each, one) if evidence > bar), plain[1])
