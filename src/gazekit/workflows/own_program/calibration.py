"""Calibrates a running predictor from dots that somebody else has drawn."""

from collections.abc import Iterable

import numpy as np

from gazekit.protocols.scene import Point
from gazekit.tracking.labelled import DotsError, Labelled, columns_of
from gazekit.tracking.learning import KEPT_CLICKS, Learner
from gazekit.tracking.predictor import Predictor

Dot = tuple[Point, int, int]
"""Where on the screen it was, and from when to when the person looked at it."""


class Calibration:
    """The shipped model gives way to one that is fitted to the dots. A person's own is corrected for the session."""

    def __init__(self, predictor: Predictor, learner: Learner) -> None:
        self._predictor, self._learner = predictor, learner
        self._taught: list[Labelled] = []

    def observed(self, dots: Iterable[Dot]) -> list[Labelled]:
        return list(filter(None, (self._learner.observed(*dot) for dot in dots)))

    def teach(self, dots: Iterable[Dot], afresh: bool = True) -> DotsError | None:
        """The error at each dot when it is left out. None where too few were seen, and nothing has changed."""
        taught = ([] if afresh else self._taught)[-KEPT_CLICKS:] + self.observed(dots)
        self._taught, predictor = taught, self._predictor
        if not predictor.run.is_uncalibrated:
            return self._learner.round(taught)
        from gazekit.training.from_dots import MIN_DOTS, fit_to_dots  # with pandas, which tracking does without

        if len(taught) < MIN_DOTS:
            return None
        found = fit_to_dots(predictor.estimator.features, *columns_of(taught), np.zeros(len(taught), np.int64))
        self._learner.start_from(found.estimator, found.shift)
        self._taught = [each.shifted(found.shift) for each in taught]
        distance_mm = np.mean([predictor.screen.distance_mm(each.observation.origin_camera_mm) for each in taught])
        missed_rad = float(found.left_out_rad.mean())
        return DotsError(float(distance_mm * missed_rad / 10), float(np.degrees(missed_rad)))

    def check(self, dots: Iterable[Dot]) -> DotsError | None:
        """The error of the model as it was. The dots then correct its drift."""
        seen, predictor = self.observed(dots), self._predictor
        found_rad = [predictor.readout(each.observation.features, predictor.grouping) for each in seen]
        error = DotsError.mean_of([a.error_of(b, predictor.screen) for a, b in zip(seen, found_rad, strict=True)])
        if error:
            self._learner.round(seen)
        return error
