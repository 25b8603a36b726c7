"""Corrects a predictor while it runs, from moments at which it is known where the person looked."""

from collections import deque

import numpy as np

from gazekit.face.normalization import normalized_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.models.adaptation import adapted_readout, priors_for
from gazekit.models.readout import Prior
from gazekit.tracking.predictor import Observation, Predictor

CLICK_SPAN_NS = (-450_000_000, -100_000_000)
"""When, relative to a click, the eyes are on it: they arrive early, and often leave before the button is down."""
MAX_CLICK_ERROR_RAD = np.radians(8)
"""A click further than this from the gaze was made without looking."""
CLICK_WEIGHT = 0.25
DRIFT_RAD = np.radians(4)
ROUND_GAP_NS = 10_000_000_000
KEPT_FRAMES, KEPT_CLICKS = 200, 100

_Labelled = tuple[Floats, Floats]
"""Features, and the gaze that they should give."""


class Learner:
    """What it learns lasts as long as the predictor, and never changes the run."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._trained = predictor, predictor.readout
        self._recent: deque[tuple[int, Observation]] = deque(maxlen=KEPT_FRAMES)
        self._targets: deque[_Labelled] = deque(maxlen=KEPT_CLICKS)
        self._last_target_ns = 0
        self._clicks: deque[_Labelled] = deque(maxlen=KEPT_CLICKS)

    def remember(self, time_ns: int) -> None:
        """Call it after each frame."""
        if self._predictor.observation:
            self._recent.append((time_ns, self._predictor.observation))

    def target(self, point_px: tuple[float, float], start_ns: int, end_ns: int) -> bool:
        """Shifts all gaze so that it meets this round's targets. False where no frame of that span showed the eyes."""
        if (labelled := self._labelled(point_px, start_ns, end_ns)) is None:
            return False
        if start_ns - self._last_target_ns > ROUND_GAP_NS:  # the drift of an earlier round is past
            self._targets.clear()
        self._targets.append(labelled)
        self._last_target_ns = end_ns
        self._refit()
        return True

    def click(self, point_px: tuple[float, float], time_ns: int) -> bool:
        """False where the click taught nothing."""
        labelled = self._labelled(point_px, time_ns + CLICK_SPAN_NS[0], time_ns + CLICK_SPAN_NS[1])
        predictor = self._predictor
        if (
            labelled is None
            or np.hypot(*(predictor.readout(labelled[0], predictor.grouping) - labelled[1])) > MAX_CLICK_ERROR_RAD
        ):
            return False
        self._clicks.append(labelled)
        self._refit()
        return True

    def _labelled(self, point_px: tuple[float, float], start_ns: int, end_ns: int) -> _Labelled | None:
        if not (
            observations := [observation for time_ns, observation in self._recent if start_ns <= time_ns <= end_ns]
        ):
            return None
        features, rotations, origins_mm = map(np.array, zip(*observations, strict=True))
        target_mm = self._predictor.screen.to_camera_mm(np.array(point_px))
        return features.mean(axis=0), normalized_pitch_yaw(rotations, target_mm - origins_mm).mean(axis=0)

    def _refit(self) -> None:
        readout, grouping = self._trained, self._predictor.grouping
        drift = {grouping.level("pair"): Prior.of_offset(DRIFT_RAD, readout.fixed.shape[1])}
        for lessons, priors, weight in (
            (self._targets, drift, 1),
            (self._clicks, priors_for(readout, grouping, []), CLICK_WEIGHT),
        ):
            if lessons:
                features, gaze_rad = map(np.array, zip(*lessons, strict=True))
                readout = adapted_readout(readout, grouping, priors, features, gaze_rad, np.full(len(lessons), weight))
        self._predictor.readout = readout
