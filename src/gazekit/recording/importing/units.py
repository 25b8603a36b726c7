"""Stops an import whose points are not in pixels, or whose times are not in seconds on the frames' clock."""

from pathlib import Path

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Ints
from gazekit.recording.devices.device import ScreenDescription
from gazekit.recording.imported.sessions import FRAMES_FILE

MAX_FRACTION = 1.5
"""A tracker's normalized points overshoot the screen."""
MAX_PERCENT = 110
MIN_PERCENT_POINTS = 5
"""Fewer could lie in a screen's corner by chance."""
EVENT_MARGIN_S = 1
START_MARGIN_S = 0.25
_SMALL_UNITS_S = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


def require_pixels(path: Path, points_px: Floats, screen: ScreenDescription) -> None:
    if unit := other_unit_than_pixels(points_px, screen):
        raise GazekitError(
            f"{path}: x_px and y_px look like {unit}, not pixels. Convert them to pixels from the top-left corner: x "
            f"from 0 to {screen.width_px} and y from 0 to {screen.height_px}."
        )


def other_unit_than_pixels(points_px: Floats, screen: ScreenDescription) -> str | None:
    """(N, 2) points from one source. Those that are missing or (0, 0), as trackers mark a loss, tell nothing."""
    points_px = points_px[np.isfinite(points_px).all(axis=1) & points_px.any(axis=1)]
    shorter_px = min(screen.width_px, screen.height_px)
    if len(points_px) and shorter_px > 2 * MAX_FRACTION and _are_fractions(points_px):
        return "fractions of the screen"
    if len(points_px) and shorter_px > 2.5 * MAX_PERCENT and _are_percent(points_px):
        return "percent of the screen"
    return None


def _are_fractions(points: Floats) -> bool:
    """All of them, a good part, as where two files were joined, or all on one axis."""
    is_small, is_whole = np.abs(points) <= MAX_FRACTION, points % 1 == 0
    small = is_small.all(axis=1)
    if small.all() and not is_whole.all():
        return True
    if small.mean() >= 0.1 and len(np.unique(points[small], axis=0)) >= 3:
        return True
    return any(is_small[:, axis].all() and len(np.unique(points[~is_whole[:, axis], axis])) >= 3 for axis in (0, 1))


def _are_percent(points: Floats) -> bool:
    """Nearly all lie within a hundred of the corner, and spread out there as targets do over a screen."""
    within = (np.abs(points) <= MAX_PERCENT).all(axis=1)
    if within.mean() < 0.95 or np.ptp(points[within], axis=0).min() < 30:
        return False
    return len(np.unique(points[within], axis=0)) >= MIN_PERCENT_POINTS


def require_frame_seconds(path: Path, numbers: Ints, times_s: Floats, video_times_s: Floats) -> None:
    """A video's own frame rate may be nominal, so only times that no camera gives are refused."""
    if len(numbers) < 2:
        return
    period_s = np.median(np.diff(times_s) / np.diff(numbers))
    own_period_s = np.median(np.diff(video_times_s)) if len(video_times_s) > 1 else period_s
    if period_s >= max(4, 10 * own_period_s):
        cause = "milliseconds or a smaller unit"
    elif own_period_s < 0.5 and len(numbers) > 2 and (np.diff(times_s) == np.diff(numbers)).all():
        cause = "frame numbers"
    elif period_s < min(1 / 400, own_period_s / 20):
        cause = "minutes, or has too few decimals"
    else:
        return
    raise GazekitError(
        f"{path} has frames {period_s:.4g} s apart, and the video {own_period_s:.4g} s, so time_s seems to be in "
        f"{cause}. Give each frame's time in seconds."
    )


def events_start_s(path: Path, events_s: Floats, frames_s: Floats) -> float:
    """Where the events' zero is among a video's own timestamps: at its first frame, unless they can't be meant so."""
    first_s, last_s = float(frames_s[0]), float(frames_s[-1])
    if abs(first_s) <= START_MARGIN_S:
        return first_s
    from_first = _share_within(events_s + first_s, first_s, last_s, START_MARGIN_S)
    by_timestamps = _share_within(events_s, first_s, last_s, START_MARGIN_S)
    if by_timestamps and not from_first:
        return 0.0
    if by_timestamps > from_first + 0.1 or from_first < by_timestamps == 1:
        raise GazekitError(
            f"{path} runs from {events_s.min():.2f} to {events_s.max():.2f} s. Counted from the first frame, some "
            f"events miss the video, which lasts {last_s - first_s:.2f} s, but they fit its own timestamps, which "
            f"start at {first_s:.3f} s. If they are on that clock, subtract {first_s:.3f} from time_s. If not, remove "
            "the events outside the video."
        )
    return first_s


def require_event_seconds(path: Path, events_s: Floats, frames_s: Floats) -> None:
    """Both on one clock. Events may go on before and after the video, unless another unit explains that."""
    first_s, last_s = frames_s[0], frames_s[-1]
    spans = f"{path} runs from {events_s.min():.6g} to {events_s.max():.6g} s, but the frames from {first_s:.6g} to"
    if unit := _other_unit(events_s, frames_s):
        raise GazekitError(
            f"{spans} {last_s:.6g} s, so time_s seems to be in {unit}. Give both in seconds on one clock. If they are "
            "already, cut the longer of the two to the other's length."
        )
    if events_s.min() > last_s + EVENT_MARGIN_S or events_s.max() < first_s - EVENT_MARGIN_S:
        raise GazekitError(
            f"{spans} {last_s:.6g} s. Give both in seconds on one clock; {FRAMES_FILE} can set each frame's time."
        )


def _other_unit(times: Floats, frames_s: Floats) -> str | None:
    """The unit in which the events would fit the frames far better than in seconds."""
    first_s, last_s = frames_s[0], frames_s[-1]

    def fits(times_s: Floats) -> bool:
        return _share_within(times_s, first_s, last_s, EVENT_MARGIN_S) >= 0.9

    def reach(times_s: Floats) -> float:
        """How far into the video they go."""
        return float((times_s.max() - first_s) / max(last_s - first_s, 1e-9))

    if _share_within(times, first_s, last_s, EVENT_MARGIN_S) > 0.5:
        steps = np.diff(np.unique(times))
        crowded = len(steps) >= 2 and np.median(steps) < 0.5
        return "minutes" if crowded and 0.25 <= reach(times * 60) <= 1.05 else None
    are_whole = not (times % 1).any()
    if are_whole and _share_within(times, 0, len(frames_s), 1) >= 0.9:
        return "frame numbers"
    for unit, unit_s in _SMALL_UNITS_S.items():
        if fits(times * unit_s) and (are_whole or reach(times * unit_s) >= 0.1):
            return unit
    return None


def _share_within(times: Floats, first: float, last: float, margin: float) -> float:
    return float(np.mean((times >= first - margin) & (times <= last + margin)))
