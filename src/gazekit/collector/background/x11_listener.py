"""System-wide presses on X11, through the RECORD extension."""

import threading
from typing import Any

from Xlib import X, display, error
from Xlib.ext import record
from Xlib.protocol import rq

from gazekit.collector.background.listener import OFFER, OnPress
from gazekit.errors import GazekitError
from gazekit.protocols.scene import Press
from gazekit.video.camera import now_ns

_LAST_REAL_BUTTON = 3
_CLOCK_WRAP_NS = 2**31 * 1_000_000
_NO_RANGES = {
    **dict.fromkeys(("core_requests", "core_replies", "delivered_events", "errors"), (0, 0)),
    **dict.fromkeys(("ext_requests", "ext_replies"), (0, 0, 0, 0)),
    **dict.fromkeys(("client_started", "client_died"), False),
}


class X11Listener:
    def __init__(self, on_press: OnPress) -> None:
        self._on_press = on_press
        self._offset_ns: int | None = None
        self._started = threading.Event()
        self._held: set[int] = set()
        self._released: tuple[int, int] | None = None
        try:
            self._control, self._data = display.Display(), display.Display()
        except error.DisplayError as failure:
            raise GazekitError(f"The X server can't be reached ({failure}). {OFFER}") from failure
        if not self._data.has_extension("RECORD"):
            raise GazekitError(f"This X server lacks the RECORD extension. {OFFER}")
        ranges = [_NO_RANGES | {"device_events": (X.KeyPress, X.ButtonPress)}]
        self._context = self._data.record_create_context(0, [record.AllClients], ranges)
        arguments = self._context, self._receive
        self._thread = threading.Thread(target=self._data.record_enable_context, args=arguments, daemon=True)
        self._thread.start()
        self._started.wait(5)  # a context that is disabled before it has begun would go on for ever

    def close(self) -> None:
        self._control.record_disable_context(self._context)
        self._control.close()
        self._thread.join(1)

    def _receive(self, reply: Any) -> None:
        self._started.set()
        data = reply.data if reply.category == record.FromServer else b""
        while data:
            event, data = rq.EventField(None).parse_binary_value(data, self._data.display, None, None)
            time_ns = self._own_time_ns(event.time)
            if event.type == X.ButtonPress and event.detail <= _LAST_REAL_BUTTON:
                self._on_press(Press("click", time_ns, (event.root_x, event.root_y)))
            elif event.type == X.KeyRelease:
                self._held.discard(event.detail)
                self._released = event.detail, event.time
            elif event.type == X.KeyPress:
                # A held key repeats as more presses, or as a release and a press at the same instant.
                if event.detail not in self._held and self._released != (event.detail, event.time):
                    self._on_press(Press("key", time_ns))
                self._held.add(event.detail)

    def _own_time_ns(self, server_ms: int) -> int:
        """The server may hold events back. The one that came quickest tells how the two clocks differ."""
        offset_ns = now_ns() - server_ms * 1_000_000
        if self._offset_ns is None or not 0 <= offset_ns - self._offset_ns < _CLOCK_WRAP_NS:
            self._offset_ns = offset_ns
        return server_ms * 1_000_000 + self._offset_ns
