"""All that passes between a protocol and a front end: scenes to draw, and presses in return.

Lengths are pixels from the top left of the stage. Times within a scene count from the moment that it really appeared.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Literal

from gazekit.choices import Source

Point = tuple[float, float]
Shortcut = Literal[
    "undo", "redo", "select_all", "cut", "copy", "paste", "bold", "italic", "underline",
    "word_left", "word_right", "erase_word", "delete_word", "paragraph_up", "paragraph_down", "text_start", "text_end",
]  # fmt: skip
Key = Literal[
    "left", "right", "up", "down", "enter", "backspace", "delete", "home", "end", "escape", "back", Shortcut, "other"
]
"""`back` is a remote's."""

SceneSource = Literal[Source, "viewing"]
"""While `viewing`, video is kept and no sample is made."""
Question = Literal["error", "corrected_error"]
"""At the dots that have just been shown: of the model as it was, or of each dot when the others have corrected it."""

SECOND_NS = 1_000_000_000

PAPER, WHITE, MIST, GREY, INK = "#f3f4f7", "#ffffff", "#dfe3eb", "#667085", "#1b2230"
BLUE, PALE_BLUE, GREEN, AMBER, RED = "#2f62e8", "#b9ccff", "#12875a", "#b25e09", "#e0383e"

SHORTCUTS: dict[str, Shortcut] = {
    "z": "undo", "y": "redo", "a": "select_all", "x": "cut", "c": "copy", "v": "paste",
    "b": "bold", "i": "italic", "u": "underline",
    "left": "word_left", "right": "word_right", "backspace": "erase_word", "delete": "delete_word",
    "up": "paragraph_up", "down": "paragraph_down", "home": "text_start", "end": "text_end",
}  # fmt: skip
"""By the letter or `Key` that is pressed with Ctrl or Command."""

HANDHELD = ("phone", "tablet")
_EM_OF_SHORT_SIDE = {"phone": 0.042, "tablet": 0.026, "laptop": 0.025, "desktop": 0.023, "tv": 0.029}


@dataclass(frozen=True)
class Stage:
    """The part of a screen that scenes are drawn on: all of it, but in a browser that can't go full screen."""

    kind: str
    width: int
    height: int
    corner_screen_px: Point = (0, 0)

    @property
    def em(self) -> float:
        """The height of text that reads well from this kind of device's usual distance."""
        return min(self.width, self.height) * _EM_OF_SHORT_SIDE[self.kind]

    @property
    def handheld(self) -> bool:
        return self.kind in HANDHELD

    def to_screen_px(self, point: Point) -> Point:
        return point[0] + self.corner_screen_px[0], point[1] + self.corner_screen_px[1]


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    colour: str = WHITE
    corner_radius: float = 0

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def contains(self, point: Point | None) -> bool:
        return point is not None and 0 <= point[0] - self.x <= self.width and 0 <= point[1] - self.y <= self.height

    def grown(self, margin: float, colour: str = WHITE) -> "Box":
        size = self.width + 2 * margin, self.height + 2 * margin
        return Box(self.x - margin, self.y - margin, *size, colour, self.corner_radius + margin)


@dataclass(frozen=True)
class Circle:
    """A disc. Over `duration_ns` its radius goes evenly to `end_radius`."""

    x: float
    y: float
    radius: float
    colour: str
    end_radius: float = 0
    duration_ns: int = 0

    def radius_at(self, elapsed_ns: int) -> float:
        share = min(1, elapsed_ns / self.duration_ns) if self.duration_ns else 0
        return self.radius + (self.end_radius - self.radius) * share


@dataclass(frozen=True)
class Text:
    """One line, whose middle is at `y`."""

    x: float
    y: float
    text: str
    size: float
    colour: str = INK
    align: Literal["left", "center", "right"] = "center"
    bold: bool = False
    italic: bool = False
    cell_width: float = 0
    """Where given, the font is monospaced and each character takes this width, so the caret's place is known."""
    right_to_left: bool = False
    """The direction of its paragraph, which decides where its punctuation and any Latin words stand."""


@dataclass(frozen=True)
class Preview:
    """The camera's picture, mirrored, and cropped to fill `box`."""

    box: Box


@dataclass(frozen=True)
class Picture:
    """One of the study's stimuli, stretched to `box`."""

    box: Box
    file: str


Shape = Box | Circle | Text | Preview | Picture


@dataclass(frozen=True)
class Placement:
    """Where a trial's stimulus is."""

    number: int
    """Among its step's stimuli."""
    corner_px: Point
    size_px: Point


@dataclass(frozen=True)
class Target:
    """An explicit target. At `ready_ns` a circle has become a dot, or the eyes have settled on a point to hold."""

    kind: Literal["circle", "hold", "check"]
    """A check is held too, and no model is trained on it."""
    point_px: Point
    ready_ns: int
    hold_ns: int = 0
    number: int | None = None
    """Within its step. With it, the log tells which targets are still to do."""


@dataclass(frozen=True)
class Echo:
    """What a distant front end draws over a scene on a press, at once, while the scene that follows is on its way."""

    shapes: tuple[Shape, ...]
    key: Key | None = None
    within: Circle | None = None
    during_ns: tuple[int, int] | None = None
    """The press must match each of these three that is given."""
    focus_px: Point | None = None
    then: "tuple[Echo, ...]" = ()
    """For a further press."""


@dataclass(frozen=True)
class Typing:
    """A scene takes text. A distant front end draws letters at the caret, at once, in this style and on this paper."""

    style: Text
    paper: Box
    """The rest of the line."""
    caret: Box


@dataclass(frozen=True)
class Scene:
    """What the screen shows, and what is recorded meanwhile."""

    shapes: tuple[Shape, ...]
    background: str = PAPER
    duration_ns: int | None = None
    """After this long the protocol goes on by itself."""
    source: SceneSource | None = None
    """Frames and presses are stored only while a scene with a source shows."""
    target: Target | None = None
    focus_px: Point | None = None
    """The caret or the focused item, which labels a key press."""
    targets_done: int = 0
    echoes: tuple[Echo, ...] = ()
    typing: Typing | None = None
    trial: Placement | None = None
    question: Question | None = None
    """The scene is answered with a `Verdict`, once the video so far has been looked at."""

    @property
    def is_for_looking(self) -> bool:
        """Nothing is pointed at, and the mouse pointer or a line of progress would only draw the eyes."""
        return self.source == "viewing" or (self.target is not None and self.target.kind == "check")


@dataclass(frozen=True)
class Verdict:
    """None where the eyes were seen at too few dots."""

    error_deg: float | None
    error_cm: float | None = None


@dataclass(frozen=True)
class Press:
    """`text` is what a key types or repeats, or a drag: it edits, and is no event. No key or text is ever stored."""

    kind: Literal["click", "touch", "key", "text"]
    time_ns: int
    point_px: Point | None = None
    key: Key = "other"
    text: str = ""
    shift: bool = False
    focus_px: Point | None = None
    """Where an echo had moved the scene's focus."""


Script = Generator[Scene, Any, None]
"""Yields scenes. Each is answered with a press, timed from the scene's onset, or with None once its time is up, or
with the `Verdict` that it has asked for.

Yielding an equal scene again leaves the scene running.
"""
