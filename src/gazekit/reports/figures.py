"""Plots in the pages' style. They need no display, and leave matplotlib's settings as they were."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from gazekit.reports.page import Picture

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555")
"""Okabe and Ito's palette, which stays distinct with colour blindness."""

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa3ad",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a name with $ in it stays text
}


@contextmanager
def figure(width_in: float = 9, height_in: float = 3.5, layout: Any = "constrained") -> Iterator[Figure]:
    """A blank figure. Draw on it and call `picture` inside the block, where the style holds."""
    with matplotlib.rc_context(_STYLE):
        yield Figure((width_in, height_in), dpi=110, layout=layout)


def picture(plot: Figure, caption: str = "", comment: str | None = None) -> Picture:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot.savefig(content, format="png", metadata={"Comment": comment}, pil_kwargs={"compress_level": 2})
    return Picture(content.getvalue(), caption)
