"""Smoothing for eyes, which rest and jump: the mean of the current fixation, begun afresh at each saccade."""

from collections import deque

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.tracking.gaze import Gaze

SACCADE_SD, SMALL_SACCADE_SD = 4.0, 2.2
"""One point this far from the fixation starts a new one. So do two in a row at the smaller distance, on one side."""
MEMORY_NS = 400_000_000
"""Older points fade from the mean, so that it follows a drift or a slow pursuit."""
NOISE_STEPS = 90
"""Noise differs with camera, light and distance, so it is measured from this many latest steps between frames."""
MAX_GAP_NS = 500_000_000
"""After longer without gaze, the eyes may be anywhere."""
_SD_OF_MEDIAN_STEP = 1 / (0.6745 * np.sqrt(2))


class FixationFilter:
    def __init__(self) -> None:
        self._steps_px: deque[Floats] = deque(maxlen=NOISE_STEPS)
        self._time_ns: int | None = None
        self._last_px: Floats = np.zeros(2)
        self._mean_px: Floats = np.zeros(2)
        self._last_deviation: Floats = np.zeros(2)
        self._count = 0.0

    def __call__(self, gaze: Gaze) -> Gaze:
        """With `x_px` and `y_px` smoothed. A frame without a point passes as it is."""
        if gaze.point_px is None or gaze.time_ns is None:
            return gaze
        point_px = np.array(gaze.point_px)
        if self._time_ns is None or not 0 < gaze.time_ns - self._time_ns <= MAX_GAP_NS:
            self._restart(point_px, 1)
        else:
            self._add(point_px, MEMORY_NS / (gaze.time_ns - self._time_ns))
        self._time_ns, self._last_px = gaze.time_ns, point_px
        return gaze._replace(x_px=float(self._mean_px[0]), y_px=float(self._mean_px[1]))

    def _add(self, point_px: Floats, most: float) -> None:
        self._steps_px.append(np.abs(point_px - self._last_px))
        noise_px = _SD_OF_MEDIAN_STEP * np.sort(self._steps_px, axis=0)[(len(self._steps_px) - 1) // 2] + 1e-6
        deviation = (point_px - self._mean_px) / (noise_px * np.sqrt(1 + 1 / self._count))
        if np.hypot(*deviation) > SACCADE_SD:
            self._restart(point_px, 1)
        elif min(np.hypot(*deviation) ** 2, deviation @ self._last_deviation) > SMALL_SACCADE_SD**2:
            self._restart((point_px + self._last_px) / 2, 2)
        else:
            self._count, self._last_deviation = min(self._count + 1, max(most, 1)), deviation
            self._mean_px = self._mean_px + (point_px - self._mean_px) / self._count

    def _restart(self, mean_px: Floats, count: int) -> None:
        self._mean_px, self._count, self._last_deviation = mean_px, count, np.zeros(2)
