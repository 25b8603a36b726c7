"""Follows a session's drift in light and posture, from its rounds of dots.

Each round gives a correction, in which the dots of other rounds count less the further off in time they are. Between
two rounds the correction goes evenly from one to the other. A round that was not looked at corrects nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazekit.analysis.dots import Rounds
from gazekit.calibration.calibrate import Calibrated, between, calibrate
from gazekit.calibration.looks import DotsError, Looks
from gazekit.choices import DriftFrom
from gazekit.geometry.screen import Screen
from gazekit.models.estimator import Estimator
from gazekit.models.readout import Grouping

MEMORY_NS = 60e9
"""A dot this far from a round counts 1/e as much as one of its own."""
LAST_CIRCLES, NEAREST_DOTS = 12, 40
"""Of a calibration, only the last tell how the person sat at its end."""


@dataclass(frozen=True, eq=False)
class Drift:
    trained: Estimator
    grouping: Grouping
    rounds: Rounds
    sides: DriftFrom = "both"

    def at(self, time_ns: int) -> Estimator:
        if not self._knots:
            return self.trained
        times_ns = [knot_ns for knot_ns, _ in self._knots]
        place = float(np.interp(time_ns, times_ns, range(len(times_ns))))
        (_, before), share = self._knots[int(place)], place % 1
        if self.sides == "before" or not share:
            return before
        return between(before, self._knots[int(place) + 1][1], share, self.grouping)

    def errors(self, number: int, screen: Screen, is_corrected: bool = True) -> list[DotsError]:
        """At the dots of that round: when all others have corrected the model, or else only the earlier rounds."""
        is_corrected &= self.sides != "none" and number in self._believed
        if is_corrected and len((found := self._corrected(number)).judged):
            return found.errors([dot.look for dot in self._anchors[number]], screen)
        before, errors = replace(self, rounds=self.rounds[:number]), []
        for dot in self.rounds[number]:
            found_rad = before.at(dot.time_ns).readout(dot.look.observation.features, self.grouping)
            errors.append(dot.look.error_of(found_rad, screen))
        return errors

    def error_if_ignored(self, screen: Screen) -> DotsError | None:
        """For a session in which no round was looked at, the error at its dots. None for any other."""
        if self._believed:
            return None
        return DotsError.mean_of([error for number in range(len(self.rounds)) for error in self.errors(number, screen)])

    @cached_property
    def _anchors(self) -> Rounds:
        return [dots if dots[0].is_check else dots[-LAST_CIRCLES:] for dots in self.rounds]

    @cached_property
    def _believed(self) -> list[int]:
        """The numbers of the rounds that were looked at."""
        alone = (Looks.of([dot.look for dot in dots]) for dots in self._anchors)
        return [n for n, own in enumerate(alone) if calibrate(self.trained, self.grouping, own, "session").is_believed]

    @cached_property
    def _knots(self) -> list[tuple[float, Estimator]]:
        numbers = [] if self.sides == "none" else self._believed
        return [(self._time_ns(number), self._corrected(number).model) for number in numbers]

    def _time_ns(self, number: int) -> float:
        return float(np.mean([dot.time_ns for dot in self._anchors[number]]))

    def _corrected(self, number: int) -> Calibrated:
        """The round's own dots come first, and only those are left out in turn."""
        own, rounds = self._anchors[number], [n for n in self._believed if self.sides != "before" or n <= number]
        apart = sorted((abs(self._time_ns(other) - self._time_ns(number)), other) for other in rounds)
        near = [(dot, apart_ns) for apart_ns, other in apart for dot in self._anchors[other]]
        near = near[: max(NEAREST_DOTS, len(own))]
        looks = Looks.of([dot.look for dot, _ in near], np.exp([-apart_ns / MEMORY_NS for _, apart_ns in near]))
        return calibrate(self.trained, self.grouping, replace(looks, judged=len(own)), "session")
