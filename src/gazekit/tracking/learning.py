"""Corrects a running predictor from dots that were looked at, and from clicks."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazekit.face.normalization import gaze_in_camera, normalized_pitch_yaw
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.models.adaptation import adapted_readout, for_session, priors_for
from gazekit.models.readout import Readout
from gazekit.recording.session import Session
from gazekit.tracking.predictor import Observation, Predictor

CLICK_SPAN_NS = (-450_000_000, -100_000_000)
"""When, relative to a click, the eyes are on it: they arrive early, and often leave before the button is down."""
MAX_CLICK_ERROR_RAD = np.radians(8)
"""A click further than this from the gaze was made without looking."""
CLICK_WEIGHT = 0.25
ROUND_GAP_NS = 10_000_000_000
KEPT_FRAMES, KEPT_CLICKS = 200, 100
MIN_DOTS_TO_SCORE, MAX_DOTS_ERROR_DEG = 3, 10


class _Labelled(NamedTuple):
    """The mean of a fixation's frames, and what was looked at."""

    observation: Observation
    gaze_rad: Floats
    point_px: Floats


class DotsError(NamedTuple):
    """The mean error at each dot, of the correction that the other dots give."""

    cm: float
    deg: float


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

    def forget_targets(self) -> None:
        """The next target begins a new round."""
        self._targets.clear()

    def target(self, point_px: tuple[float, float], start_ns: int, end_ns: int) -> bool:
        """Corrects for the session, from this round's targets. False where no frame of that span showed the eyes."""
        if (labelled := self._labelled(point_px, self._between(start_ns, end_ns))) is None:
            return False
        if start_ns - self._last_target_ns > ROUND_GAP_NS:
            self.forget_targets()
        self._targets.append(labelled)
        self._last_target_ns = end_ns
        self._refit()
        return True

    def recorded_targets(self, session: Session) -> None:
        """The same, from the dots of a session that has just been recorded."""
        self.forget_targets()
        times_ns, predictor = session.frame_times_ns(), self._predictor
        for event in session.events():
            if times_ns is not None and event.target_px and event.fixation_ns and not event.rejected:
                numbers = np.flatnonzero((times_ns >= event.fixation_ns[0]) & (times_ns <= event.fixation_ns[1]))
                frames = (frame for _, frame in session.frames(numbers.tolist()) if frame is not None)
                observations = (predictor.observation for frame in frames if predictor.predict(frame).point_px)
                self._targets.extend(filter(None, [self._labelled(event.target_px, filter(None, observations))]))
        self._refit()

    def click(self, point_px: tuple[float, float], time_ns: int) -> bool:
        """False where the click taught nothing."""
        labelled = self._labelled(point_px, self._between(time_ns + CLICK_SPAN_NS[0], time_ns + CLICK_SPAN_NS[1]))
        if labelled is None:
            return False
        predicted_rad = self._predictor.readout(labelled.observation.features, self._predictor.grouping)
        if np.hypot(*(predicted_rad - labelled.gaze_rad)) > MAX_CLICK_ERROR_RAD:
            return False
        self._clicks.append(labelled)
        self._refit()
        return True

    def end_round(self) -> DotsError | None:
        """None where the eyes were seen at too few of its targets, or were elsewhere. Those then teach nothing."""
        if len(self._targets) >= MIN_DOTS_TO_SCORE and (error := self._error()).deg < MAX_DOTS_ERROR_DEG:
            return error
        self.forget_targets()
        self._refit()
        return None

    def _error(self) -> DotsError:
        targets, screen, errors = list(self._targets), self._predictor.screen, []
        for index, (observation, gaze_rad, point_px) in enumerate(targets):
            readout = self._with_targets(targets[:index] + targets[index + 1 :])
            found_rad = readout(observation.features, self._predictor.grouping)
            direction = gaze_in_camera(observation.normalized_from_camera, found_rad)
            found_px = screen.intersect_px(observation.origin_camera_mm, direction)
            apart_mm = np.linalg.norm(screen.to_camera_mm(found_px) - screen.to_camera_mm(point_px))
            errors.append((apart_mm / 10, angle_between_deg(*map(vector_from_pitch_yaw, (found_rad, gaze_rad)))))
        return DotsError(*np.mean(errors, axis=0).tolist())

    def _between(self, start_ns: int, end_ns: int) -> list[Observation]:
        return [observation for time_ns, observation in self._recent if start_ns <= time_ns <= end_ns]

    def _labelled(self, point_px: tuple[float, float], observations: Iterable[Observation]) -> _Labelled | None:
        if not (observations := list(observations)):
            return None
        mean = Observation(*(np.mean(values, axis=0) for values in zip(*observations, strict=True)))
        towards_mm = self._predictor.screen.to_camera_mm(np.array(point_px)) - mean.origin_camera_mm
        return _Labelled(mean, normalized_pitch_yaw(mean.normalized_from_camera, towards_mm), np.array(point_px))

    def _with_targets(self, targets: Sequence[_Labelled]) -> Readout:
        if not targets:
            return self._trained
        return for_session(self._trained, self._predictor.grouping, *_columns(targets), np.ones(len(targets)))

    def _refit(self) -> None:
        readout, grouping = self._with_targets(self._targets), self._predictor.grouping
        if self._clicks:
            priors, weights = priors_for(readout, grouping, []), np.full(len(self._clicks), CLICK_WEIGHT)
            readout = adapted_readout(readout, grouping, priors, *_columns(self._clicks), weights)
        self._predictor.readout = readout


def _columns(labelled: Sequence[_Labelled]) -> tuple[Floats, Floats]:
    return np.array([each.observation.features for each in labelled]), np.array([each.gaze_rad for each in labelled])
