"""Draws dots in a window of the user's: pygame's or PsychoPy's. Neither is imported unless it is theirs."""

import random
import time
from collections.abc import Callable
from typing import Any, Protocol

from gazekit.errors import GazekitError
from gazekit.protocols.scene import SECOND_NS, Circle, Point, Stage
from gazekit.protocols.targets import holds, spread
from gazekit.tracking.learning import Dot
from gazekit.video.camera import now_ns

HOLD_NS = SECOND_NS // 2
_GRID = [(x, y) for x in (0.1, 0.9) for y in (0.1, 0.9)] + [(0.5, 0.5), (0.5, 0.1), (0.1, 0.5), (0.9, 0.5), (0.5, 0.9)]


class _Canvas(Protocol):
    size_px: tuple[int, int]

    def place_px(self, screen_px: tuple[int, int]) -> tuple[Point, Point]:
        """Its corner and size on the screen."""

    def show(self, discs: list[tuple[Circle, float]]) -> bool:
        """Each with its radius now. False once the person has pressed Esc."""


def show_dots(
    window: Any, count: int, kind: str, screen_px: tuple[int, int], keep_up: Callable[[], object]
) -> list[Dot]:
    """Returns none where the person has left. `keep_up` is called after each drawing."""
    canvas: _Canvas = _PsychoPy(window) if hasattr(window, "winType") else _Pygame(window)
    stage, rng, dots = Stage(kind, *canvas.size_px), random.Random(), []
    (left, top), (width, height) = canvas.place_px(screen_px)
    points = [(x * stage.width, y * stage.height) for x, y in _GRID[:count]] + spread(stage, count, rng)
    points = rng.sample(points[:count], count)
    for scene in holds(stage, points, list(range(count)), HOLD_NS):
        assert scene.target and scene.duration_ns
        discs, onset_ns = [shape for shape in scene.shapes if isinstance(shape, Circle)], now_ns()
        while (elapsed_ns := now_ns() - onset_ns) < scene.duration_ns:
            if not canvas.show([(disc, disc.radius_at(elapsed_ns)) for disc in discs]):
                return []
            keep_up()
        x, y = scene.target.point_px
        point_px = left + x * width / stage.width, top + y * height / stage.height
        dots.append((point_px, onset_ns + scene.target.ready_ns, onset_ns + scene.duration_ns))
    canvas.show([])
    return dots


class _Pygame:
    """The dots are drawn on the colour of the window's corner, so that the light on the face stays the same."""

    def __init__(self, window: Any) -> None:
        import pygame

        self._pygame = pygame
        self._window: Any = window
        if not isinstance(window, pygame.Window) and window is not pygame.display.get_surface():
            raise GazekitError("Pass a PsychoPy window, pygame's display or one of its windows, or a list of dots.")
        self._surface = self._window.get_surface() if isinstance(window, pygame.Window) else self._window
        self.size_px, self._background = self._surface.get_size(), self._surface.get_at((0, 0))

    def place_px(self, screen_px: tuple[int, int]) -> tuple[Point, Point]:
        display = self._pygame.display
        if self._surface is not self._window:
            return self._window.position, self._window.size
        if display.is_fullscreen():
            return _centred(self.size_px, screen_px, min(a / b for a, b in zip(screen_px, self.size_px, strict=True)))
        return display.get_window_position(), display.get_window_size()

    def show(self, discs: list[tuple[Circle, float]]) -> bool:
        pygame = self._pygame
        self._surface.fill(self._background)
        for disc, radius in discs:
            pygame.draw.circle(self._surface, disc.colour, (disc.x, disc.y), radius)
        (pygame.display if self._surface is self._window else self._window).flip()
        time.sleep(0.008)
        return not any(event.key == pygame.K_ESCAPE for event in pygame.event.get(pygame.KEYDOWN))


class _PsychoPy:
    def __init__(self, window: Any) -> None:
        from psychopy import event, visual

        self._window, self._keys = window, event.getKeys
        self._disc = visual.Circle(window, radius=1, units="pix", lineColor=None, autoLog=False)
        self.size_px = int(window.clientSize[0]), int(window.clientSize[1])

    def place_px(self, screen_px: tuple[int, int]) -> tuple[Point, Point]:
        if self._window.fullscr:
            return (0, 0), screen_px
        return self._window.winHandle.get_location(), self.size_px

    def show(self, discs: list[tuple[Circle, float]]) -> bool:
        for disc, radius in discs:
            self._disc.pos = disc.x - self.size_px[0] / 2, self.size_px[1] / 2 - disc.y
            self._disc.size, self._disc.fillColor = 2 * radius, disc.colour
            self._disc.draw()
        self._window.flip()
        return not self._keys(["escape"])


def _centred(size_px: tuple[int, int], screen_px: tuple[int, int], scale: float) -> tuple[Point, Point]:
    width, height = size_px[0] * scale, size_px[1] * scale
    return ((screen_px[0] - width) / 2, (screen_px[1] - height) / 2), (width, height)
