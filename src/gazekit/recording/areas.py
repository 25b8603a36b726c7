"""`areas.csv`: the areas of interest of stimuli, as rectangles or polygons."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from gazekit.errors import GazekitError, unknown
from gazekit.protocols.stimulus import Area
from gazekit.table_file import read_table

AREAS_FILE = "areas.csv"
RECTANGLE = ("x", "y", "width", "height")
MAX_AREAS, MAX_CORNERS = 100, 1000
"""Of one stimulus, and of one area."""


def read_areas(
    path: Path, sizes_px: Mapping[str, tuple[int, int]], others: Collection[str] = ()
) -> dict[str, tuple[Area, ...]]:
    """By the name of their stimulus, which must be in `sizes_px` or `others`. A file's name may lack its ending."""
    table = read_table(path, ("stimulus", "area"), (*RECTANGLE, "points"))
    table.refuse_thousands(*RECTANGLE)
    boxes = np.column_stack([table.numbers(column, table.cells["points"] != "") for column in RECTANGLE])
    spellings: dict[str, set[str]] = {}
    for known in (*sizes_px, *others):
        for key in {known.casefold(), known.casefold().rpartition(".")[0]}:
            spellings.setdefault(key, set()).add(known)
    areas: dict[str, dict[str, Area]] = {}
    for row, box in enumerate(boxes.tolist()):
        given, name, points = (str(table.cells[column][row]) for column in ("stimulus", "area", "points"))
        meant = {given} if given in sizes_px else spellings.get(re.split(r"[/\\]", given)[-1].casefold() or "/", set())
        try:
            if len(meant) != 1:
                raise unknown("stimulus", given, meant or sizes_px)
            if (stimulus := min(meant)) in sizes_px:
                own = areas.setdefault(stimulus, {})
                if not name or name in own or len(own) == MAX_AREAS:
                    raise GazekitError(f"each of up to {MAX_AREAS} areas of {stimulus} needs a name of its own.")
                own[name] = Area(name=name, corners_px=_corners(box, points, sizes_px[stimulus]))
        except GazekitError as error:
            raise table.fault(row, str(error)) from error
    return {stimulus: tuple(own.values()) for stimulus, own in areas.items()}


def _corners(box: list[float], points: str, size_px: tuple[int, int]) -> tuple[tuple[float, float], ...]:
    x, y, width, height = box
    corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
    if points:
        words = re.findall(r"[^\s,;()\[\]]+", points)
        is_numbers = all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", word) for word in words)
        if not is_numbers or len(words) % 2 or not 6 <= len(words) <= 2 * MAX_CORNERS or not np.isnan(box).all():
            raise GazekitError("an area has either x, y, width and height, or points such as 10 20 300 20 150 200.")
        corners = np.array(words, float).reshape(-1, 2)
    if min(width, height) <= 0 or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise GazekitError("the area has no width or no height.")
    if corners.min() < 0 or (corners > size_px).any():
        raise GazekitError(f"the area reaches outside its stimulus, which has {size_px[0]}×{size_px[1]} px.")
    if corners.max() <= 1 < min(size_px):
        raise GazekitError("the area seems to be in fractions. Give it in the stimulus's pixels.")
    return tuple((x, y) for x, y in corners.tolist())
