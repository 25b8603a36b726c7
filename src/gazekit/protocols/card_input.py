"""Which presses on a card are meant for it. Someone who is typing or tapping goes on for a while after it appears."""

from typing import Literal

from gazekit.protocols.cards import card_buttons, pause_button
from gazekit.protocols.scene import Press, Scene, Stage

SETTLE_NS = 600_000_000
"""Longer than a double tap, and than it takes to stop a press that has begun."""
QUIET_NS = 700_000_000

Arrival = Literal["first", "expected", "unasked"]
"""Before anything was recorded; after a pause or some targets; or in the middle of an activity."""
Choice = Literal["action", "other", "leave", "back"]
_FOCUS_OF_ARROW = {"right": 0, "down": 0, "left": 1, "up": 1}


class CardInput:
    def __init__(self, stage: Stage, arrival: Arrival, last_press: Press | None = None, focus: int = 0) -> None:
        self._stage, self._arrival, self._last_press, self._focus = stage, arrival, last_press, focus
        self.shown_ns: int | None = None
        self._has_moved = self._is_heeded = False

    @property
    def focus(self) -> int | None:
        """Shown where there is a remote."""
        return self._focus if self._has_moved or self._stage.kind == "tv" else None

    def anew(self) -> "CardInput":
        """For the same card, when it comes back."""
        return CardInput(self._stage, self._arrival, self._last_press)

    def choice(self, press: Press) -> Choice | None:
        before, self._last_press = self._last_press, press
        if press.kind == "text" or self.shown_ns is None:
            return None
        if press.key in ("escape", "back"):
            return "leave" if press.key == "escape" else "back"
        button = next((n for n, box in enumerate(card_buttons(self._stage)) if box.contains(press.point_px)), None)
        is_settled = self._arrival == "first" or self._has_moved or press.time_ns - self.shown_ns >= SETTLE_NS
        if self._arrival == "unasked":
            # Only what is aimed at a button counts, and only after a rest.
            is_rested = not before or press.time_ns - before.time_ns >= QUIET_NS or press.key == before.key == "enter"
            is_aimed = button is not None or press.key in ("enter", *_FOCUS_OF_ARROW)
            self._is_heeded = is_aimed and is_settled and (is_rested or self._is_heeded)
            if not self._is_heeded:
                return None
        if press.key in _FOCUS_OF_ARROW:
            self._focus, self._has_moved = _FOCUS_OF_ARROW[press.key], True
            return None
        if not is_settled:
            return None
        if press.point_px is None:
            button = self._focus if press.key == "enter" or not self._focus else None
        elif button is None and not self._focus and not self._is_on_pause_button(press):
            button = 0
        return None if button is None else ("action", "other")[button]

    def _is_on_pause_button(self, press: Press) -> bool:
        box = pause_button(self._stage, Scene(()))
        return box is not None and box.grown(box.width).contains(press.point_px)
