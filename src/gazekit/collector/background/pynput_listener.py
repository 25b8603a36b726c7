"""System-wide presses on Windows and macOS."""

import sys

from pynput import keyboard, mouse

from gazekit.collector.background.listener import OnPress
from gazekit.protocols.scene import Press
from gazekit.video.camera import now_ns


class _KeyListener(keyboard.Listener):  # type: ignore[misc]
    """macOS kills a program with windows that asks about text input off its main thread, as pynput does twice."""

    if sys.platform == "darwin":
        _EVENTS = keyboard.Listener._EVENTS & ~(1 << 14)  # no NSSystemDefined, which Caps Lock and media keys send

        def _run(self) -> None:
            """Skips loading the keyboard's layout, which listening has no use for."""
            super(keyboard.Listener, self)._run()


class PynputListener:
    """The callbacks run inside the system's input hook, so they only hand on. Returning False would stop them."""

    def __init__(self, on_press: OnPress) -> None:
        self._on_press = on_press
        self._held: object = None
        self._listeners = mouse.Listener(on_click=self._click), _KeyListener(self._key_down, self._key_up)
        for listener in self._listeners:
            listener.start()
            listener.wait()  # on macOS two listeners that start at once can crash

    def close(self) -> None:
        for listener in self._listeners:
            listener.stop()

    def _click(self, x: float, y: float, _button: object, pressed: bool) -> None:
        if pressed:
            self._on_press(Press("click", now_ns(), (x, y)))

    def _key_down(self, key: object) -> None:
        if key != self._held:  # only the last key repeats
            self._on_press(Press("key", now_ns()))
        self._held = key

    def _key_up(self, _key: object) -> None:
        self._held = None
