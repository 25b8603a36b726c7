"""Text in any script: its lines, its direction, and whether the windows and plots can draw it.

Those have only the font DejaVu, and set letters from left to right.
"""

import importlib.util
import textwrap
import unicodedata
from functools import cache
from itertools import takewhile
from pathlib import Path

_RIGHT_TO_LEFT = ("R", "AL")


def font_file(is_monospaced: bool = False, is_bold: bool = False, is_italic: bool = False) -> Path:
    """DejaVu comes with Matplotlib, and so is the same on every system."""
    matplotlib = importlib.util.find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    family, style = "DejaVuSansMono" if is_monospaced else "DejaVuSans", "Bold" * is_bold + "Oblique" * is_italic
    return Path(matplotlib.origin).parent / "mpl-data/fonts/ttf" / f"{family}{'-' * bool(style)}{style}.ttf"


def undrawable_letter(text: str) -> str | None:
    """The first that would be an empty box, or would stand in the wrong order. A browser draws these well."""
    for letter in text:
        if letter.isascii() or letter.isspace():
            continue
        if unicodedata.bidirectional(letter) in _RIGHT_TO_LEFT or ord(letter) not in _letters_of_font():
            return letter
    return None


def runs_right_to_left(text: str) -> bool:
    """Its first letter decides, as in Unicode's rule for a paragraph."""
    directions = (each for each in map(unicodedata.bidirectional, text) if each in ("L", *_RIGHT_TO_LEFT))
    return next(directions, "L") != "L"


def wrap(text: str, letters: int) -> list[str]:
    """Lines that take no more room than so many Latin letters. An accent or a vowel sign stays with its letter."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    lines = textwrap.wrap(text, max(1, round(letters * len(text) / max(len(text) + wide, 1))))
    for number in range(1, len(lines)):
        marks = "".join(takewhile(lambda letter: unicodedata.category(letter).startswith("M"), lines[number]))
        lines[number - 1], lines[number] = lines[number - 1] + marks, lines[number].removeprefix(marks)
    return list(filter(None, lines))


@cache
def _letters_of_font() -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    return frozenset(FT2Font(str(font_file())).get_charmap())
