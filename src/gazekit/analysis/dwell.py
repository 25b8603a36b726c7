"""What one trial's fixations say about an area of interest."""

from collections.abc import Sequence

import cv2
import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.protocols.stimulus import Area

ERRORS_ACROSS = 2
"""An area should be this many times the error across, and its middle this far from any other's."""


def dwell(area: Area, points_px: Floats, spans_s: Floats) -> dict[str, float]:
    """From the fixations' (N, 2) places on the stimulus, and their starts and ends since the trial's onset."""
    outline = np.array(area.corners_px, np.float32)
    inside = np.array([cv2.pointPolygonTest(outline, point, False) >= 0 for point in points_px.tolist()], bool)
    starts_s, durations_s = spans_s[inside, 0], np.diff(spans_s[inside])[:, 0]
    return {
        "dwell_s": durations_s.sum(),
        "fixations": int(inside.sum()),
        "visits": int((np.diff(inside.astype(int), prepend=0) > 0).sum()),
        "first_fixation_s": starts_s[0] if inside.any() else np.nan,
        "first_fixation_duration_s": durations_s[0] if inside.any() else np.nan,
    }


def doubts(areas: Sequence[Area], error_px: float) -> list[tuple[bool, bool]]:
    """For each, whether it is too small, and whether it is too close to another that it neither holds nor lies in."""
    outlines = [np.array(area.corners_px, np.float32) for area in areas]
    middles, narrows = zip(*((box[0], min(box[1])) for box in map(cv2.minAreaRect, outlines)), strict=True)
    holds = np.array([[_holds(outer, inner) for inner in outlines] for outer in outlines])
    near = np.linalg.norm(np.array(middles)[:, None] - middles, axis=2) < ERRORS_ACROSS * error_px
    too_close = (near & ~holds & ~holds.T).any(axis=1).tolist()
    return [(narrow < ERRORS_ACROSS * error_px, close) for narrow, close in zip(narrows, too_close, strict=True)]


def _holds(outer: Floats, inner: Floats) -> bool:
    return all(cv2.pointPolygonTest(outer, corner, False) >= 0 for corner in inner.tolist())
