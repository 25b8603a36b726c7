"""The pygame front end: a desktop, or a TV by mouse, arrow keys or gamepad."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

from gazekit.display.screens import Monitor
from gazekit.display.window import Window, font_of, left_edge, mirrored_preview, scaled_picture
from gazekit.errors import GazekitError
from gazekit.protocols.scene import SHORTCUTS, Box, Circle, Key, Picture, Point, Press, Shape, Stage, Text
from gazekit.video.camera import now_ns

if not getattr(pygame, "IS_CE", False):  # both install into one folder, and the later one wins
    raise GazekitError(
        "The package pygame has replaced pygame-ce, which gazekit's windows need and which runs pygame's programs too. "
        "Run: pip uninstall -y pygame pygame-ce\nThen run: pip install pygame-ce"
    )

_KEYS: dict[int, Key] = {
    pygame.K_LEFT: "left",
    pygame.K_RIGHT: "right",
    pygame.K_UP: "up",
    pygame.K_DOWN: "down",
    pygame.K_RETURN: "enter",
    pygame.K_KP_ENTER: "enter",
    pygame.K_BACKSPACE: "backspace",
    pygame.K_DELETE: "delete",
    pygame.K_HOME: "home",
    pygame.K_END: "end",
    pygame.K_ESCAPE: "escape",
    pygame.K_AC_BACK: "back",
}
_HAT: dict[tuple[int, int], Key] = {(-1, 0): "left", (1, 0): "right", (0, 1): "up", (0, -1): "down"}
_PAD_BUTTONS: dict[int, Key] = {
    0: "enter", 1: "backspace", 6: "escape", 7: "escape",
    11: "up", 12: "down", 13: "left", 14: "right",  # PlayStation and Switch pads have these in place of a hat
}  # fmt: skip
_STICK_THRESHOLD = 0.6
_MENU_BAR_PX = 44 if sys.platform == "darwin" else 0
"""macOS draws its menu bar over a floating window."""


class PygameWindow(Window):
    """Full screen on `monitor`, or, if `floating`, a strip of the stage's size above all other windows."""

    def __init__(self, stage: Stage, monitor: Monitor, floating: bool = False) -> None:
        super().__init__(stage)
        (x, y), size = monitor.corner_px, (stage.width, stage.height) if floating else monitor.size_px
        try:
            pygame.display.init()
            # X11 shares the picture's memory, which is cheaper than a texture. macOS and Wayland have only textures.
            if pygame.display.get_driver() == "x11":
                os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
            self._window = pygame.Window(
                "gazekit",
                size,
                (x + (monitor.size_px[0] - size[0]) // 2, y + _MENU_BAR_PX * floating),
                fullscreen_desktop=not floating,
                borderless=True,
                always_on_top=floating,
                allow_high_dpi=True,
            )
        except pygame.error as error:
            raise GazekitError(f"No window can be opened ({error}). To use a browser, run: gazekit serve") from error
        pygame.font.init()
        pygame.joystick.init()
        pygame.key.set_repeat(400, 35)
        pygame.key.start_text_input()
        self._place = monitor.corner_px, size
        self._held: set[int] = set()
        self._pads: dict[int, pygame.joystick.JoystickType] = {}
        self._stick = [0, 0]
        self._down_px: Point | None = None
        self._exposed = self._behind = False

    @property
    def in_place(self) -> bool:
        return (self._window.position, self._window.size) == self._place and not self._behind

    def presses(self) -> list[Press]:
        events, time_ns = pygame.event.get(), now_ns()
        presses = [press for event in events for press in self._translate(event, time_ns)]
        if self._exposed:
            self._draw(time_ns - self._onset_ns, None)
        return presses

    def close(self) -> None:
        _rendered.cache_clear()
        _font.cache_clear()
        self._window.destroy()
        pygame.quit()

    def _translate(self, event: pygame.Event, time_ns: int) -> Iterator[Press]:
        match event.type:
            case pygame.QUIT | pygame.WINDOWCLOSE:
                self.closed = True
            case pygame.WINDOWEXPOSED | pygame.WINDOWSIZECHANGED:
                self._exposed = True
            case pygame.WINDOWFOCUSLOST | pygame.WINDOWFOCUSGAINED:
                self._behind = event.type == pygame.WINDOWFOCUSLOST
            case pygame.MOUSEBUTTONDOWN if event.button <= pygame.BUTTON_RIGHT:  # the rest are the wheel
                self._down_px = self._to_stage_px(event.pos, self._window.size)
                shift = bool(pygame.key.get_mods() & pygame.KMOD_SHIFT)
                yield Press("touch" if getattr(event, "touch", False) else "click", time_ns, self._down_px, shift=shift)
            case pygame.MOUSEMOTION if event.buttons[0]:
                yield from self._dragged(self._to_stage_px(event.pos, self._window.size), self._down_px)
            case pygame.KEYDOWN:
                shift = bool(event.mod & pygame.KMOD_SHIFT)
                yield Press("text" if event.key in self._held else "key", time_ns, key=_key(event), shift=shift)
                self._held.add(event.key)
            case pygame.KEYUP:
                self._held.discard(event.key)
            case pygame.TEXTINPUT:
                yield Press("text", time_ns, text=event.text)
            case _:
                if key := self._pad_key(event):
                    yield Press("key", time_ns, key=key)

    def _pad_key(self, event: pygame.Event) -> Key | None:
        match event.type:
            case pygame.JOYDEVICEADDED:  # a pad reports only while it is held open
                pad = pygame.Joystick(event.device_index)
                self._pads[pad.get_instance_id()] = pad  # indices shift when another pad is unplugged
            case pygame.JOYBUTTONDOWN:
                return _PAD_BUTTONS.get(event.button, "other")
            case pygame.JOYHATMOTION:
                return _HAT.get(event.value)
            case pygame.JOYAXISMOTION if event.axis < 2:
                before = self._stick[event.axis]
                tilt = self._stick[event.axis] = (event.value > _STICK_THRESHOLD) - (event.value < -_STICK_THRESHOLD)
                return _HAT.get((0, -tilt) if event.axis else (tilt, 0)) if tilt != before else None
        return None

    def _show_pointer(self, is_shown: bool) -> None:
        pygame.mouse.set_visible(is_shown)

    def _draw(self, elapsed_ns: int, changing: list[Box] | None) -> None:
        surface = self._window.get_surface()
        scale = surface.get_width() / self.stage.width
        rects = [_rect(box, scale).inflate(6, 6) for box in changing or ()]
        surface.set_clip(rects[0].unionall(rects) if rects and not self._exposed else None)
        surface.fill(self._scene.background)
        for shape in self._scene.shapes:
            self._draw_shape(surface, shape, scale, elapsed_ns)
        self._exposed = False
        self._window.flip()

    def _draw_shape(self, surface: pygame.Surface, shape: Shape, scale: float, elapsed_ns: int) -> None:
        if isinstance(shape, Box):
            _draw_box(surface, _rect(shape, scale), shape.colour, round(shape.corner_radius * scale))
        elif isinstance(shape, Circle):
            pygame.draw.aacircle(
                surface, shape.colour, (shape.x * scale, shape.y * scale), shape.radius_at(elapsed_ns) * scale
            )
        elif isinstance(shape, Text):
            image = _rendered(replace(shape, x=0, y=0), scale)
            surface.blit(image, (left_edge(shape, image.width / scale) * scale, shape.y * scale - image.height / 2))
        elif isinstance(shape, Picture):
            rect = _rect(shape.box, scale)
            picture_rgb = scaled_picture(self.stimuli / shape.file, rect.size)
            surface.blit(pygame.image.frombuffer(picture_rgb.data, rect.size, "RGB"), rect)
        elif self._frame:
            picture_bgr, rect = mirrored_preview(self._frame, shape.box), _rect(shape.box, scale)
            picture = pygame.image.frombuffer(picture_bgr.data, picture_bgr.shape[1::-1], "BGR")
            surface.blit(pygame.transform.smoothscale(picture.convert(surface), rect.size), rect)


def _key(event: pygame.Event) -> Key:
    """Ctrl with Alt is AltGr, which types."""
    if event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI) and not event.mod & pygame.KMOD_ALT:
        return SHORTCUTS.get(_KEYS.get(event.key) or pygame.key.name(event.key), "other")
    return _KEYS.get(event.key, "other")


def _draw_box(surface: pygame.Surface, rect: pygame.Rect, colour: str, radius: int) -> None:
    """pygame's own rounded corners are jagged."""
    radius = min(radius, rect.width // 2, rect.height // 2)
    inner = pygame.Rect(rect.x + radius, rect.y + radius, rect.width - 2 * radius - 1, rect.height - 2 * radius - 1)
    for corner in (inner.topleft, inner.topright, inner.bottomleft, inner.bottomright) if radius else ():
        pygame.draw.aacircle(surface, colour, corner, radius + 0.5)
    for cross in (rect.inflate(-2 * radius, 0), rect.inflate(0, -2 * radius)):
        pygame.draw.rect(surface, colour, cross)


def _rect(box: Box, scale: float) -> pygame.Rect:
    return pygame.Rect([round(length * scale) for length in (box.x, box.y, box.width, box.height)])


@lru_cache(256)
def _rendered(text: Text, scale: float) -> pygame.Surface:
    image = _font(font_of(text), round(text.size * scale)).render(text.text, True, text.colour)
    if text.cell_width and text.text:
        return pygame.transform.smoothscale(image, (len(text.text) * text.cell_width * scale, image.height))
    return image


@lru_cache(32)
def _font(path: Path, size_px: int) -> pygame.Font:
    return pygame.Font(path, size_px)
