"""A text editor with a formatting toolbar. A key press is labelled with the caret's place."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from gazekit.protocols.activities.document import Document, Style
from gazekit.protocols.cards import TOP_BAR_EM
from gazekit.protocols.scene import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MIST,
    PALE_BLUE,
    RED,
    WHITE,
    Box,
    Point,
    Press,
    Scene,
    Shape,
    Stage,
    Text,
    Typing,
)

DOUBLE_CLICK_NS = 400_000_000
TOPICS = (
    "Describe how to cook a dish that you like.",
    "Plan three days in a town that you know well.",
    "Explain the rules of a game to a beginner.",
    "List what you would pack for a week in the hills.",
    "Retell a film or a book in a few paragraphs.",
    "Describe your ideal home, room by room.",
)


@dataclass(frozen=True)
class Tool:
    label: Text
    width_em: float
    active: bool
    use: Callable[[], None]


class Editor:
    INTRODUCTION = (
        "Write a little",
        "Write about the topic shown, or anything else, and format it with the toolbar. Your text is never stored.",
    )

    def __init__(self, stage: Stage, rng: random.Random) -> None:
        self._stage, em = stage, stage.em
        self._topics = itertools.cycle(rng.sample(TOPICS, len(TOPICS)))
        self._topic = next(self._topics)
        top = (TOP_BAR_EM + 3) * em
        self._sheet = Box(1.3 * em, top, stage.width - 2.6 * em, stage.height - top - 1.3 * em, WHITE, 0.5 * em)
        # Large type with wide lines, so that ten minutes of writing take the caret over the whole screen.
        self._size, self._cell, self._line = 1.4 * em, 0.84 * em, 2.6 * em
        self._page = self._sheet.grown(-1.2 * em)
        self._document = Document(int(self._page.width / self._cell))
        self._visible_rows, self._top_row = int(self._page.height / self._line), 0
        self._last_click: tuple[int, int] | None = None
        """Its time, and where it put the caret."""

    def react(self, press: Press | None) -> None:
        if press is None:
            return
        if press.point_px:
            self._point_at(press, press.point_px)
        elif press.text:
            self._document.type("".join(filter(str.isprintable, press.text)))
        else:
            self._document.press(press.key, press.shift)
        row, _ = self._document.caret_cell()
        self._top_row = max(row - self._visible_rows + 1, min(self._top_row, row))

    def scene(self) -> Scene:
        em, (x, y) = self._stage.em, self._cell_px(*self._document.caret_cell())
        shapes: list[Shape] = [
            Text(self._stage.width / 2, TOP_BAR_EM * em / 2, self._topic, 0.95 * em, GREY, italic=True),
            self._sheet.grown(0.06 * em, MIST),
            self._sheet,
        ]
        for box, tool in self._toolbar():
            shapes += [box, replace(tool.label, x=box.centre[0], y=box.centre[1])]
        caret, style = (
            Box(x - 0.06 * em, y - 0.65 * self._size, 0.12 * em, 1.3 * self._size, BLUE),
            self._document.style,
        )
        rest_of_line = Box(caret.x - 1, caret.y - 1, self._page.x + self._page.width - x, caret.height + 2)
        typing = Typing(self._text(x, y, "", style), rest_of_line, caret)
        return Scene((*shapes, *self._lines(), caret), source="implicit", focus_px=(x, y), typing=typing)

    def _cell_px(self, row: int, column: int) -> Point:
        """The middle of a cell's left edge."""
        return self._page.x + column * self._cell, self._page.y + (row - self._top_row + 0.5) * self._line

    def _point_at(self, press: Press, point: Point) -> None:
        """A drag selects, as a click with Shift does, and a double click selects a word."""
        document, is_drag = self._document, press.kind == "text"
        if self._sheet.contains(point) and (self._last_click or not is_drag):
            row, column = (point[1] - self._page.y) // self._line, (point[0] - self._page.x) / self._cell
            document.move_to(self._top_row + int(row), round(column), is_drag or press.shift)
            if not is_drag:
                before, self._last_click = self._last_click, (press.time_ns, document.caret)
                if before and before[1] == document.caret and 0 < press.time_ns - before[0] < DOUBLE_CLICK_NS:
                    document.select_word()
        elif not is_drag:
            self._last_click = None
            for box, tool in self._toolbar():
                if box.contains(point):
                    tool.use()

    def _lines(self) -> Iterator[Shape]:
        document = self._document
        for number, row in list(enumerate(document.rows()))[self._top_row : self._top_row + self._visible_rows]:
            start, selection = row.start, document.selection
            if selected := range(max(row.start, selection.start), min(row.stop, selection.stop)):
                x, y = self._cell_px(number, selected.start - start)
                yield Box(x, y - 0.65 * self._size, len(selected) * self._cell, 1.3 * self._size, PALE_BLUE)
            for style, run in itertools.groupby(document.styles[row.start : row.stop]):
                end = start + len(list(run))
                text, (x, y) = document.text[start:end].rstrip("\n"), self._cell_px(number, start - row.start)
                yield self._text(x, y, text, style)
                if style.underline:
                    yield Box(x, y + 0.55 * self._size, len(text) * self._cell, 0.07 * self._size, style.colour)
                start = end

    def _text(self, x: float, y: float, text: str, style: Style) -> Text:
        return Text(x, y, text, self._size, style.colour, "left", style.bold, style.italic, self._cell)

    def _toolbar(self) -> Iterator[tuple[Box, Tool]]:
        tools = self._tools()
        em = min(self._stage.em, self._sheet.width / sum(tool.width_em + 0.4 for tool in tools))
        x = (self._stage.width - em * (sum(tool.width_em + 0.4 for tool in tools) - 0.4)) / 2
        for tool in tools:
            fill = PALE_BLUE if tool.active else WHITE
            box = Box(x, (TOP_BAR_EM + 0.1) * self._stage.em, tool.width_em * em, 2.2 * em, fill, 0.45 * em)
            yield box, replace(tool, label=replace(tool.label, size=tool.label.size * em))
            x += (tool.width_em + 0.4) * em

    def _tools(self) -> list[Tool]:
        document, style, label = self._document, self._document.style, partial(Text, 0, 0, size=0.9)
        labels = {"bold": label("Bold", bold=True), "italic": label("Italic", italic=True)}
        switches = [
            Tool(text, 0.5 * len(name) + 2, on, partial(document.restyle, **{name: not on}))
            for name, text in (labels | {"underline": label("Underline")}).items()
            for on in [getattr(style, name)]
        ]
        colours = [
            Tool(label("A", colour=ink, bold=True), 2.2, style.colour == ink, partial(document.restyle, colour=ink))
            for ink in (INK, BLUE, GREEN, RED)
        ]
        bullets = Tool(label("• List"), 4.6, document.in_list, document.toggle_list)
        undo = Tool(label("Undo"), 4, False, partial(document.press, "undo"))
        return [undo, *switches, bullets, *colours, Tool(label("Next topic"), 7, False, self._next_topic)]

    def _next_topic(self) -> None:
        self._topic = next(self._topics)
