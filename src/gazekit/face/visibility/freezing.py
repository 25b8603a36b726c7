"""Whether a camera still gives new pictures. A frozen one gives an old gaze a new time."""

import math
from typing import NamedTuple

import cv2

from gazekit.face.landmarks import Face
from gazekit.geometry.arrays import Image

REPEAT_LEVELS = 0.1
"""A camera's noise alone changes the picture by more than this many grey levels."""
MOVED_LEVELS, CELLS = 10, (16, 4)
"""A video's keyframe changes all pixels of a frozen picture a little, but no cell's mean by this much."""
FROZEN_NS = 400_000_000
"""A still face in a compressed video may go unchanged for a few frames, but not for this long."""
REFRESH_NS, MAX_STILL_NS = 200_000_000, 1_500_000_000
"""A change without movement undoes this much of the time stood still, of which only so much is remembered. So a slow
camera whose frames are doubled is not frozen, and a frozen one stays so across keyframes."""
UNTIMED_REPEATS = 30
"""Frames without times may be one picture that is asked about again. This many repeats are a camera's."""


class Change(NamedTuple):
    """Around the eyes since the frame before, in grey levels. Infinite where the two can't be compared."""

    mean: float = math.inf
    largest: float = math.inf
    """Of any of the `CELLS`. Where the mean alone decides, it is the mean."""

    @property
    def is_repeat(self) -> bool:
        return self.mean < REPEAT_LEVELS


class EyeRegion:
    """A copy of every second row of a frame around a face's eyes."""

    def __init__(self, frame_bgr: Image, face: Face) -> None:
        corners_px, margin_px = face.rigid_px[:4].T.tolist(), face.size_px / 12
        left, top = (max(int(min(along_px) - margin_px), 0) for along_px in corners_px)
        right, bottom = (max(int(max(along_px) + margin_px), 0) for along_px in corners_px)
        self._shape, self._region = frame_bgr.shape, (slice(top, bottom, 2), slice(left, right))
        self._pixels = frame_bgr[self._region].copy()

    def change(self, frame_bgr: Image | None) -> Change:
        """Between it and the same region of another frame."""
        if frame_bgr is None or frame_bgr.shape != self._shape or not self._pixels.size:
            return Change()
        differences = cv2.subtract(frame_bgr[self._region], self._pixels, dtype=cv2.CV_16S)
        mean = cv2.norm(differences, cv2.NORM_L1) / differences.size
        if not REPEAT_LEVELS <= mean <= MOVED_LEVELS:
            return Change(mean, mean)
        # Averaging is quick only over cells of whole pixels.
        (height, width), (columns, rows) = differences.shape[:2], CELLS
        whole = differences[: height - height % rows or height, : width - width % columns or width]
        return Change(mean, cv2.norm(cv2.resize(whole, CELLS, interpolation=cv2.INTER_AREA), cv2.NORM_INF))


class Freezing:
    """Takes one stream's frames in order. Without times, the picture is frozen from its `untimed_repeats`th repeat."""

    def __init__(self, untimed_repeats: int = UNTIMED_REPEATS) -> None:
        self._untimed_repeats = untimed_repeats
        self._last_ns: int | None = None
        self._still_ns, self._frozen = 0, False
        self.frames = 0
        """How many frames have come since the last true one."""

    def is_frozen(self, change: Change, time_ns: int | None) -> bool:
        last_ns, self._last_ns = self._last_ns, time_ns
        if time_ns is None or last_ns is None:
            self.frames = self.frames + 1 if change.is_repeat else 0
            return time_ns is None and self.frames >= self._untimed_repeats
        if change.is_repeat:
            self._still_ns = min(self._still_ns + max(time_ns - last_ns, 1), MAX_STILL_NS)
        else:
            self._still_ns = 0 if change.largest > MOVED_LEVELS else max(self._still_ns - REFRESH_NS, 0)
        self.frames = self.frames + 1 if self._still_ns else 0
        self._frozen = self._still_ns >= (1 if self._frozen else FROZEN_NS)
        return self._frozen
