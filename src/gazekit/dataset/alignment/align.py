"""`--align window`: picks frames for all of one participant's input events, on all devices together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gazekit.dataset.alignment.gaze_timing import MIN_EVENTS, Timing, estimate_timing
from gazekit.dataset.alignment.windows import Place, Windows, gather_regression, gather_windows
from gazekit.dataset.build.picks import Pick
from gazekit.dataset.build.session_job import MeasuredSession, SessionJob
from gazekit.dataset.manifest import Lag
from gazekit.dataset.reasons import Reason

ASSUMED_LAG_S = -0.25
"""Gaze reaches a touch about 340 ms early (Weill-Tessier and Gellersen 2017), and cameras are often 100 ms late."""
ASSUMED_WEIGHT = 0.3
MIN_LOOKING = 0.5
MIN_SESSION_LOOKING = 0.35
"""Below this share, the events of a session that seem to be looked at are mostly so by chance."""


@dataclass
class Alignment:
    """Of one session."""

    picks: dict[int, Pick] = field(default_factory=dict)
    """By event."""
    lags: list[Lag] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def align(jobs: Sequence[SessionJob]) -> list[Alignment]:
    """One for each plan, with a pick for each of its events that has a window."""
    sessions = [MeasuredSession(job) for job in jobs]
    windows, places = gather_windows(sessions)
    max_gap_s = jobs[0].settings.max_gap_ms / 1000
    timing = estimate_timing(windows, gather_regression(sessions), max_gap_s) if len(windows) >= MIN_EVENTS else None
    picks = _estimated_picks(windows, timing) if timing else _assumed_picks(windows, max_gap_s)
    alignments = [Alignment() for _ in jobs]
    for place, pick in zip(places, picks, strict=True):
        if pick is not None:
            alignments[place.session].picks[place.event] = _within_session(pick, place)
    lags_s = timing.lags_s if timing else np.full(len(windows), ASSUMED_LAG_S)
    for number, (measured, alignment) in enumerate(zip(sessions, alignments, strict=True)):
        own = [
            (place.event, lag_s)
            for place, lag_s in zip(places, lags_s.tolist(), strict=True)
            if place.session == number
        ]
        kinds = Counter((measured.job.events[event].kind, lag_s) for event, lag_s in own)
        alignment.lags = [
            Lag(event=kind, lag_ms=round(1000 * lag_s), estimated=timing is not None, events=count)
            for (kind, lag_s), count in sorted(kinds.items())
        ]
        if own and timing is None:
            alignment.notices.append(
                "its events are too few, or the eyes follow them too little, to estimate a lag. A typical one is "
                "assumed, and the samples get a low weight. Record a few more minutes."
            )
        _drop_if_unrelated(alignment)
        _explain_the_rest(measured, alignment)
    return alignments


def _estimated_picks(windows: Windows, timing: Timing) -> list[Pick | None]:
    """The surest events choose first, so that no frame carries two labels, as it could in fast typing."""
    picks: list[Pick | None] = [None] * len(windows)
    taken: set[int] = set()
    free: dict[int, list[int]] = {}
    for event in np.argsort(-timing.looking, kind="stable").tolist():
        frames = windows.frames[event, timing.fixations[event]].tolist()
        unused = [frame for frame in frames if frame not in taken]
        if timing.looking[event] < MIN_LOOKING:
            has_frame = np.abs(windows.offsets_s[event] - timing.lags_s[event]).min() < 0.1
            picks[event] = Pick(frames[0], Reason.NOT_LOOKING) if has_frame else None
        elif unused:
            taken.add(unused[0])
            free[event] = unused
        else:
            picks[event] = Pick(frames[0], Reason.FRAME_TAKEN)
    for event, (sample, *further) in free.items():
        extras = tuple(sorted(frame for frame in further if frame not in taken))
        taken.update(extras)
        picks[event] = Pick(sample, extras=extras, weight=float(timing.looking[event] * timing.precision[event]))
    return picks


def _assumed_picks(windows: Windows, max_gap_s: float) -> list[Pick | None]:
    picks: list[Pick | None] = [None] * len(windows)
    events, columns = windows.nearest(ASSUMED_LAG_S, 2 * max_gap_s)
    taken: set[int] = set()
    for event, frame in zip(events.tolist(), windows.frames[events, columns].tolist(), strict=True):
        picks[event] = Pick(frame, Reason.FRAME_TAKEN) if frame in taken else Pick(frame, weight=ASSUMED_WEIGHT)
        taken.add(frame)
    return picks


def _within_session(pick: Pick, place: Place) -> Pick:
    assert pick.row is not None
    extras = tuple(frame - place.first_frame for frame in pick.extras)
    return Pick(pick.row - place.first_frame, pick.reason, extras, pick.weight)


def _drop_if_unrelated(alignment: Alignment) -> None:
    looked = [pick.reason != Reason.NOT_LOOKING for pick in alignment.picks.values()]
    if len(looked) >= MIN_EVENTS and np.mean(looked) < MIN_SESSION_LOOKING:
        alignment.picks = {event: Pick(pick.row, Reason.LABELS_UNRELATED) for event, pick in alignment.picks.items()}
        alignment.notices.append(
            "the eyes follow its events at no lag, so it is left out. Check that frames and events share one clock."
        )


def _explain_the_rest(measured: MeasuredSession, alignment: Alignment) -> None:
    """An event with no fit frame near its lag takes the reason of the frame that is there."""
    job, lags_ns = measured.job, {lag.event: lag.lag_ms * 1e6 for lag in alignment.lags}
    for index, (event, candidates) in enumerate(zip(job.events, job.candidates, strict=True)):
        if candidates.is_window and not candidates.reason and index not in alignment.picks:
            assert measured.times_ns is not None
            rows = measured.rows(index)
            gaps_ns = np.abs(measured.times_ns[rows] - event.time_ns - lags_ns.get(event.kind, ASSUMED_LAG_S * 1e9))
            row = int(rows[gaps_ns.argmin()])
            alignment.picks[index] = (
                Pick(None, Reason.NO_FRAME) if measured.fit[row] else Pick(row, str(measured.reasons[row]))
            )
