"""Numbers and lists as messages say them."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """Such as "1 sample" and "1,200 samples"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def joined(values: Iterable[object], word: str) -> str:
    """Such as "a, b and c"."""
    *others, last = [*map(str, values)] or [""]
    return f"{', '.join(others)} {word} {last}" if others else last
