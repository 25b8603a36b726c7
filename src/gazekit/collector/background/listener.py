"""System-wide presses. Which key it was never leaves a listener."""

from collections.abc import Callable
from typing import Protocol

from gazekit.protocols.scene import Point, Press

OFFER = "The built-in activities work everywhere. Run: gazekit collect --protocol implicit"

OnPress = Callable[[Press], None]
"""Called from another thread, with points on the desktop of all monitors."""


class Listener(Protocol):
    def close(self) -> None: ...


class Caret(Protocol):
    def after(self, press_ns: int) -> Point | None:
        """Where the caret is on the desktop, asked a moment after a key press. None where the program doesn't tell."""

    def close(self) -> None: ...
