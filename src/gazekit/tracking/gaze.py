"""What a frame says about where someone looks."""

import math
from typing import Literal, NamedTuple

Status = Literal[
    "ok", "no_face", "several_faces", "frozen", "blink", "eyes_covered", "looking_away", "unreadable", "frame_shape"
]


class Gaze(NamedTuple):
    """Unknown values are NaN. The fields, in this order, are the columns of `predict` and `track`."""

    frame: int | str
    """Its number from 0, or an image's base name."""
    time_ns: int | None
    """When it was captured: on `time.perf_counter_ns` for a camera, and on its own clock for a file or session."""
    x_px: float = math.nan
    """From the screen's top-left corner. It can lie off the screen. A tracker smooths it."""
    y_px: float = math.nan
    pitch_rad: float = math.nan
    """Normalized, as in the dataset."""
    yaw_rad: float = math.nan
    status: Status = "ok"
    confidence: float = 0.0
    """From 0 to 1. It falls as `error_deg` rises, and is a half at 5°."""
    raw_x_px: float = math.nan
    """Never smoothed."""
    raw_y_px: float = math.nan
    error_deg: float = math.nan
    """The error to expect of the unsmoothed point."""

    @property
    def point_px(self) -> tuple[float, float] | None:
        return None if math.isnan(self.x_px) else (self.x_px, self.y_px)
