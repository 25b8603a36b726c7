"""The caret on Windows and macOS, as each system's documentation describes it."""

import ctypes
import importlib
import sys
from ctypes import wintypes

from gazekit.protocols.scene import Point

_AX_TIMEOUT_S = 0.25
"""A program that hangs would otherwise hold up the strip, with its Pause and Stop, for seconds at each key."""


class _GuiThreadInfo(ctypes.Structure):
    _fields_ = (
        ("cbSize", wintypes.DWORD),
        ("flags", wintypes.DWORD),
        *((f"hwnd{role}", wintypes.HWND) for role in ("Active", "Focus", "Capture", "MenuOwner", "MoveSize", "Caret")),
        ("rcCaret", wintypes.RECT),
    )


class SystemCaret:
    def after(self, press_ns: int) -> Point | None:
        return _windows_caret() if sys.platform == "win32" else _macos_caret()

    def close(self) -> None:
        """Nothing is held open."""


def _windows_caret() -> Point | None:
    user32, info = ctypes.windll.user32, _GuiThreadInfo(cbSize=ctypes.sizeof(_GuiThreadInfo))  # type: ignore[attr-defined,unused-ignore]
    if not user32.GetGUIThreadInfo(0, ctypes.byref(info)) or not info.hwndCaret:  # thread 0 is the foreground's
        return None
    point = wintypes.POINT(info.rcCaret.left, (info.rcCaret.top + info.rcCaret.bottom) // 2)
    # The caret is in its own program's pixels, which Windows stretches if that program ignores the screen's scale.
    window = wintypes.HWND(info.hwndCaret)
    user32.GetWindowDpiAwarenessContext.restype = user32.SetThreadDpiAwarenessContext.restype = wintypes.HANDLE
    ours = user32.SetThreadDpiAwarenessContext(wintypes.HANDLE(user32.GetWindowDpiAwarenessContext(window)))
    found = user32.ClientToScreen(window, ctypes.byref(point))
    user32.SetThreadDpiAwarenessContext(wintypes.HANDLE(ours))
    found = found and user32.LogicalToPhysicalPointForPerMonitorDPI(window, ctypes.byref(point))
    return (point.x, point.y) if found else None


def _macos_caret() -> Point | None:
    """PyObjC, which pynput brings along, returns each call's error code first."""
    ax = importlib.import_module("ApplicationServices")
    system = ax.AXUIElementCreateSystemWide()
    ax.AXUIElementSetMessagingTimeout(system, _AX_TIMEOUT_S)  # set on this element, it holds for all
    error, element = ax.AXUIElementCopyAttributeValue(system, "AXFocusedUIElement", None)
    if error:
        return None
    error, selection = ax.AXUIElementCopyAttributeValue(element, "AXSelectedTextRange", None)
    if error:
        return None
    error, bounds = ax.AXUIElementCopyParameterizedAttributeValue(element, "AXBoundsForRange", selection, None)
    if error:
        return None
    found, rect = ax.AXValueGetValue(bounds, ax.kAXValueCGRectType, None)
    return (rect.origin.x, rect.origin.y + rect.size.height / 2) if found and rect.size.height else None
