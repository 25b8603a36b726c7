"""One self-contained HTML page, from sections of text, tables and pictures. All text is escaped."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from gazekit.reports.templates import template
from gazekit.storage import write_whole
from gazekit.version import __version__


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers or None. The first `text_columns` are aligned left, and the others right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    text_columns: int = 1
    decimals: int = 2


@dataclass(frozen=True)
class Picture:
    """An encoded image. `reports.figures.picture` makes one from a plot."""

    content: bytes
    caption: str = ""
    media_type: str = "image/png"
    files: Sequence[str] = ()
    """The same picture in other formats, beside the page."""

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Gallery:
    """Small pictures side by side."""

    pictures: Sequence[Picture]
    caption: str = ""


@dataclass(frozen=True)
class Plots:
    """Plots of `figures.COLUMN_IN`, as many abreast as there is room for."""

    pictures: Sequence[Picture]
    caption: str = ""


@dataclass(frozen=True)
class Headlines:
    """A few large figures, each under its label."""

    values: dict[str, object]


@dataclass(frozen=True)
class Notice:
    """A paragraph that must not be overlooked."""

    text: str


Block = str | Table | Picture | Gallery | Plots | Headlines | Notice
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, sections: Sequence[Section], subtitle: str = "") -> None:
    """The page needs no other file, runs no script and loads nothing from a network."""
    page = template("gazekit.reports", "page.html", cell=_cell, kind=_kind)
    write_whole(path, page.render(title=title, subtitle=subtitle, sections=sections, version=__version__).encode())


def _kind(block: Block) -> str:
    return type(block).__name__


def _cell(value: object, decimals: int = 2) -> str:
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return "–" if math.isnan(value) else f"{value:,.{decimals}f}"
    return "–" if value is None else str(value)
