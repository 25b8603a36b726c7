"""A media centre: copy a title on the on-screen keyboard, skim the film, bookmark it.

A remote's press is labelled with the focused item. The layout is on a grid of 32 by 18 units, centred on the stage.
"""

import itertools
import random
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from gazekit.protocols.scene import (
    BLUE,
    INK,
    PALE_BLUE,
    WHITE,
    Box,
    Circle,
    Echo,
    Key,
    Press,
    Scene,
    Shape,
    Stage,
    Text,
)
from gazekit.protocols.widgets import button

TITLES = (
    "BLUE HOUR", "CITY OF OWLS", "DEEP WINTER", "FOX AND MOON", "GOLDEN BAY", "HIGH TIDE", "JAZZ NIGHT", "LAST TRAIN",
    "MAGIC KITE", "NORTH WIND", "PAPER SKY", "QUIET RIVER", "RED VALLEY", "SILVER LAKE", "TWO TOWNS", "WILD GARDEN",
)  # fmt: skip
_NIGHT, _PANEL, _GOLD = "#11151f", "#262e3f", "#ffc94d"
_SKIES = ("#f6b38e", "#8fc7f2", "#6fb1f0", "#e58f7a", "#6d5aa8", "#27305c")
_CHAPTERS, _SKIMS, _MAX_TYPED = 12, 3, 16
_DIRECTIONS: dict[Key, tuple[int, int]] = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


@dataclass(frozen=True)
class Item:
    box: Box
    label: str
    choose: Callable[[], None]
    wanted: bool = False


class MediaCentre:
    INTRODUCTION = (
        "Find a film",
        "Copy the title, skim to the marked scenes, then bookmark the film. Use arrows and OK, or a mouse.",
    )

    def __init__(self, stage: Stage, rng: random.Random) -> None:
        self._rng = rng
        self._unit = min(stage.width / 32, stage.height / 18)
        self._corner = (stage.width - 32 * self._unit) / 2, (stage.height - 18 * self._unit) / 2
        self._titles = itertools.cycle(rng.sample(TITLES, len(TITLES)))
        self._title = next(self._titles)
        self._typed = ""
        self._playing = False
        self._skims: list[int] = []
        self._focus = self._chapter = self._bookmarks = 0

    def react(self, press: Press | None) -> None:
        if press is None:
            return
        items = self._items()
        if press.key in _DIRECTIONS:
            self._focus = self._neighbour(items, *_DIRECTIONS[press.key])
        elif press.key == "backspace":
            self._erase()
        elif press.key == "enter" or press.text == " ":
            items[self._focus].choose()
        for number, item in enumerate(items):
            if press.kind != "text" and item.box.contains(press.point_px):
                self._focus = number
                item.choose()

    def scene(self) -> Scene:
        items = self._items()
        shapes = [
            self._text(30, 2.2, f"★ {self._bookmarks}", 0.7, _GOLD, right=True),
            *(self._player() if self._playing else self._search()),
            *(shape for number, item in enumerate(items) for shape in self._button(item, number == self._focus)),
        ]
        here = items[self._focus]
        unfocused = here.box.grown(0.14 * self._unit, _NIGHT), *self._button(here, False)
        echoes = tuple(
            Echo((*unfocused, *self._button(there, True)), key, focus_px=there.box.centre)
            for key, direction in _DIRECTIONS.items()
            if (there := items[self._neighbour(items, *direction)]) is not here
        )
        return Scene(tuple(shapes), _NIGHT, source="implicit", focus_px=here.box.centre, echoes=echoes)

    def _button(self, item: Item, has_focus: bool) -> list[Shape]:
        colours = (_GOLD, INK) if item.wanted else (BLUE if has_focus else _PANEL, WHITE)
        ring: list[Shape] = [item.box.grown(0.12 * self._unit, WHITE)] if has_focus else []
        return ring + button(item.box, item.label, (0.55 if len(item.label) > 1 else 0.75) * self._unit, *colours)

    def _items(self) -> list[Item]:
        if self._playing:
            bar = [
                Item(self._box(2 + 2.35 * n, 13.6, 2.15, 1.1), _time(n), partial(self._skim, n), [n] == self._skims[:1])
                for n in range(_CHAPTERS)
            ]
            return [*bar, Item(self._box(12.5, 15.4, 7, 1.5), "★ Bookmark", self._bookmark, not self._skims)]
        keys: list[tuple[str, Callable[[], None]]]
        keys = [(letter, partial(self._type, letter)) for letter in string.ascii_uppercase]
        keys += [("Space", partial(self._type, " ")), ("Erase", self._erase)]
        items = [
            Item(self._box(2 + 2.7 * (n % 7), 6.6 + 2.6 * (n // 7), 2.4, 2.3), label, choose)
            for n, (label, choose) in enumerate(keys)
        ]
        return [*items, Item(self._box(22, 15.2, 8, 1.5), "► Play", self._play, self._typed == self._title)]

    def _neighbour(self, items: list[Item], dx: int, dy: int) -> int:
        """The nearest item in that direction, where being off to the side counts double."""
        x, y = items[self._focus].box.centre
        offsets = [(item.box.centre[0] - x, item.box.centre[1] - y) for item in items]
        costs = {
            number: ahead + 2 * abs(u * dy - v * dx)
            for number, (u, v) in enumerate(offsets)
            if (ahead := u * dx + v * dy) > self._unit
        }
        return min(costs, key=costs.__getitem__, default=self._focus)

    def _type(self, letter: str) -> None:
        self._typed = (self._typed + letter)[:_MAX_TYPED]

    def _erase(self) -> None:
        self._typed = self._typed[:-1]

    def _play(self) -> None:
        if self._typed == self._title:
            self._playing, self._focus, self._chapter = True, 0, 0
            self._skims = self._rng.sample(range(1, _CHAPTERS), _SKIMS)

    def _skim(self, chapter: int) -> None:
        self._chapter = chapter
        if self._skims[:1] == [chapter]:
            self._skims.pop(0)

    def _bookmark(self) -> None:
        if not self._skims:
            self._playing, self._focus, self._typed = False, 0, ""
            self._title, self._bookmarks = next(self._titles), self._bookmarks + 1

    def _search(self) -> Iterator[Shape]:
        on_course = self._title.startswith(self._typed)
        yield self._text(2, 2.2, f"Search for “{self._title}”", 0.95, WHITE)
        yield self._box(2, 3.8, 18.6, 1.9, WHITE)
        yield self._text(2.6, 4.75, self._typed + "_", 0.95, INK if on_course else "#c22f35")
        yield from self._picture(22, 3.8, 8, 9.4)
        yield self._text(22, 14.2, self._title.title(), 0.7, PALE_BLUE)

    def _player(self) -> Iterator[Shape]:
        task = f"Skim to {_time(self._skims[0])}" if self._skims else "Bookmark it"
        yield self._text(2, 2.2, f"{self._title.title()}  ·  {task}", 0.95, WHITE)
        yield from self._picture(2, 3.4, 28, 9.3)
        yield self._box(2, 13, 28, 0.2, _PANEL, rounded=False)
        yield self._box(2, 13, 2.35 * self._chapter + 1.1, 0.2, PALE_BLUE, rounded=False)

    def _picture(self, x: float, y: float, width: float, height: float) -> Iterator[Shape]:
        """A skyline of the film's own, over which a day passes as one skims."""
        rng, day = random.Random(self._title), (self._chapter + 0.5) / _CHAPTERS if self._playing else 0.3
        yield self._box(x, y, width, height, _SKIES[int(day * len(_SKIES))], rounded=False)
        sun = self._box(x + 1 + (width - 2) * day, y + 1.6 + 12 * (day - 0.5) ** 2, 0, 0)
        yield Circle(*sun.centre, self._unit, "#fff3cf")
        for colour, tallest in (("#4a5680", 0.6), ("#2a3252", 0.35)):
            for n in range(round(width)):
                rise = height * tallest * rng.uniform(0.4, 1)
                yield self._box(x + n, y + height - rise, min(1.03, width - n), rise, colour, rounded=False)

    def _box(self, x: float, y: float, width: float, height: float, colour: str = _PANEL, rounded: bool = True) -> Box:
        unit, (left, top) = self._unit, self._corner
        return Box(left + x * unit, top + y * unit, width * unit, height * unit, colour, 0.3 * unit * rounded)

    def _text(self, x: float, y: float, text: str, size: float, colour: str, right: bool = False) -> Shape:
        point = self._box(x, y, 0, 0).centre
        return Text(*point, text, size * self._unit, colour, "right" if right else "left", bold=True)


def _time(chapter: int) -> str:
    return f"{chapter // 6}:{chapter % 6}0"
