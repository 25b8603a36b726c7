"""A tapping game in three kinds of round. In each, one has to look at a bubble to know that it is the one."""

import colorsys
import itertools
import math
import random
from dataclasses import dataclass, replace

from gazekit.protocols.cards import TOP_BAR_EM
from gazekit.protocols.scene import BLUE, INK, MIST, WHITE, Circle, Echo, Point, Press, Scene, Shape, Stage, Text

_RULES = ("Pop them in order", "Pop the odd one out", "Catch it in time")
_POP_NS = 180_000_000
_REACH, _ECHOED = 1.3, 3
_CATCHES = _ODD_ONES = 6


@dataclass(frozen=True)
class Bubble:
    point: Point
    colour: str
    label: str = ""


class Game:
    INTRODUCTION = ("Pop the bubbles", "Each round has its rule at the top. A streak without a slip scores more.")

    def __init__(self, stage: Stage, rng: random.Random) -> None:
        self._stage, self._rng = stage, rng
        self._radius = 1.7 * stage.em
        self._round = self._turn = self._score = self._streak = 0
        self._popped: Bubble | None = None
        self._bubbles = self._deal()
        """The first is the one to pop."""
        self._scene = self._draw()

    def scene(self) -> Scene:
        return self._scene

    def react(self, press: Press | None) -> None:
        wanted = self._bubbles[0]
        if press and press.kind == "text":
            return
        if press is None:
            self._popped, self._streak = None, 0
        elif press.point_px and math.dist(press.point_px, wanted.point) <= _REACH * self._radius:
            self._popped, self._streak = wanted, self._streak + 1
            self._score += 1 + self._streak // 5
        else:
            self._streak = 0
            return
        self._turn += 1
        if self._turn == (self._count(), _ODD_ONES, _CATCHES)[self._rule]:
            self._round, self._turn = self._round + 1, 0
        self._bubbles = self._bubbles[1:] if self._rule == 0 and self._turn else self._deal()
        self._scene = self._draw()

    @property
    def _rule(self) -> int:
        return self._round % len(_RULES)

    @property
    def _level(self) -> int:
        return self._round // len(_RULES)

    def _count(self) -> int:
        return min(6 + self._level, 14)

    def _deal(self) -> list[Bubble]:
        points, hue = self._scatter(1 if self._rule == 2 else self._count()), self._rng.random()
        if self._rule == 0:
            return [Bubble(point, _colour(self._rng.random()), str(n)) for n, point in enumerate(points, 1)]
        odd, usual = self._rng.sample(self._rng.choice(["OQ", "EF", "PR", "69", "MN", "CG", "38", "UV"]), 2)
        labels = ["★"] if self._rule == 2 else [odd] + [usual] * (len(points) - 1)
        return [Bubble(point, _colour(hue), label) for point, label in zip(points, labels, strict=True)]

    def _scatter(self, count: int) -> list[Point]:
        """At most one point in each cell of a grid, so that bubbles never overlap."""
        stage, radius, top = self._stage, 1.1 * self._radius, (TOP_BAR_EM + 2.2) * self._stage.em
        columns, rows = int(stage.width / (2.3 * radius)), int((stage.height - top) / (2.3 * radius))
        width, height = stage.width / columns, (stage.height - top) / rows
        cells = self._rng.sample(list(itertools.product(range(columns), range(rows))), count)
        within = self._rng.uniform
        return [
            (column * width + within(radius, width - radius), top + row * height + within(radius, height - radius))
            for column, row in cells
        ]

    def _draw(self) -> Scene:
        stage, em = self._stage, self._stage.em
        limit_ns = max(1_000_000_000, 2_200_000_000 - 100_000_000 * self._level) if self._rule == 2 else None
        shapes: list[Shape] = [
            Text(stage.width / 2, TOP_BAR_EM * em / 2, f"★ {self._score}", em, BLUE, bold=True),
            Text(stage.width / 2, (TOP_BAR_EM + 0.8) * em, _RULES[self._rule], 1.2 * em, INK, bold=True),
        ]
        if self._popped:
            shapes.append(Circle(*self._popped.point, 1.2 * self._radius, self._popped.colour, 0, _POP_NS))
        for bubble in self._bubbles:
            if limit_ns:
                shapes.append(Circle(*bubble.point, 2 * self._radius, MIST, self._radius, limit_ns))
            shapes.append(Circle(*bubble.point, self._radius, bubble.colour))
            shapes.append(Text(*bubble.point, bubble.label, 1.3 * em, WHITE, bold=True))
        echoes: tuple[Echo, ...] = ()
        for bubble in reversed(self._bubbles[: _ECHOED if self._rule == 0 else 1]):
            faded = Circle(*bubble.point, 1.03 * self._radius, MIST)
            echoes = (Echo((faded,), within=replace(faded, radius=_REACH * self._radius), then=echoes),)
        return Scene(tuple(shapes), duration_ns=limit_ns, source="implicit", echoes=echoes)


def _colour(hue: float) -> str:
    return "#" + "".join(f"{round(255 * part):02x}" for part in colorsys.hsv_to_rgb(hue, 0.68, 0.74))
