"""Numbers, lists and names as messages say them."""

import re
from collections.abc import Iterable, Sequence

# Control codes but tab and line feed, marks that reorder a line, and the bytes of a file name that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(number: float, noun: str) -> str:
    """Such as "1 sample" and "1,200 samples"."""
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"


def joined(values: Iterable[object], word: str) -> str:
    """Such as "a, b and c"."""
    *others, last = [*map(str, values)] or [""]
    return f"{', '.join(others)} {word} {last}" if others else last


def some(names: Sequence[object], most: int = 5) -> str:
    """Such as "a, b, c, d, e and 7 more"."""
    return joined(names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"], "and")


def printable(text: str) -> str:
    """With the codes that a terminal would obey spelled out, as Python escapes them."""
    return _UNPRINTABLE.sub(lambda code: ascii(code[0])[1:-1], text)


def listed(text: str | None) -> list[str]:
    """The names in `a, b`."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]
