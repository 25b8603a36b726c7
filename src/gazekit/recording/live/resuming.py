"""What is left of a protocol. The log decides, so a target or trial that did not count is shown again, and no other."""

from collections.abc import Iterable, Sequence

from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.protocols.step import Position
from gazekit.recording.live.events import counted_targets
from gazekit.recording.live.log import Issued, Record
from gazekit.recording.live.session import LiveSession
from gazekit.recording.live.setup import Setup
from gazekit.recording.live.trials import trial_showings
from gazekit.recording.session import Session


def position_after(setup: Setup, records: Sequence[Record | None]) -> Position:
    assert setup.plan is not None
    if not (scenes := [record for record in records if isinstance(record, Issued)]):
        return setup.start
    if position := _first_trial_to_repeat(setup, records):
        return position
    recorded = [scene for scene in scenes if scene.source] or scenes
    step = recorded[-1].position.step
    if not any(s.target and s.target.number is not None for s in recorded if s.position.step == step):
        return setup.start if scenes[-1].position[:2] == setup.start[:2] else scenes[-1].position
    before = (setup.start.counted or range(setup.start.done)) if setup.start.step == step else ()
    counted = tuple(sorted(counted_targets(records, step).union(before)))
    is_whole = setup.plan.step[step].share_done(len(counted)) >= 1
    return Position(step + 1) if is_whole else Position(step, len(counted), counted)


def _first_trial_to_repeat(setup: Setup, records: Sequence[Record | None]) -> Position | None:
    """The earliest of those that were interrupted since the last whole one."""
    interrupted: list[Position] = []
    for scene, _, is_interrupted in trial_showings(setup, records):
        interrupted = [*interrupted, scene.position] if is_interrupted else []
    return min(interrupted, default=None)


def is_whole(session: LiveSession) -> bool:
    """Whether it reached its protocol's end, even if a crash came before the log said so."""
    if session.setup.plan is None or (session.ending and session.ending.completed):
        return True
    return share_done(session) >= 1


def unfinished(sessions: Iterable[Session]) -> list[LiveSession]:
    """Those that were broken off, and that no other one continues."""
    live = [s for s in sessions if isinstance(s, LiveSession) and s.info.protocol != FIVE_DOTS.name]
    continued = {session.setup.continues for session in live}
    return [session for session in live if session.info.id not in continued and not is_whole(session)]


def resumable(sessions_at_device: Sequence[Session]) -> LiveSession | None:
    """The last one, if that is unfinished. Five dots in between don't count."""
    last = [session for session in sessions_at_device if session.info.protocol != FIVE_DOTS.name][-1:]
    return next(iter(unfinished(last)), None)


def rest_of(session: LiveSession) -> dict[str, object]:
    """The fields of the `Setup` that continues it."""
    setup = session.setup
    start = position_after(setup, session.protocol_records)
    return {"plan": setup.plan, "seed": setup.seed, "start": start, "continues": session.info.id}


def share_done(session: LiveSession) -> float:
    assert session.setup.plan is not None
    return session.setup.plan.share_done(position_after(session.setup, session.protocol_records))
