"""Jinja templates that lie beside the code that fills them."""

from collections.abc import Callable
from functools import cache

import jinja2


@cache
def template(package: str, name: str, **filters: Callable[..., str]) -> jinja2.Template:
    """Text is escaped in HTML and SVG."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        autoescape=jinja2.select_autoescape(["html", "svg"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= filters
    return environment.get_template(name)
