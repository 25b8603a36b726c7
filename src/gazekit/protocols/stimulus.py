"""What a trial shows, and its areas of interest. Lengths are the stimulus's own pixels, from its top left."""

from dataclasses import replace

from pydantic import Field

from gazekit.lettering import runs_right_to_left, wrap
from gazekit.protocols.scene import Box, Point, Text
from gazekit.storage import Settings

TEXT_WIDTH_PX, LINE_PX, LETTER_PX, LETTERS_A_LINE, MAX_LINES = 1200, 100, 48, 40, 12
"""A text has the same lines on every screen, so that areas and heat maps hold for everybody."""


class Area(Settings):
    name: str
    corners_px: tuple[Point, ...] = Field(min_length=3)


class Stimulus(Settings):
    name: str
    file: str | None = Field(None, pattern=r"^[0-9a-f]{24}\.(png|jpg)$")
    """In the study's `stimuli`."""
    image: str | None = None
    """The researcher's own file, from where its list is. A file of areas may name it by that too."""
    lines: tuple[str, ...] = ()
    size_px: tuple[int, int]
    seconds: float | None = None
    condition: str = ""
    areas: tuple[Area, ...] = ()

    @property
    def key(self) -> str:
        """Tells it from another protocol's stimulus of the same name."""
        return repr((self.name, self.file, self.lines, self.size_px))

    def texts(self, box: Box, colour: str) -> list[Text]:
        """Its lines, centred, where it is shown in `box`."""
        scale = box.width / self.size_px[0]
        right_to_left = runs_right_to_left("".join(self.lines))
        style = Text(box.centre[0], 0, "", LETTER_PX * scale, colour, right_to_left=right_to_left)
        return [
            replace(style, y=box.y + (row + 0.5) * LINE_PX * scale, text=line) for row, line in enumerate(self.lines)
        ]


def lines_of(text: str) -> tuple[str, ...]:
    """Capitals take more room."""
    letters = round(LETTERS_A_LINE / (1 + 0.3 * sum(map(str.isupper, text)) / max(len(text), 1)))
    return tuple(line for part in text.splitlines() for line in wrap(part, letters) or [""])
