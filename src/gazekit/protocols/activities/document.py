"""The editor's text: styled characters on a grid of cells, and a caret among them. It lives in memory only."""

from dataclasses import dataclass, replace
from typing import Any

from gazekit.protocols.scene import INK, Key

MAX_CHARACTERS = 20_000
BULLET = "• "


@dataclass(frozen=True)
class Style:
    bold: bool = False
    italic: bool = False
    underline: bool = False
    colour: str = INK


class Document:
    def __init__(self, columns: int) -> None:
        self.columns = columns
        self.text = ""
        self.styles: list[Style] = []
        self.style = Style()
        """Of what is typed next."""
        self.caret = 0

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

    def move_to(self, row_number: int, column: int) -> None:
        rows = self.rows()
        row = rows[max(0, min(row_number, len(rows) - 1))]
        self.caret = row[max(0, min(column, len(row) - 1))]

    def type(self, text: str) -> None:
        if len(self.text) < MAX_CHARACTERS:
            self._splice(self.caret, self.caret, text)
            self.caret += len(text)

    def press(self, key: Key) -> None:
        row, column = self.caret_cell()
        cells = {"up": (row - 1, column), "down": (row + 1, column), "home": (row, 0), "end": (row, self.columns)}
        if key in cells:
            self.move_to(*cells[key])
        elif key in ("left", "right"):
            self.caret = max(0, min(self.caret + (1 if key == "right" else -1), len(self.text)))
        elif key == "enter":
            self.type("\n" + (BULLET if self.in_list else ""))
        elif key == "delete":
            self._splice(self.caret, self.caret + 1, "")
        elif key == "backspace" and self.caret:
            self.caret -= 1
            self._splice(self.caret, self.caret + 1, "")

    @property
    def in_list(self) -> bool:
        return self.text.startswith(BULLET, self._paragraph_start())

    def toggle_list(self) -> None:
        start = self._paragraph_start()
        old, new = (BULLET, "") if self.in_list else ("", BULLET)
        self._splice(start, start + len(old), new)
        self.caret = max(start, self.caret + len(new) - len(old))

    def restyle(self, **change: Any) -> None:
        """Applies to what is typed next, and to a word that the caret is inside of."""
        self.style = replace(self.style, **change)
        start = end = self.caret
        while start and not self.text[start - 1].isspace():
            start -= 1
        while end < len(self.text) and not self.text[end].isspace():
            end += 1
        if start < self.caret < end:
            self.styles[start:end] = [replace(style, **change) for style in self.styles[start:end]]

    def _paragraph_start(self) -> int:
        return self.text.rfind("\n", 0, self.caret) + 1

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        self.styles[start:end] = [self.style] * len(text)
