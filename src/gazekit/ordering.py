"""The order in which people expect names."""

import re


def natural_key(name: str) -> list[str | int]:
    """Sorts day2 before day10."""
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"(\d+)", name))]
