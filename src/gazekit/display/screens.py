"""This computer's monitors, and the description of a device that is made from one."""

import math
from dataclasses import dataclass

import screeninfo

from gazekit.choices import Kind
from gazekit.errors import GazekitError
from gazekit.recording.devices.device import MM_PER_INCH, Device

_PLAUSIBLE_DIAGONAL_IN = (9, 100)
_PLACEHOLDER_DPIS = (72, 96)
"""What macOS and X11 assume of a screen that doesn't tell its size."""
_PLACEHOLDER_SIZES_MM = ((1600, 900), (1600, 1000))
"""Many TVs and projectors give their shape, 16:9 or 16:10, in place of a size."""


@dataclass(frozen=True)
class Monitor:
    number: int
    corner_px: tuple[int, int]
    """On the desktop of all monitors. It can be negative."""
    size_px: tuple[int, int]
    size_mm: tuple[float, float] | None = None
    """None where the system reports nonsense, as it does for virtual screens and many TVs."""

    def __str__(self) -> str:
        size = f", {self.size_mm[0]:.0f}×{self.size_mm[1]:.0f} mm" if self.size_mm else ", size unknown"
        return f"monitor {self.number} ({self.size_px[0]}×{self.size_px[1]} px{size})"

    @property
    def likely_kind(self) -> Kind:
        diagonal_in = math.hypot(*self.size_mm) / MM_PER_INCH if self.size_mm else 0
        return "laptop" if diagonal_in < 18.5 else "desktop" if diagonal_in < 40 else "tv"


def monitors() -> list[Monitor]:
    """Numbered from 1, the primary one first."""
    try:
        found = sorted(screeninfo.get_monitors(), key=lambda monitor: not monitor.is_primary)
    except screeninfo.ScreenInfoError as error:
        raise GazekitError(
            "No screen was found. Run this on a desktop, or record in another device's browser: gazekit serve --lan"
        ) from error
    return [
        Monitor(number, (m.x, m.y), (m.width, m.height), plausible_size_mm(m.width, m.height, m.width_mm, m.height_mm))
        for number, m in enumerate(found, 1)
    ]


def find_monitor(number: int | None = None, device: Device | None = None) -> Monitor:
    """The one with this number, else the first with the device's resolution, else the primary one."""
    found = monitors()
    if number is None:
        size_px = device and (device.screen.width_px, device.screen.height_px)
        return next((monitor for monitor in found if monitor.size_px == size_px), found[0])
    if not 1 <= number <= len(found):
        raise GazekitError(f"There is no monitor {number}. This computer has: {', '.join(map(str, found))}.")
    return found[number - 1]


def plausible_size_mm(
    width_px: int, height_px: int, width_mm: float | None, height_mm: float | None
) -> tuple[float, float] | None:
    if not width_mm or not height_mm:
        return None
    if (width_px > height_px) != (width_mm > height_mm):  # a pivoted monitor may report its size unturned
        width_mm, height_mm = height_mm, width_mm
    square_pixels = math.isclose(width_px / width_mm, height_px / height_mm, rel_tol=0.04)
    made_up = any(abs(width_mm - width_px * MM_PER_INCH / dpi) < 1 for dpi in _PLACEHOLDER_DPIS)
    smallest, largest = _PLAUSIBLE_DIAGONAL_IN
    made_up |= (width_mm, height_mm) in _PLACEHOLDER_SIZES_MM
    sized = smallest <= math.hypot(width_mm, height_mm) / MM_PER_INCH <= largest
    return (width_mm, height_mm) if square_pixels and sized and not made_up else None
