"""The screens around a protocol's steps: instructions with the camera's preview, pauses, and the recording sign."""

import math
from dataclasses import dataclass

from gazekit.protocols.scene import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    MIST,
    PAPER,
    RED,
    SECOND_NS,
    WHITE,
    Box,
    Circle,
    Preview,
    Scene,
    Shape,
    Stage,
    Text,
)
from gazekit.protocols.widgets import LINE_SPACING, button, paragraph

TOP_BAR_EM = 2.6
"""Activities leave this much free for the recording sign and the pause button."""


@dataclass(frozen=True)
class Advice:
    """What the check of face, light, distance and window has to say. While it blocks, nothing is recorded."""

    text: str
    good: bool = False
    blocks: bool = False


@dataclass(frozen=True)
class Card:
    title: str
    text: str
    action: str = "Continue"
    resumes_by_itself: bool = False
    other_action: str = "Finish"


CONFIRMATION = Card(
    "Finish now?", "What you have recorded is kept, and you can do the rest later.", "Finish", other_action="Not yet"
)
"""Its buttons have changed places, so that tapping on in one place never finishes."""


def card_scene(stage: Stage, card: Card, advice: Advice, focus: int | None = None) -> Scene:
    """The preview stands beside the words on a wide stage, and above them on a tall one.

    `focus` is the number of the button that OK would press, as in `card_buttons`.
    """
    em, column = stage.em, _column(stage)
    if stage.width > stage.height:
        width = min(0.44 * stage.width, 28 * em)
        preview = Box(column.x - width - 1.5 * em, stage.height / 2 - 0.375 * width - em, width, 0.75 * width)
    else:
        height = min(0.75 * column.width, column.y - 5 * em)
        preview = Box(column.x, column.y - height - 4 * em, column.width, height)
    colour = GREEN if advice.good else RED if advice.blocks else AMBER
    sign = f"✓ {advice.text}" if advice.good else advice.text
    hint = paragraph(sign, preview.centre[0], preview.y + preview.height + 0.7 * em, preview.width, 0.9 * em, colour)
    start, finish = card_buttons(stage)
    words = paragraph(card.text, column.centre[0], 0, column.width, em)
    top = column.y + max(0, (start.y - column.y - (len(words) * LINE_SPACING + 4.2) * em) / 2)
    shapes: list[Shape] = [
        preview.grown(0.2 * em, colour),
        preview.grown(0, INK),
        Preview(preview),
        *hint,
        Text(column.centre[0], top + 1.2 * em, card.title, 1.7 * em, bold=True),
        *paragraph(card.text, column.centre[0], top + 3 * em, column.width, em, GREY),
    ]
    if focus is not None:
        shapes += [(start, finish)[focus].grown(0.3 * em, INK), (start, finish)[focus].grown(0.12 * em, PAPER)]
    colours = (RED, WHITE) if card is CONFIRMATION else (MIST, GREY) if advice.blocks else (BLUE, WHITE)
    has_escape = card is not CONFIRMATION and stage.kind in ("laptop", "desktop")
    shapes += button(start, card.action, em, *colours)
    shapes += button(finish, card.other_action + " (Esc)" * has_escape, em, MIST, INK, bold=False)
    return Scene(tuple(shapes))


def card_buttons(stage: Stage) -> tuple[Box, Box]:
    """That of a card's action, on the right, and that of its other action."""
    em, column = stage.em, _column(stage)
    width, y = min(9.5 * em, column.width / 2 - 0.4 * em), column.y + column.height - 2.8 * em
    lefts = column.centre[0] + 0.4 * em, column.centre[0] - 0.4 * em - width
    start, finish = (Box(x, y, width, 2.8 * em, corner_radius=0.7 * em) for x in lefts)
    return start, finish


def _column(stage: Stage) -> Box:
    em = stage.em
    if stage.width > stage.height:
        return Box(stage.width / 2 + 0.75 * em, stage.height / 2 - 8.5 * em, min(0.44 * stage.width, 28 * em), 16 * em)
    width = min(stage.width - 2.4 * em, 28 * em)
    return Box((stage.width - width) / 2, min(stage.height / 2 + 2 * em, stage.height - 18 * em), width, 16.5 * em)


def farewell_scene(stage: Stage) -> Scene:
    x, y, em = stage.width / 2, stage.height / 2, stage.em
    shapes = (
        Circle(x, y - 2.5 * em, 2.2 * em, GREEN),
        Text(x, y - 2.5 * em, "✓", 2.4 * em, WHITE),
        Text(x, y + 1.8 * em, "Thank you", 1.7 * em, bold=True),
        Text(x, y + 4 * em, "Recording has stopped.", em, GREY),
    )
    return Scene(shapes, duration_ns=SECOND_NS)


def pause_button(stage: Stage, scene: Scene) -> Box | None:
    """None while a target is so near that a touch on it could pause."""
    side = TOP_BAR_EM * stage.em
    box = Box(stage.width - side, 0, side, side)
    near = scene.target and math.dist(scene.target.point_px, box.centre) < 2.5 * side
    return None if near else box


def recording_signs(stage: Stage, scene: Scene, share_done: float) -> tuple[Shape, ...]:
    """The red dot, the pause button and a line of progress."""
    em, y = stage.em, TOP_BAR_EM * stage.em / 2
    ink = WHITE if is_dark(scene.background) else GREY
    progress = Box(0, stage.height - 0.2 * em, stage.width * share_done, 0.2 * em, BLUE)
    shapes: list[Shape] = [] if scene.is_for_looking else [progress]
    if stage.kind == "tv":  # read from across a room, and paused with a remote
        shapes += [
            Box(0.5 * em, y - 0.8 * em, 8.2 * em, 1.6 * em, RED, 0.8 * em),
            Circle(y + 0.1 * em, y, 0.35 * em, WHITE),
            Text(y + 0.9 * em, y, "Recording", em, WHITE, "left", bold=True),
            Text(stage.width - 2 * y, y, "Back pauses", 0.8 * em, ink, "right"),
        ]
    else:
        shapes += [Circle(y, y, 0.25 * em, RED), Text(y + 0.6 * em, y, "Recording", 0.7 * em, ink, "left")]
        if scene.is_for_looking and not stage.handheld:  # there is no pointer to reach the button with
            shapes.append(Text(stage.width - 2 * y, y, "Esc pauses", 0.7 * em, ink, "right"))
    if box := pause_button(stage, scene):
        shapes += [Box(box.centre[0] + dx * em, y - 0.4 * em, 0.22 * em, 0.8 * em, ink) for dx in (-0.33, 0.11)]
    return tuple(shapes)


def is_dark(colour: str) -> bool:
    return sum(bytes.fromhex(colour[1:7])) < 3 * 128
