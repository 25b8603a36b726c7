"""Plots in the pages' style. They need no display, and leave matplotlib's settings as they were."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.text import Text

from gazekit.lettering import undrawable_letter, wrap
from gazekit.reports.page import Picture

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555")
"""Okabe and Ito's palette, which stays distinct with colour blindness."""
COLUMN_IN = 3.5
"""The width of a paper's column, and of a phone."""
LABEL_LETTERS = 16

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa3ad",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "image.composite_image": False,  # in an SVG, pictures that are merged lose their colour
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.hashsalt": "gazekit",
    "text.parse_math": False,  # a name with $ in it stays text
}


@contextmanager
def figure(
    width_in: float = COLUMN_IN, height_in: float = 2.8, layout: Any = "constrained", dpi: int = 220
) -> Iterator[Figure]:
    """A blank figure. Draw on it and call `picture` inside the block, where the style holds."""
    with matplotlib.rc_context(_STYLE):
        yield Figure((width_in, height_in), dpi=dpi, layout=layout)


def picture(plot: Figure, caption: str = "", has_photograph: bool = False) -> Picture:
    """For a page. Where Matplotlib can't draw its text, it is an SVG whose text the browser draws."""
    if _has_undrawable_text(plot):
        return Picture(encoded(plot, "svg", metadata={"Date": None}), caption, "image/svg+xml")
    if has_photograph:
        return Picture(encoded(plot, "jpeg", pil_kwargs={"quality": 88}), caption, "image/jpeg")
    return Picture(encoded(plot, "png", pil_kwargs={"compress_level": 2}), caption)


def encoded(plot: Figure, format: str, **options: Any) -> bytes:
    content = io.BytesIO()
    text_in_svg = "none" if format == "svg" and _has_undrawable_text(plot) else "path"
    with matplotlib.rc_context(_STYLE | {"svg.fonttype": text_in_svg}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot.savefig(content, format=format, **options)
    return content.getvalue()


def wrapped(label: object, letters: int = LABEL_LETTERS) -> str:
    """A name of any length, on lines that leave room for the plot."""
    return "\n".join(wrap(str(label), letters))


def _has_undrawable_text(plot: Figure) -> bool:
    return any(undrawable_letter(text.get_text()) for text in plot.findobj(Text))
