"""Follows a session's drift in light and posture, from its rounds of dots.

Each round gives a correction, in which the dots of other rounds count less the further off in time they are. Between
two rounds the correction goes evenly from one to the other.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazekit.analysis.dots import Dot, Rounds
from gazekit.choices import DriftFrom
from gazekit.geometry.screen import Screen
from gazekit.models.adaptation import for_session
from gazekit.models.readout import Grouping, Readout
from gazekit.tracking.labelled import DotsError, columns_of

MEMORY_NS = 60e9
"""A dot this far from a round counts 1/e as much as one of its own."""
LAST_CIRCLES, NEAREST_DOTS = 12, 40
"""Of a calibration, only the last tell how the person sat at its end."""


@dataclass(frozen=True, eq=False)
class Drift:
    trained: Readout
    grouping: Grouping
    rounds: Rounds
    sides: DriftFrom = "both"

    def at(self, time_ns: int) -> Readout:
        if not self._knots:
            return self.trained
        times_ns = [knot_ns for knot_ns, _ in self._knots]
        place = float(np.interp(time_ns, times_ns, range(len(times_ns))))
        (_, before), share, level = self._knots[int(place)], place % 1, self.grouping.level("session")
        if self.sides == "before" or not share:
            return before
        effect = (1 - share) * before.effects[level] + share * self._knots[int(place) + 1][1].effects[level]
        return replace(before, effects=before.effects | {level: effect})

    def errors(self, number: int, screen: Screen, is_corrected: bool = True) -> list[DotsError]:
        """At each dot of that round: when all others have corrected the model, or else only the earlier rounds."""
        errors, before = [], replace(self, rounds=self.rounds[:number])
        for dot in self.rounds[number]:
            if not is_corrected or self.sides == "none":
                readout = before.at(dot.time_ns)
            else:
                readout = self._corrected(number, without=dot)
            errors.append(dot.labelled.error_of(readout(dot.labelled.observation.features, self.grouping), screen))
        return errors

    @cached_property
    def _anchors(self) -> Rounds:
        return [dots if dots[0].is_check else dots[-LAST_CIRCLES:] for dots in self.rounds]

    @cached_property
    def _knots(self) -> list[tuple[float, Readout]]:
        numbers = range(0 if self.sides == "none" else len(self.rounds))
        return [(self._time_ns(number), self._corrected(number)) for number in numbers]

    def _time_ns(self, number: int) -> float:
        return float(np.mean([dot.time_ns for dot in self._anchors[number]]))

    def _corrected(self, number: int, without: Dot | None = None) -> Readout:
        rounds = range(number + 1 if self.sides == "before" else len(self.rounds))
        apart = [(abs(self._time_ns(other) - self._time_ns(number)), other) for other in rounds]
        near = [(dot, ns) for ns, other in sorted(apart) for dot in self._anchors[other] if dot is not without]
        if not (near := near[: max(NEAREST_DOTS, len(self._anchors[number]))]):
            return self.trained
        weights = np.exp([-apart_ns / MEMORY_NS for _, apart_ns in near])
        return for_session(self.trained, self.grouping, *columns_of([dot.labelled for dot, _ in near]), weights)
