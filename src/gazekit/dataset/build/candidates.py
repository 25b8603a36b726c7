"""Which frames may stand for each event, from the times alone. Only these frames are ever decoded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekit.dataset.reasons import Reason
from gazekit.dataset.settings import BuildSettings
from gazekit.geometry.arrays import Ints
from gazekit.geometry.screen import Screen
from gazekit.recording.session import Event

WINDOW_NS = (-1_000_000_000, 500_000_000)
"""Around an input event. Eyes lead the hand by up to half a second, and cameras add a delay of their own."""
SCAN_STEP_NS = 100_000_000
"""A window has one frame of each such span, so still several in a fixation."""
FIXATION_CANDIDATES = (0, 1, 2, 3, 5, 7, 10)
"""Frames of an explicit fixation, by their rank: a sample, its extras, and a few that outlast a blink."""
_NONE: Ints = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Candidates:
    frames: Ints
    """The best first; for a window, in time order. Empty where there is a `reason`."""
    reason: str | None = None
    is_window: bool = False


def is_input(event: Event) -> bool:
    """Whether it is a click, touch or key of ordinary use, which the eyes meet at an unknown lag."""
    return event.source == "implicit" and event.kind != "gaze"


def find_candidates(
    events: Sequence[Event], times_ns: Ints | None, screen: Screen, settings: BuildSettings
) -> list[Candidates]:
    """One for each event."""
    times_ns = _NONE if times_ns is None else times_ns
    scanned = _thinned(times_ns)
    scanned_ns, found = times_ns[scanned], []
    for event in events:
        is_window = settings.align == "window" and is_input(event)
        if reason := _reason_without_frames(event, screen):
            frames = _NONE
        elif event.time_ns is None or event.frame is not None:
            frames = np.array([event.frame])
        elif is_window:
            frames = scanned[_between(scanned_ns, event.time_ns + WINDOW_NS[0], event.time_ns + WINDOW_NS[1])]
        elif event.fixation_ns:
            frames = _in_fixation(event.kind, event.time_ns, event.fixation_ns, times_ns, settings)
        else:
            frames = _nearest(times_ns, event.time_ns, settings.max_gap_ns)
        found.append(Candidates(frames, reason or (None if len(frames) else Reason.NO_FRAME), is_window))
    return _one_tracker_sample_a_frame(events, found, times_ns)


def frames_to_measure(candidates: list[Candidates]) -> Ints:
    return np.unique(np.concatenate([_NONE, *(found.frames for found in candidates)]))


def _reason_without_frames(event: Event, screen: Screen) -> str | None:
    if event.rejected:
        return event.rejected
    if event.target_px is None:
        return Reason.NO_TARGET
    return None if screen.contains(np.array(event.target_px)) else Reason.OFF_SCREEN


def _in_fixation(
    kind: str, time_ns: int, fixation_ns: tuple[int, int], times_ns: Ints, settings: BuildSettings
) -> Ints:
    frames = _between(times_ns, *fixation_ns)
    if kind == "hold":
        return frames[np.argsort(np.abs(times_ns[frames] - sum(fixation_ns) // 2), kind="stable")]
    # The frame that was current at the event, then earlier ones: the eyes leave soon after a click.
    before = times_ns[frames] <= time_ns
    frames = np.concatenate([frames[before][::-1], frames[~before]])
    ranks = FIXATION_CANDIDATES if settings.align == "window" else (0,)
    return frames[[rank for rank in ranks if rank < len(frames)]]


def _between(times_ns: Ints, start_ns: int, end_ns: int) -> Ints:
    return np.arange(np.searchsorted(times_ns, start_ns), np.searchsorted(times_ns, end_ns, "right"))


def _nearest(times_ns: Ints, time_ns: int, max_gap_ns: int) -> Ints:
    frames = _between(times_ns, time_ns - max_gap_ns, time_ns + max_gap_ns)
    return frames[np.argsort(np.abs(times_ns[frames] - time_ns), kind="stable")[:1]]


def _thinned(times_ns: Ints) -> Ints:
    """A frame of each `SCAN_STEP_NS`. They don't depend on the events, so a shift of those changes only lags."""
    spans = (times_ns - times_ns[:1] + SCAN_STEP_NS // 10) // SCAN_STEP_NS  # no usual frame rate meets their edges
    return np.unique(spans, return_index=True)[1]


def _one_tracker_sample_a_frame(events: Sequence[Event], found: list[Candidates], times_ns: Ints) -> list[Candidates]:
    """A tracker is often faster than the camera. Each frame takes the sample that is nearest in time."""
    gaps_ns = {
        index: abs(times_ns[candidates.frames[0]] - event.time_ns)
        for index, (event, candidates) in enumerate(zip(events, found, strict=True))
        if event.kind == "gaze" and not candidates.reason
    }
    taken = set()
    for index in sorted(gaps_ns, key=gaps_ns.__getitem__):
        frame = found[index].frames[0]
        if frame in taken:
            found[index] = Candidates(_NONE, Reason.FRAME_TAKEN)
        taken.add(frame)
    return found
