"""The dots that a session's participant looked at, as a model sees them."""

from typing import NamedTuple

import numpy as np

from gazekit.batching import evenly
from gazekit.calibration.looks import Look
from gazekit.geometry.arrays import Floats, Ints
from gazekit.recording.live.events import dot_rounds
from gazekit.recording.live.session import LiveSession
from gazekit.recording.session import Event, Session
from gazekit.tracking.predictor import Predictor

MAX_DOTS_A_ROUND = 120
CIRCLE_FRAMES, CHECK_FRAMES = 4, 30
BEFORE_PRESS_NS = 300_000_000


class Dot(NamedTuple):
    time_ns: int
    look: Look
    frames: Floats | None
    """For a check, the (N, 2, q) features of each frame, which tell the precision."""
    frame_times_ns: Ints

    @property
    def is_check(self) -> bool:
        return self.frames is not None


Rounds = list[list[Dot]]
"""One for each calibration and each check, in order. None is empty."""


def round_events(session: Session) -> list[list[Event]]:
    if (times_ns := session.frame_times_ns()) is None or not len(times_ns):
        return []
    if isinstance(session, LiveSession):
        rounds = dot_rounds(session.records, int(times_ns[-1]))
    else:
        rounds = [[event for event in session.events() if event.source == "explicit" and not event.rejected]]
    return [[events[index] for index in evenly(len(events), MAX_DOTS_A_ROUND)] for events in rounds if events]


def observed_rounds(session: Session, predictor: Predictor, known: dict[int, Dot | None]) -> Rounds:
    """`known` has the dots by their times, and gets the new ones. A session that grows is then read only once."""
    rounds, times_ns = round_events(session), session.frame_times_ns()
    wanted = {}
    for event in (event for events in rounds for event in events if event.time_ns not in known):
        assert times_ns is not None and event.time_ns is not None
        span_ns = event.fixation_ns or (event.time_ns - BEFORE_PRESS_NS, event.time_ns)
        numbers = np.arange(*np.searchsorted(times_ns, span_ns))
        wanted[event] = (
            numbers[:CHECK_FRAMES] if event.kind == "check" else numbers[evenly(len(numbers), CIRCLE_FRAMES)]
        )
    seen = {}
    for number, frame_bgr in session.frames(sorted({int(n) for numbers in wanted.values() for n in numbers})):
        assert times_ns is not None
        if frame_bgr is not None and predictor.predict(frame_bgr, int(times_ns[number])) and predictor.observation:
            seen[number] = predictor.observation
    for event, numbers in wanted.items():
        assert times_ns is not None and event.time_ns is not None and event.target_px is not None
        numbers = numbers[[number in seen for number in numbers.tolist()]]
        frames = [seen[number] for number in numbers.tolist()]
        each = np.array([frame.features for frame in frames]) if event.kind == "check" else None
        look = Look.of(predictor.screen, event.target_px, frames)
        known[event.time_ns] = look and Dot(event.time_ns, look, each, times_ns[numbers])
    found = ([dot for event in events if (dot := known[event.time_ns or 0])] for events in rounds)
    return list(filter(None, found))
