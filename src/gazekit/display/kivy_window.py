"""The Kivy front end, for touch screens. Kivy has one window a process, and is stepped from the recorder's loop."""

import os
from dataclasses import replace
from functools import lru_cache
from typing import Any

from gazekit.display.screens import Monitor
from gazekit.display.window import Window, font_of, left_edge, mirrored_preview, scaled_picture
from gazekit.errors import GazekitError, import_extra
from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import SHORTCUTS, Box, Circle, Key, Picture, Press, Shape, Stage, Text
from gazekit.video.camera import now_ns

_ENVIRONMENT = {"KIVY_NO_ARGS": "1", "KIVY_NO_CONFIG": "1", "KIVY_NO_FILELOG": "1", "KIVY_LOG_MODE": "PYTHON"}
_KEYS: dict[int, Key] = {
    8: "backspace", 13: "enter", 27: "escape", 127: "delete", 271: "enter", 273: "up", 274: "down", 275: "right",
    276: "left", 278: "home", 279: "end", 1073742094: "back",
}  # fmt: skip


class KivyWindow(Window):
    def __init__(self, stage: Stage, monitor: Monitor) -> None:
        super().__init__(stage)
        self._window, self._loop = _open(monitor)
        self._monitor = monitor
        self._presses: list[Press] = []
        self._held: set[int] = set()
        self._behind = False
        self._window.bind(
            on_touch_down=self._touch_down,
            on_touch_move=self._touch_move,
            on_key_down=self._key_down,
            on_key_up=lambda _window, key, *_: self._held.discard(key),
            on_textinput=lambda _window, text: self._presses.append(Press("text", now_ns(), text=text)),
            on_request_close=self._request_close,
            focus=lambda _window, focused: setattr(self, "_behind", not focused),
        )
        self._window.request_keyboard(lambda: None, self._window)

    @property
    def in_place(self) -> bool:
        window, (width, height) = self._window, self._monitor.size_px
        # Kivy's size is in physical pixels or in the system's, depending on the platform.
        sized = (width, height) in (tuple(window.size), tuple(window.system_size))
        return sized and (window.left, window.top) == self._monitor.corner_px and not self._behind

    def presses(self) -> list[Press]:
        self._window.mainloop()
        self._loop.idle()
        presses, self._presses = self._presses, []
        return presses

    def close(self) -> None:
        _texture.cache_clear()
        self._loop.close()
        self._window.close()

    def _touch_down(self, _window: Any, touch: Any) -> bool:
        if not touch.is_mouse_scrolling:  # desktops hand a touch to Kivy as a click, so the device's kind has to tell
            point_px = self._to_stage_px((touch.sx, 1 - touch.sy), (1, 1))
            shift = "shift" in self._window.modifiers
            self._presses.append(Press("touch" if self.stage.handheld else "click", now_ns(), point_px, shift=shift))
        return True

    def _touch_move(self, _window: Any, touch: Any) -> bool:
        now_px, down_px = (self._to_stage_px((x, 1 - y), (1, 1)) for x, y in (touch.spos, (touch.osx, touch.osy)))
        self._presses += self._dragged(now_px, down_px)
        return True

    def _key_down(self, _window: Any, code: int, _scancode: int, letter: str | None, modifiers: list[str]) -> bool:
        key = _KEYS.get(code, "other")
        if {"ctrl", "meta"} & set(modifiers) and "alt" not in modifiers:  # Ctrl with Alt is AltGr, which types
            key = SHORTCUTS.get(_KEYS.get(code) or letter or "", "other")
        self._presses.append(
            Press("text" if code in self._held else "key", now_ns(), key=key, shift="shift" in modifiers)
        )
        self._held.add(code)
        return True

    def _request_close(self, *_: Any, **__: Any) -> bool:
        self.closed = True
        return True

    def _show_pointer(self, is_shown: bool) -> None:
        self._window.show_cursor = is_shown

    def _draw(self, elapsed_ns: int, changing: list[Box] | None) -> None:
        from kivy import graphics
        from kivy.utils import get_color_from_hex

        window = self._window
        window.clearcolor = get_color_from_hex(self._scene.background)
        window.canvas.after.clear()
        with window.canvas.after:
            graphics.PushMatrix()
            graphics.Translate(0, window.height)  # Kivy's y points up
            graphics.Scale(window.width / self.stage.width, -window.height / self.stage.height, 1)
            for shape in self._scene.shapes:
                graphics.Color(
                    *get_color_from_hex(shape.colour if isinstance(shape, Box | Circle | Text) else "#ffffff")
                )
                self._draw_shape(graphics, shape, elapsed_ns)
            graphics.PopMatrix()
        window.dispatch("on_draw")
        window.dispatch("on_flip")

    def _draw_shape(self, graphics: Any, shape: Shape, elapsed_ns: int) -> None:
        if isinstance(shape, Box):
            size = shape.width, shape.height
            graphics.SmoothRoundedRectangle(pos=(shape.x, shape.y), size=size, radius=[shape.corner_radius])
        elif isinstance(shape, Circle):
            radius = shape.radius_at(elapsed_ns)
            graphics.SmoothEllipse(pos=(shape.x - radius, shape.y - radius), size=(2 * radius, 2 * radius))
        elif isinstance(shape, Text):
            if shape.text.strip():
                scale = self._window.width / self.stage.width
                texture = _texture(replace(shape, x=0, y=0), scale)
                width, height = len(shape.text) * shape.cell_width or texture.width / scale, texture.height / scale
                corner = round(left_edge(shape, width)), round(shape.y + height / 2)
                graphics.Rectangle(texture=texture, pos=corner, size=(width, -height))
        elif isinstance(shape, Picture):
            box, scale = shape.box, self._window.width / self.stage.width
            size_px = round(box.width * scale), round(box.height * scale)
            _draw_picture(graphics, scaled_picture(self.stimuli / shape.file, size_px), box)
        elif self._frame:
            _draw_picture(graphics, mirrored_preview(self._frame, shape.box)[..., ::-1], shape.box)


def _draw_picture(graphics: Any, picture_rgb: Image, box: Box) -> None:
    texture = graphics.texture.Texture.create(size=picture_rgb.shape[1::-1], colorfmt="rgb")
    texture.blit_buffer(picture_rgb.tobytes(), colorfmt="rgb")
    graphics.Rectangle(texture=texture, pos=(box.x, box.y), size=(box.width, box.height))


def _open(monitor: Monitor) -> tuple[Any, Any]:
    """Kivy's window and event loop. Importing the window opens it, so all settings come first."""
    os.environ.update(_ENVIRONMENT)
    config = import_extra("kivy.config", "kivy>=2.3.2", "--ui kivy").Config
    (left, top), (width, height) = monitor.corner_px, monitor.size_px
    place = {"position": "custom", "left": left, "top": top, "width": width, "height": height}
    config.setall("graphics", place | {"fullscreen": "auto", "borderless": 1, "maxfps": 0, "multisamples": 0})
    config.set("graphics", "allow_screensaver", 0)
    config.set("kivy", "exit_on_escape", 0)
    for provider in config.options("input"):  # the others would report each touch a second time
        config.remove_option("input", provider)
    config.set("input", "mouse", "mouse,disable_multitouch")
    from kivy.base import EventLoop, runTouchApp
    from kivy.core.window import Window as window

    if window is None:
        raise GazekitError("Kivy can't open a window here: it needs OpenGL. Use --ui pygame, or run: gazekit serve")
    window.set_title("gazekit")
    runTouchApp(embedded=True)
    return window, EventLoop


@lru_cache(256)
def _texture(text: Text, scale: float) -> Any:
    from kivy.core.text import Label

    label = Label(text=text.text, font_size=round(text.size * scale), font_name=str(font_of(text)))
    label.refresh()
    label.texture.bind()  # Kivy fills a texture only on its first use, by which time the label would be gone
    return label.texture
