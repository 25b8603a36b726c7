"""Explicit targets: the shrinking circle of Zhang et al. (CHI 2018), and points to hold for validation."""

import itertools
import random
from collections import deque
from collections.abc import Generator

from gazekit.protocols.scene import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    PALE_BLUE,
    PAPER,
    SECOND_NS,
    WHITE,
    Circle,
    Echo,
    Point,
    Press,
    Scene,
    Script,
    Shape,
    Stage,
    Target,
)
from gazekit.protocols.widgets import paragraph

EARLY_NS = 250_000_000
LATE_NS = 500_000_000
"""A press counts from `EARLY_NS` before the circle is a dot to `LATE_NS` after."""
SETTLE_NS = 800_000_000
"""Time for a saccade, its correction and the camera's delay before a hold begins."""
FEEDBACK_NS = 250_000_000
PROMPT_NS = 2_500_000_000
MISSES_BEFORE_REMINDER = 4
HEAD_PROMPTS = (
    "Turn your head a little to the left",
    "Turn your head a little to the right",
    "Face the screen and lean back a little",
    "Raise your chin a little",
    "Lower your chin a little",
    "Sit as you like",
)
_PLASTIC_NUMBER = 1.324717957244746


def mistimed(target: Target, elapsed_ns: int) -> str | None:
    """Why a press this long after a circle appeared makes no sample."""
    if elapsed_ns < target.ready_ns - EARLY_NS:
        return "too_early"
    return "too_late" if elapsed_ns > target.ready_ns + LATE_NS else None


def spread(stage: Stage, count: int, rng: random.Random) -> list[Point]:
    """Points of the R2 sequence, any run of which covers the stage evenly. A single one is at the centre."""
    if count == 1:
        return [(stage.width / 2, stage.height / 2)]
    margin, x, y = 1.5 * stage.em, rng.random(), rng.random()
    shares = [((x + n / _PLASTIC_NUMBER) % 1, (y + n / _PLASTIC_NUMBER**2) % 1) for n in range(count)]
    width, height = stage.width - 2 * margin, stage.height - 2 * margin
    return [(round(margin + u * width), round(margin + v * height)) for u, v in shares]


def circles(stage: Stage, points: list[Point], numbers: list[int], shrink_ns: int, prompt_every: int) -> Script:
    """Shows the points with these numbers. A missed one comes back after a few others."""
    waiting, done, misses, prompts = deque(numbers), len(points) - len(numbers), 0, itertools.cycle(HEAD_PROMPTS)
    while waiting:
        number = waiting.popleft()
        hit = yield from _circle(stage, Target("circle", points[number], shrink_ns, number=number), done)
        done, misses = done + hit, 0 if hit else misses + 1
        mark = Circle(*points[number], 0.3 * stage.em, GREEN if hit else AMBER, 0.7 * stage.em, FEEDBACK_NS // 2)
        yield from wait(Scene((mark,), duration_ns=FEEDBACK_NS, source="explicit", targets_done=done))
        if not hit:
            waiting.insert(min(3, len(waiting)), number)
            if misses % MISSES_BEFORE_REMINDER == 0:
                yield from prompt(stage, "Press just as the circle becomes a dot", done)
        elif waiting and prompt_every and done % prompt_every == 0:
            yield from prompt(stage, next(prompts), done)


def holds(stage: Stage, points: list[Point], numbers: list[int], hold_ns: int, is_check: bool = False) -> Script:
    """Shows those points for `hold_ns` each, after the eyes have had time to settle. Nothing is pressed."""
    for done, number in enumerate(numbers, len(points) - len(numbers)):
        target = Target("check" if is_check else "hold", points[number], SETTLE_NS, hold_ns, number)
        shapes = _bullseye(stage, target, 1.4 * stage.em)
        yield from wait(
            Scene(shapes, duration_ns=SETTLE_NS + hold_ns, source="explicit", target=target, targets_done=done)
        )


def _circle(stage: Stage, target: Target, done: int) -> Generator[Scene, Press | None, bool]:
    shapes, in_time_ns = (
        _bullseye(stage, target, 2.6 * stage.em),
        (target.ready_ns - EARLY_NS, target.ready_ns + LATE_NS),
    )
    hit = Circle(*target.point_px, 1.1 * stage.em, PAPER), Circle(*target.point_px, 0.3 * stage.em, GREEN)
    echoes = (Echo(hit, during_ns=in_time_ns),)
    scene = Scene(shapes, duration_ns=in_time_ns[1], source="explicit", target=target, targets_done=done, echoes=echoes)
    while press := (yield scene):
        if press.kind != "text" and not mistimed(target, press.time_ns):
            return True
    return False


def _bullseye(stage: Stage, target: Target, radius: float) -> tuple[Shape, ...]:
    point, dot = target.point_px, 0.3 * stage.em
    return (
        Circle(*point, radius, BLUE, dot, target.ready_ns),
        Circle(*point, radius - 0.4 * dot, PALE_BLUE, 0.6 * dot, target.ready_ns),
        Circle(*point, dot, INK),
        Circle(*point, 0.3 * dot, WHITE),
    )


def prompt(stage: Stage, text: str, done: int) -> Script:
    lines = paragraph(text, stage.width / 2, stage.height / 2 - stage.em, 0.9 * stage.width, 1.5 * stage.em, bold=True)
    yield from wait(Scene(tuple(lines), duration_ns=PROMPT_NS, source="explicit", targets_done=done))


def wait(scene: Scene) -> Script:
    while (yield scene):
        pass


def seconds_to_ns(seconds: float) -> int:
    return round(seconds * SECOND_NS)
