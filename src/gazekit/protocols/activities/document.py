"""The editor's text: styled characters on a grid of cells, and a caret among them. It lives in memory only."""

import re
import unicodedata
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gazekit.protocols.scene import INK, Key

MAX_CHARACTERS, MAX_UNDOS = 20_000, 100
BULLET = "• "
_JUMPS: dict[Key, tuple[str, bool]] = {
    "word_left": (r"(?<!\S)\S", False),
    "word_right": (r"(?<!\S)\S", True),
    "paragraph_up": (r"(?m)^", False),
    "paragraph_down": (r"(?m)^", True),
    "text_start": (r"\A", False),
    "text_end": (r"\Z", True),
}
"""The places that a key jumps between, and whether it goes forward."""


@dataclass(frozen=True)
class Style:
    bold: bool = False
    italic: bool = False
    underline: bool = False
    colour: str = INK


class _Version(NamedTuple):
    text: str
    styles: tuple[Style, ...]
    caret: int
    anchor: int


class Document:
    def __init__(self, columns: int) -> None:
        self.columns = columns
        self.text = ""
        self.styles: list[Style] = []
        self.style = Style()
        """Of what is typed next. When the caret moves, it becomes that of the selection or of the letter before."""
        self.caret = self._anchor = 0
        self._undos: deque[_Version] = deque(maxlen=MAX_UNDOS)
        self._redos: deque[_Version] = deque()
        self._run = ""
        """The kind of edit that goes on in the same step of undo."""
        self._clipboard = ""

    @property
    def selection(self) -> range:
        return range(*sorted((self.caret, self._anchor)))

    def rows(self) -> list[range]:
        """The indices on each row, wrapped at spaces. The last row also has the place after the last character."""
        rows, start = [], 0
        while start <= len(self.text):
            ahead = (self.text[start : start + self.columns] + "\n")[: self.columns]
            length = ahead.find("\n") + 1 or ahead.rfind(" ") + 1 or self.columns
            rows.append(range(start, start + length))
            start += length
        return rows

    def caret_cell(self) -> tuple[int, int]:
        """Row and column."""
        return next((number, self.caret - row.start) for number, row in enumerate(self.rows()) if self.caret in row)

    def move_to(self, row_number: int, column: int, selecting: bool = False) -> None:
        rows = self.rows()
        row = rows[max(0, min(row_number, len(rows) - 1))]
        self._place(row[max(0, min(column, len(row) - 1))], selecting)

    def select_word(self) -> None:
        word = self._word()
        self._select(word)

    def type(self, text: str) -> None:
        """An accent that comes by itself joins the letter before it."""
        if not text or len(self.text) + len(text) - len(self.selection) > MAX_CHARACTERS:
            return
        self._remember("typing")
        if unicodedata.combining(text[0]) and self.caret and not self.selection:
            self._anchor, text = self.caret - 1, self.text[self.caret - 1] + text
        self._replace(self.selection, unicodedata.normalize("NFC", text))
        self._run = "" if text[-1].isspace() else "typing"

    def press(self, key: Key, shift: bool = False) -> None:
        (row, column), selection = self.caret_cell(), self.selection
        cells = {"up": (row - 1, column), "down": (row + 1, column), "home": (row, 0), "end": (row, self.columns)}
        if key in cells:
            self.move_to(*cells[key], shift)
        elif key in ("left", "right"):
            step, edge = (1, selection.stop) if key == "right" else (-1, selection.start)
            self._place(edge if selection and not shift else max(0, min(self.caret + step, len(self.text))), shift)
        elif key in _JUMPS:
            self._place(self._after_jump(key), shift)
        elif key in ("erase_word", "delete_word"):
            other_end = self._after_jump("word_left" if key == "erase_word" else "word_right")
            self._erase(selection or range(*sorted((self.caret, other_end))))
        elif key in ("bold", "italic", "underline"):
            self.restyle(**{key: not getattr(self.style, key)})
        elif key == "enter":
            self._new_line()
        elif key in ("backspace", "delete"):
            start = self.caret - (key == "backspace")
            self._erase(selection or range(max(start, 0), min(start + 1, len(self.text))))
        elif key in ("undo", "redo"):
            self._step(*((self._undos, self._redos) if key == "undo" and not shift else (self._redos, self._undos)))
        elif key == "select_all":
            self._select(range(len(self.text)))
        elif key in ("cut", "copy") and selection:
            self._clipboard = self.text[selection.start : selection.stop]
            self._erase(selection if key == "cut" else range(0))
        elif key == "paste":
            self._run = ""
            self.type(self._clipboard)

    @property
    def in_list(self) -> bool:
        return self.text.startswith(BULLET, self._paragraph_start())

    def toggle_list(self) -> None:
        self._remember()
        start, caret = self._paragraph_start(), self.caret
        old, new = (BULLET, "") if self.in_list else ("", BULLET)
        self._replace(range(start, start + len(old)), new)
        self._place(max(start, caret + len(new) - len(old)))

    def restyle(self, **change: Any) -> None:
        """Applies to what is typed next, and to the selection or else a word that the caret is inside of."""
        self.style, word = replace(self.style, **change), self._word()
        if span := self.selection or (word if word.start < self.caret < word.stop else None):
            self._remember()
            self.styles[span.start : span.stop] = [replace(self.styles[index], **change) for index in span]

    def _new_line(self) -> None:
        """On an empty item it ends the list."""
        if self.text[self._paragraph_start() :].partition("\n")[0].rstrip() == BULLET.rstrip():
            self.toggle_list()
        else:
            self.type("\n" + (BULLET if self.in_list else ""))

    def _erase(self, span: range) -> None:
        if span:
            self._remember("erasing")
            self._replace(span, "")
            self._run = "erasing"

    def _word(self) -> range:
        start = end = self.caret
        while start and not self.text[start - 1].isspace():
            start -= 1
        while end < len(self.text) and not self.text[end].isspace():
            end += 1
        return range(start, end)

    def _paragraph_start(self) -> int:
        return self.text.rfind("\n", 0, self.caret) + 1

    def _place(self, caret: int, selecting: bool = False) -> None:
        self.caret, self._anchor, self._run = caret, self._anchor if selecting else caret, ""
        self._take_style()

    def _select(self, span: range) -> None:
        self._anchor = span.start
        self._place(span.stop, selecting=True)

    def _take_style(self) -> None:
        """A selection counts as bold only if all of it is, so that Bold makes the rest bold too."""
        span = self.selection or range(max(self.caret - 1, 0), max(self.caret, 1))
        if styles := self.styles[span.start : span.stop]:
            self.style = Style(
                bold=all(style.bold for style in styles),
                italic=all(style.italic for style in styles),
                underline=all(style.underline for style in styles),
                colour=styles[0].colour,
            )

    def _after_jump(self, key: Key) -> int:
        """The nearest of that kind of place, before or after the caret."""
        pattern, is_forward = _JUMPS[key]
        places = [found.start() for found in re.finditer(pattern, self.text)]
        if is_forward:
            return min((place for place in places if place > self.caret), default=len(self.text))
        return max((place for place in places if place < self.caret), default=0)

    def _replace(self, span: range, text: str) -> None:
        self.text = self.text[: span.start] + text + self.text[span.stop :]
        self.styles[span.start : span.stop] = [self.style] * len(text)
        self._place(span.start + len(text))

    def _remember(self, run: str = "") -> None:
        if not run or run != self._run or self.selection:
            self._undos.append(self._version())
        self._redos.clear()

    def _step(self, source: deque[_Version], other: deque[_Version]) -> None:
        if source:
            other.append(self._version())
            self.text, styles, self.caret, self._anchor = source.pop()
            self.styles, self._run = list(styles), ""
            self._take_style()

    def _version(self) -> _Version:
        return _Version(self.text, tuple(self.styles), self.caret, self._anchor)
