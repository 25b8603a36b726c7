"""The caret on Linux, from the accessibility bus. Only its place is asked for, never the text around it."""

import logging
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from gazekit.protocols.scene import Point
from gazekit.video.camera import now_ns

_log = logging.getLogger(__name__)
_LAUNCHER = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
_REGISTRY = DBusAddress("/org/a11y/atspi/registry", "org.a11y.atspi.Registry", "org.a11y.atspi.Registry")
_CARET_MOVED = MatchRule(type="signal", interface="org.a11y.atspi.Event.Object", member="TextCaretMoved")
_SCREEN_COORDINATES = 0


class AtspiCaret:
    def __init__(self) -> None:
        self._last: tuple[int, Point] | None = None
        self._stopping = threading.Event()
        try:
            with open_dbus_connection("SESSION") as session:
                (address,) = _call(session, new_method_call(_LAUNCHER, "GetAddress"))
            self._bus = open_dbus_connection(address)
            _call(self._bus, message_bus.AddMatch(_CARET_MOVED))
            _call(self._bus, new_method_call(_REGISTRY, "RegisterEvent", "s", ("object:text-caret-moved",)))
        except (KeyError, OSError, RuntimeError, ValueError, DBusErrorResponse):
            _log.warning("The accessibility bus (AT-SPI) can't be reached, so only clicks will make samples.")
        else:
            threading.Thread(target=self._follow, name="caret", daemon=True).start()

    def after(self, press_ns: int) -> Point | None:
        """Only a caret that the press has moved: an older one may be another program's."""
        last = self._last
        return last[1] if last and last[0] >= press_ns else None

    def close(self) -> None:
        self._stopping.set()

    def _follow(self) -> None:
        with suppress(ConnectionError), self._bus, self._bus.filter(_CARET_MOVED, queue=deque(maxlen=1)) as signals:
            while not self._stopping.is_set():
                with suppress(TimeoutError, DBusErrorResponse):
                    self._locate(self._bus.recv_until_filtered(signals, timeout=0.2))

    def _locate(self, signal: Any) -> None:
        """The end of a text has no character of its own, so there the one before has to tell."""
        moved_ns, fields, offset = now_ns(), signal.header.fields, signal.body[1]
        text = DBusAddress(fields[HeaderFields.path], fields[HeaderFields.sender], "org.a11y.atspi.Text")
        for index, edge in ((offset, 0), (offset - 1, 1)):
            arguments = max(0, index), _SCREEN_COORDINATES
            x, y, width, height = _call(self._bus, new_method_call(text, "GetCharacterExtents", "iu", arguments))
            if height > 0 and (x, y) != (0, 0):
                self._last = moved_ns, (x + edge * width, y + height / 2)
                return


def _call(bus: Any, message: Any) -> Any:
    return unwrap_msg(bus.send_and_get_reply(message, timeout=3))
