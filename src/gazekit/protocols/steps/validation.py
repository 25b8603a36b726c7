"""Dots that tell how well the gaze is known, with more circles if that is not well enough."""

import random
from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import Field

from gazekit.protocols.scene import AMBER, GREEN, GREY, SECOND_NS, Point, Question, Scene, Script, Stage, Verdict
from gazekit.protocols.step import START, Step
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.targets import holds, seconds_to_ns, spread, wait
from gazekit.protocols.widgets import paragraph

RESULT_NS = 5 * SECOND_NS // 2
GOES_ON = "That happens with webcams. Nothing is broken, and you have done nothing wrong. Please go on as before."
_CORNERS_AND_MIDDLE = ((0.5, 0.5), (0.12, 0.15), (0.88, 0.85), (0.88, 0.15), (0.12, 0.85))


class Validation(Step):
    QUESTION: ClassVar[Question] = "error"

    kind: Literal["validation", "five-dots"] = "validation"
    dots: int = Field(9, ge=3, le=100)
    hold_s: float = Field(0.7, ge=0.2, le=30)
    max_error_deg: float = Field(4, gt=0)
    circles: int = Field(20, ge=1, le=5000)
    tries: int = Field(1, ge=0, le=10)
    """How often it calibrates again, at most."""

    def share_done(self, targets_done: int) -> float:
        return 0

    def introduction(self, stage: Stage) -> tuple[str, str]:
        return "A quick check", "Look at each dot until it moves on. There is nothing to press."

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        for tries_left in range(self.tries, -1, -1):
            usual: list[Point] = [(round(x * stage.width), round(y * stage.height)) for x, y in _CORNERS_AND_MIDDLE]
            points = (rng.sample(usual, len(usual)) + spread(stage, self.dots, rng))[: self.dots]
            yield from _uncounted(holds(stage, points, list(range(self.dots)), seconds_to_ns(self.hold_s), True))
            while not isinstance(verdict := (yield _saying(stage, "One moment", question=self.QUESTION)), Verdict):
                pass
            is_good = verdict.error_deg is not None and verdict.error_deg <= self.max_error_deg
            again = Circles(targets=self.circles) if tries_left and not is_good else None
            advice = "" if is_good else GOES_ON
            advice = f"Let us calibrate again. {again.introduction(stage)[1]}" if again else advice
            result = _saying(stage, _in_words(verdict), GREEN if is_good else AMBER, advice)
            yield from wait(replace(result, duration_ns=RESULT_NS * (1 if is_good else 3)))
            if again is None:
                return
            yield from _uncounted(again.rest(stage, rng, START))


def _in_words(verdict: Verdict) -> str:
    if verdict.error_deg is None:
        return "Your eyes could not be followed"
    figures = f"{verdict.error_cm:.1f} cm or {verdict.error_deg:.1f}°"
    return "Tracking error: " + figures.replace(" ", "\N{NO-BREAK SPACE}")


def _saying(stage: Stage, title: str, colour: str = GREY, text: str = "", question: Question | None = None) -> Scene:
    x, y, em, width = stage.width / 2, stage.height / 2, stage.em, min(0.9 * stage.width, 32 * stage.em)
    lines = paragraph(title, x, y - 4 * em, width, 1.5 * em, colour, bold=True) + paragraph(text, x, y + em, width, em)
    return Scene(tuple(lines), source="viewing", question=question)


def _uncounted(script: Script) -> Script:
    """A check that is broken off begins again, so none of its targets is remembered as done."""
    answer = None
    while True:
        try:
            scene = script.send(answer)
        except StopIteration:
            return
        answer = yield replace(scene, targets_done=0, target=scene.target and replace(scene.target, number=None))


STEP = Validation
