"""Gathers the looks of a running predictor, from dots and clicks, and gives it the model that they calibrate."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from gazekit.calibration.calibrate import MIN_DOTS, calibrate
from gazekit.calibration.looks import DotsError, Look, Looks, Observation
from gazekit.geometry.arrays import Floats
from gazekit.protocols.scene import Point
from gazekit.recording.session import Session
from gazekit.tracking.predictor import Predictor

CLICK_SPAN_NS = (-450_000_000, -100_000_000)
"""When, relative to a click, the eyes are on it: they arrive early, and often leave before the button is down."""
MAX_CLICK_ERROR_RAD = np.radians(8)
"""A click further than this from the gaze was made without looking."""
CLICK_WEIGHT = 0.25
ROUND_GAP_NS = 10_000_000_000
KEPT_FRAMES, KEPT_LOOKS = 1800, 100

Dot = tuple[Point, int, int]
"""Where on the screen it was, and from when to when the person looked at it."""


class Learner:
    """What it learns lasts as long as the predictor, and never changes the run. Dots that fail change nothing."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._before_clicks = predictor, predictor.estimator
        self._recent: deque[tuple[int, Observation]] = deque(maxlen=KEPT_FRAMES)
        self._clicks: deque[Look] = deque(maxlen=KEPT_LOOKS)
        self._taught: list[Look] = []
        self._recentred: deque[Look] = deque(maxlen=KEPT_LOOKS)
        self._recentred_ns = 0

    def remember(self, time_ns: int) -> None:
        """Call it after each frame."""
        if self._predictor.observation:
            self._recent.append((time_ns, self._predictor.observation))

    def looks_at(self, dots: Iterable[Dot]) -> list[Look]:
        """Without the dots at which no frame showed the eyes, or that are too long ago."""
        spans = ((point_px, (seen for ns, seen in self._recent if start <= ns <= end)) for point_px, start, end in dots)
        return list(filter(None, (Look.of(self._predictor.screen, *span) for span in spans)))

    def looks_in(self, session: Session) -> list[Look]:
        """At the dots of a session that has just been recorded."""
        times_ns, predictor, looks = session.frame_times_ns(), self._predictor, []
        for event in session.events():
            if times_ns is not None and event.target_px and event.fixation_ns and not event.rejected:
                numbers = np.flatnonzero((times_ns >= event.fixation_ns[0]) & (times_ns <= event.fixation_ns[1]))
                frames = (frame for _, frame in session.frames(numbers.tolist()) if frame is not None)
                observations = (predictor.observation for frame in frames if predictor.predict(frame).point_px)
                looks.append(Look.of(predictor.screen, event.target_px, filter(None, observations)))
        return list(filter(None, looks))

    def correct(self, looks: Sequence[Look]) -> DotsError | None:
        """For the session. Returns the left-out error, or None where the dots were too few or not looked at."""
        if not looks:
            return None
        found = calibrate(self._before_clicks, self._predictor.grouping, Looks.of(looks), "session")
        error = DotsError.mean_of(found.errors(looks, self._predictor.screen)) if found.is_believed else None
        if error:
            self._before_clicks = found.model
            self._recentred.clear()
            self._add_clicks()
        return error

    def teach(self, looks: Sequence[Look], afresh: bool = True) -> DotsError | None:
        """The same, but the shipped model gives way to the person's own. Unless `afresh`, earlier looks count too."""
        self._taught = taught = [*([] if afresh else self._taught[-KEPT_LOOKS:]), *looks]
        if not self._predictor.run.is_uncalibrated:
            return self.correct(taught)
        if len(taught) < MIN_DOTS:
            return None
        found = calibrate(self._before_clicks, self._predictor.grouping, Looks.of(taught), "anew")
        if not found.is_believed:
            return None
        self._before_clicks, self._taught = found.model, [look.shifted(found.shift) for look in taught]
        recent = [(time_ns, seen._replace(features=seen.features + found.shift)) for time_ns, seen in self._recent]
        self._recent = deque(recent, KEPT_FRAMES)
        self._recentred.clear()
        self._clicks.clear()
        self._predictor.use(found.model)
        return DotsError.mean_of(found.errors(taught, self._predictor.screen))

    def check(self, looks: Sequence[Look]) -> DotsError | None:
        """The error of the model as it was. The looks then correct its drift."""
        error = DotsError.mean_of([look.error_of(self._gaze_rad(look), self._predictor.screen) for look in looks])
        self.correct(looks)
        return error

    def recenter(self, dot: Dot) -> bool:
        """On the caller's word that this dot was looked at. False where no frame of that span showed the eyes."""
        if not (looks := self.looks_at([dot])):
            return False
        if dot[1] - self._recentred_ns > ROUND_GAP_NS:
            self._recentred.clear()
        self._recentred += looks
        self._recentred_ns, trusted = dot[2], Looks.of(self._recentred, are_dots=False)
        self._before_clicks = calibrate(self._before_clicks, self._predictor.grouping, trusted, "session").model
        self._add_clicks()
        return True

    def click(self, point_px: Point, time_ns: int) -> bool:
        """False where the click taught nothing."""
        looks = self.looks_at([(point_px, time_ns + CLICK_SPAN_NS[0], time_ns + CLICK_SPAN_NS[1])])
        if not looks or np.hypot(*(self._gaze_rad(looks[0]) - looks[0].gaze_rad)) > MAX_CLICK_ERROR_RAD:
            return False
        self._clicks += looks
        self._add_clicks()
        return True

    def _gaze_rad(self, look: Look) -> Floats:
        return self._predictor.estimator.readout(look.observation.features, self._predictor.grouping)

    def _add_clicks(self) -> None:
        model = self._before_clicks
        if self._clicks:
            clicks = Looks.of(self._clicks, CLICK_WEIGHT, are_dots=False)
            model = calibrate(model, self._predictor.grouping, clicks, "lasting").model
        self._predictor.use(model)
