"""Corrects a running predictor from dots that were looked at, and from clicks."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.adaptation import adapted_readout, for_session, priors_for
from gazekit.models.estimator import Estimator
from gazekit.models.readout import Readout
from gazekit.recording.session import Session
from gazekit.tracking.labelled import DotsError, Labelled, columns_of
from gazekit.tracking.predictor import Observation, Predictor

CLICK_SPAN_NS = (-450_000_000, -100_000_000)
"""When, relative to a click, the eyes are on it: they arrive early, and often leave before the button is down."""
MAX_CLICK_ERROR_RAD = np.radians(8)
"""A click further than this from the gaze was made without looking."""
CLICK_WEIGHT = 0.25
ROUND_GAP_NS = 10_000_000_000
KEPT_FRAMES, KEPT_CLICKS = 1800, 100
MAX_DOTS_ERROR_DEG = 10


class Learner:
    """What it learns lasts as long as the predictor, and never changes the run."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._trained = predictor, predictor.readout
        self._recent: deque[tuple[int, Observation]] = deque(maxlen=KEPT_FRAMES)
        self._targets: deque[Labelled] = deque(maxlen=KEPT_CLICKS)
        self._last_target_ns = 0
        self._clicks: deque[Labelled] = deque(maxlen=KEPT_CLICKS)

    def remember(self, time_ns: int) -> None:
        """Call it after each frame."""
        if self._predictor.observation:
            self._recent.append((time_ns, self._predictor.observation))

    def start_from(self, estimator: Estimator, shift: Floats) -> None:
        """Another model takes the predictor's place. Its features are the old ones plus `shift`."""
        self._predictor.use(estimator)
        self._trained = estimator.readout
        recent = [(time_ns, seen._replace(features=seen.features + shift)) for time_ns, seen in self._recent]
        self._recent = deque(recent, KEPT_FRAMES)
        self._targets.clear()
        self._clicks.clear()

    def round(self, targets: Sequence[Labelled]) -> DotsError | None:
        """Corrects for the session, from these targets alone. See `end_round`."""
        self._targets = deque(targets, KEPT_CLICKS)
        self._refit()
        return self.end_round()

    def forget_targets(self) -> None:
        """The next target begins a new round."""
        self._targets.clear()

    def target(self, point_px: tuple[float, float], start_ns: int, end_ns: int) -> bool:
        """Corrects for the session, from this round's targets. False where no frame of that span showed the eyes."""
        if (labelled := self.observed(point_px, start_ns, end_ns)) is None:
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
                self._targets.extend(
                    filter(None, [Labelled.of(predictor.screen, event.target_px, filter(None, observations))])
                )
        self._refit()

    def click(self, point_px: tuple[float, float], time_ns: int) -> bool:
        """False where the click taught nothing."""
        labelled = self.observed(point_px, time_ns + CLICK_SPAN_NS[0], time_ns + CLICK_SPAN_NS[1])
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
        if (error := self._error()) and error.deg < MAX_DOTS_ERROR_DEG:
            return error
        self.forget_targets()
        self._refit()
        return None

    def observed(self, point_px: tuple[float, float], start_ns: int, end_ns: int) -> Labelled | None:
        """None where no frame of that span showed the eyes, or it is too long ago."""
        frames = (observation for time_ns, observation in self._recent if start_ns <= time_ns <= end_ns)
        return Labelled.of(self._predictor.screen, point_px, frames)

    def _error(self) -> DotsError | None:
        targets, predictor, errors = list(self._targets), self._predictor, []
        for index, target in enumerate(targets):
            readout = self._with_targets(targets[:index] + targets[index + 1 :])
            errors.append(target.error_of(readout(target.observation.features, predictor.grouping), predictor.screen))
        return DotsError.mean_of(errors)

    def _with_targets(self, targets: Sequence[Labelled]) -> Readout:
        if not targets:
            return self._trained
        return for_session(self._trained, self._predictor.grouping, *columns_of(targets), np.ones(len(targets)))

    def _refit(self) -> None:
        readout, grouping = self._with_targets(self._targets), self._predictor.grouping
        if self._clicks:
            priors, weights = priors_for(readout, grouping, []), np.full(len(self._clicks), CLICK_WEIGHT)
            readout = adapted_readout(readout, grouping, priors, *columns_of(self._clicks), weights)
        self._predictor.readout = readout
