"""The One Euro filter (Casiez, Roussel and Vogel, CHI 2012): steady in a fixation, and quick after a saccade."""

import math

from gazekit.tracking.gaze import Gaze

RESTING_CUTOFF_HZ, SPEED_CUTOFF_HZ = 0.6, 2.0
HZ_FOR_RAD_PER_S = 6.0
"""The cutoff rises with the gaze's angular speed, which means the same on a phone as on a TV."""
MAX_GAP_NS = 500_000_000
"""After longer without gaze, the eyes may be anywhere."""


class OneEuro:
    def __init__(self) -> None:
        self._time_ns: int | None = None
        self._state = self._speed = [0.0] * 4

    def __call__(self, gaze: Gaze) -> Gaze:
        """With `x_px` and `y_px` smoothed. A frame without a point passes as it is."""
        if gaze.point_px is None or gaze.time_ns is None:
            return gaze
        values = [gaze.pitch_rad, gaze.yaw_rad, gaze.x_px, gaze.y_px]
        if self._time_ns is None or not 0 < gaze.time_ns - self._time_ns <= MAX_GAP_NS:
            self._state, self._speed = values, [0.0, 0.0]
        else:
            step_s = (gaze.time_ns - self._time_ns) / 1e9
            speed = [(new - old) / step_s for new, old in zip(values[:2], self._state[:2], strict=True)]
            self._speed = _low_pass(self._speed, speed, SPEED_CUTOFF_HZ, step_s)
            cutoff_hz = RESTING_CUTOFF_HZ + HZ_FOR_RAD_PER_S * math.hypot(*self._speed)
            self._state = _low_pass(self._state, values, cutoff_hz, step_s)
        self._time_ns = gaze.time_ns
        return gaze._replace(x_px=self._state[2], y_px=self._state[3])


def _low_pass(before: list[float], now: list[float], cutoff_hz: float, step_s: float) -> list[float]:
    share = 1 / (1 + 1 / (2 * math.pi * cutoff_hz * step_s))
    return [old + share * (new - old) for old, new in zip(before, now, strict=True)]
