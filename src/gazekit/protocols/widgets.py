"""Small groups of shapes that several scenes use."""

from dataclasses import replace

from gazekit.lettering import runs_right_to_left, wrap
from gazekit.protocols.scene import INK, Box, Shape, Text

LINE_SPACING = 1.45
_MEAN_LETTER_WIDTH = {False: 0.56, True: 0.64}
"""In ems, for plain and bold text, a little above that of the widest font that a front end uses."""


def paragraph(
    text: str, centre_x: float, top: float, width: float, size: float, colour: str = INK, bold: bool = False
) -> list[Text]:
    """Centred lines that fit into `width`."""
    lines = wrap(text, max(8, int(width / (size * _MEAN_LETTER_WIDTH[bold]))))
    style = Text(centre_x, 0, "", size, colour, bold=bold, right_to_left=runs_right_to_left(text))
    return [replace(style, y=top + (row + 0.5) * LINE_SPACING * size, text=line) for row, line in enumerate(lines)]


def button(box: Box, label: str, size: float, fill: str, colour: str, bold: bool = True) -> list[Shape]:
    return [replace(box, colour=fill), Text(*box.centre, label, size, colour, bold=bold)]
