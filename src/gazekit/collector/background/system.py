"""This system's listener and caret."""

import os
import sys

from gazekit.collector.background.listener import OFFER, Caret, Listener, OnPress
from gazekit.errors import GazekitError


def listen(on_press: OnPress) -> Listener:
    if sys.platform != "linux":
        from gazekit.collector.background.pynput_listener import PynputListener

        return PynputListener(on_press)
    if os.environ.get("XDG_SESSION_TYPE") == "wayland" or os.environ.get("WAYLAND_DISPLAY"):
        raise GazekitError(f"Wayland lets no program see the clicks and keys of others. Log in with X11. {OFFER}")
    from gazekit.collector.background.x11_listener import X11Listener

    return X11Listener(on_press)


def check_listening() -> str:
    """Raises where it is certain that no press would arrive."""
    listen(lambda press: None).close()
    return "possible; each session first proves that presses arrive"


def find_caret() -> Caret:
    if sys.platform == "linux":
        from gazekit.collector.background.atspi_caret import AtspiCaret

        return AtspiCaret()
    from gazekit.collector.background.system_caret import SystemCaret

    return SystemCaret()
