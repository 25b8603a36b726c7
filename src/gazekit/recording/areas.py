"""`areas.csv`: the areas of interest of stimuli, as rectangles or polygons."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from gazekit.errors import GazekitError, unknown
from gazekit.protocols.stimulus import Area, Stimulus
from gazekit.recording.names import name_key
from gazekit.recording.stimulus_lists import Listed, listed_beside
from gazekit.table_file import MAY_BE_THOUSANDS, doubtful_thousands, read_table
from gazekit.video.showing import PICTURE_SUFFIXES

AREAS_FILE = "areas.csv"
RECTANGLE = ("x", "y", "width", "height")
MAX_AREAS, MAX_CORNERS = 100, 1000
"""Of one stimulus, and of one area."""
MAX_FOLDERS = 20
PERCENT_RANGE, PERCENT_FROM_PX = (10, 101), 300
"""Areas count as percent if their furthest corner is in this range, on a stimulus that is at least so large."""
_POINTS_ADVICE = "points such as 10 20 300.5 20 150 200"


def read_areas(
    path: Path, stimuli: Sequence[Stimulus], others: Collection[Stimulus] = (), images: Mapping[str, Path] | None = None
) -> dict[str, tuple[Area, ...]]:
    """By the name of their stimulus. Rows for `others`, and for the stimuli beside the file, are passed over.

    `images` has the stimuli's files by name, where those are still known.
    """
    table = read_table(path, ("stimulus", "area"), (*RECTANGLE, "points"))
    table.refuse_thousands(*RECTANGLE)
    boxes = np.column_stack([table.numbers(column, table.cells["points"] != "") for column in RECTANGLE])
    naming, sizes_px = _Naming(path, stimuli, others, images or {}), {each.name: each.size_px for each in stimuli}
    areas: dict[str, dict[str, Area]] = defaultdict(dict)
    for row, box in enumerate(boxes.tolist()):
        given, name, points = (str(table.cells[column][row]) for column in ("stimulus", "area", "points"))
        try:
            for stimulus in naming.meant_by(given):
                if not name or name in areas[stimulus] or len(areas[stimulus]) == MAX_AREAS:
                    raise GazekitError(f"each of up to {MAX_AREAS} areas of {stimulus} needs a name of its own.")
                corners_px = _corners(box, _numbers(points, table.delimiter), sizes_px[stimulus])
                areas[stimulus][name] = Area(name=name, corners_px=corners_px)
        except GazekitError as error:
            raise table.fault(row, str(error)) from error
    for stimulus, own in areas.items():
        _refuse_percent(path, stimulus, own.values(), sizes_px[stimulus])
    return {stimulus: tuple(own.values()) for stimulus, own in areas.items()}


class _Naming:
    """A row names a stimulus by its name or by its image's file, in any letter case, and perhaps without the ending."""

    def __init__(
        self, file: Path, stimuli: Sequence[Stimulus], others: Collection[Stimulus], images: Mapping[str, Path]
    ) -> None:
        self._file, self._others, self._names = file, others, {each.name for each in stimuli}
        self._of_path: dict[Path, set[str]] = defaultdict(set)
        for name, path in images.items():
            self._of_path[path.resolve()].add(name)
        self._of_spelling: dict[str, dict[str, Stimulus]] = defaultdict(dict)
        for each in stimuli:
            image = self._images_beside.get(each.name) if each.file and not each.image else each.image
            for spelling in _spellings(each.name, image):
                self._of_spelling[spelling][each.name] = each

    def meant_by(self, given: str) -> set[str]:
        """Several where one picture is shown under several names, and none for another list's stimulus."""
        if given in self._names:
            return {given}
        path = self._file.parent / given.replace("\\", "/")
        if self._of_path and path.suffix.lower() in PICTURE_SUFFIXES and path.is_file():
            return self._of_path.get(path.resolve(), set())
        for spelling in _with_fewer_folders(given):
            if found := self._of_spelling.get(spelling):
                if len({(each.image or each.name, each.file, each.size_px) for each in found.values()}) > 1:
                    raise unknown("stimulus", given, found)
                return set(found)
            if spelling in self._other_spellings:
                return set()
        raise unknown("stimulus", given, self._names)

    @cached_property
    def _beside(self) -> list[Listed]:
        return list(listed_beside(self._file))

    @cached_property
    def _images_beside(self) -> dict[str, str | None]:
        """For stimuli of format 2, which did not keep their files' names."""
        return {each.name: each.image_as_listed for each in self._beside}

    @cached_property
    def _other_spellings(self) -> set[str]:
        names = [(each.name, each.image) for each in self._others]
        names += [(each.name, each.image_as_listed) for each in self._beside]
        return {spelling for pair in names for spelling in _spellings(*pair)}


def _spellings(name: str, image: str | None) -> set[str]:
    keys = [name_key(name), *(_with_fewer_folders(image) if image else ())]
    return {*keys, *(re.sub(r"\.\w{1,5}$", "", key) for key in keys)} - {""}


def _with_fewer_folders(path: str) -> list[str]:
    """Such as a/b/c.png, b/c.png and c.png."""
    parts = re.split(r"[/\\]", name_key(path))[-MAX_FOLDERS:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _numbers(points: str, delimiter: str) -> list[float]:
    """A comma may stand between x and y, as in SVG, or be a decimal comma."""
    words = [word.strip(",") for word in re.findall(r"[^\s;()\[\]]+", points) if word.strip(",")]
    if _has_decimal_commas(points, words, delimiter):
        words = [word.replace(",", ".") for word in words]
    words = [part for word in words for part in word.split(",")]
    if not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", word) for word in words):
        raise GazekitError(f"its corners are not all numbers. Give {_POINTS_ADVICE}.")
    if doubtful := doubtful_thousands([words], "."):
        raise GazekitError(f"{doubtful} {MAY_BE_THOUSANDS}")
    return list(map(float, words))


def _has_decimal_commas(points: str, words: list[str], delimiter: str) -> bool:
    fractions = [word.partition(",")[2] for word in words if "," in word]
    if not fractions or any("," in fraction for fraction in fractions):
        return False
    if len(fractions) < len(words):  # a word without a comma is a whole number, so the others are numbers too
        return True
    if "." in points or len(words) % 2 or len(words) < 6 or len(re.findall(r"[)\]]", points)) >= len(words):
        return False
    if all(len(fraction) == 1 for fraction in fractions):
        return True
    if delimiter == "," and any(len(fraction) > 2 for fraction in fractions):
        return False
    raise GazekitError(f"{words[0]} may be one number or a corner's x and y. Give {_POINTS_ADVICE}, without commas.")


def _corners(box: list[float], numbers: list[float], size_px: tuple[int, int]) -> tuple[tuple[float, float], ...]:
    x, y, width, height = box
    corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
    if numbers or np.isnan(box).any():
        if len(numbers) % 2 or not 6 <= len(numbers) <= 2 * MAX_CORNERS or not np.isnan(box).all():
            raise GazekitError(f"an area has either x, y, width and height, or {_POINTS_ADVICE}.")
        corners = np.reshape(numbers, (-1, 2))
    if min(width, height) <= 0 or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise GazekitError("the area has no width or no height.")
    if corners.min() < 0 or (corners > size_px).any():
        raise GazekitError(f"the area reaches outside its stimulus, which has {size_px[0]}×{size_px[1]} px.")
    if corners.max() <= 1.01 < min(size_px):
        raise GazekitError("the area seems to be in fractions. Give it in the stimulus's pixels.")
    return tuple((x, y) for x, y in corners.tolist())


def _refuse_percent(path: Path, stimulus: str, areas: Iterable[Area], size_px: tuple[int, int]) -> None:
    furthest = max(max(corner) for area in areas for corner in area.corners_px)
    if PERCENT_RANGE[0] < furthest <= PERCENT_RANGE[1] and max(size_px) >= PERCENT_FROM_PX:
        raise GazekitError(
            f"{path}: the areas of {stimulus} seem to be in percent, since none reaches past 100. Give them in its own "
            f"pixels, of which it has {size_px[0]}×{size_px[1]}. If they are in pixels, add an area for all of it."
        )
