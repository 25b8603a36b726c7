"""A session's trials: those of its protocol, or the stretches between the marks of a user's own program."""

from itertools import pairwise
from typing import NamedTuple

from gazekit.protocols.scene import Point
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.live.events import DISTURBANCE_LEAD_NS, showings
from gazekit.recording.live.log import Disturbed, Issued, Marked
from gazekit.recording.live.session import LiveSession
from gazekit.recording.session import Session

MARKS_BLOCK = "marks"


class Trial(NamedTuple):
    block: str
    number: int
    """From 1, in the order of showing, through the whole protocol."""
    stimulus: Stimulus
    onset_ns: int
    offset_ns: int
    corner_px: Point
    size_px: Point
    """Of the stimulus on the screen."""
    press_ns: int | None = None
    is_interrupted: bool = False


def trials_of(session: Session) -> list[Trial]:
    if not isinstance(session, LiveSession):
        return []
    last_frame_ns = int(session.frame_times_ns().max(initial=0))
    return _shown(session, last_frame_ns) if session.setup.plan else _marked(session, last_frame_ns)


def stimuli_of(session: Session) -> list[Stimulus]:
    """All that it showed or was to show. This reads no video."""
    if not isinstance(session, LiveSession):
        return []
    if session.setup.plan is None:
        return [trial.stimulus for trial in _marked(session, 0)]
    return [stimulus for step in session.setup.plan.step if isinstance(step, Trials) for stimulus in step.loaded]


def _shown(session: LiveSession, last_frame_ns: int) -> list[Trial]:
    """A trial is whole if the protocol went on from it. After a pause it is shown again."""
    assert session.setup.plan is not None
    steps = {number: step for number, step in enumerate(session.setup.plan.step) if isinstance(step, Trials)}
    scenes = [record for record in session.protocol_records if isinstance(record, Issued)]
    left = {before.scene for before, after in pairwise(scenes) if after.position[:2] > before.position[:2]}
    turns_ns = [record.time_ns for record in session.records if isinstance(record, Disturbed)]
    trials = []
    for showing in showings(session.records, last_frame_ns):
        if (scene := showing.scene) and scene.trial:
            earlier = [step for number, step in steps.items() if number < scene.position.step]
            step = steps[scene.position.step]
            trials.append(
                Trial(
                    step.block or str(len(earlier) + 1),
                    sum(len(each.loaded) for each in earlier) + scene.position.done + 1,
                    step.loaded[scene.trial.number],
                    showing.start_ns,
                    showing.end_ns,
                    scene.trial.corner_px,
                    scene.trial.size_px,
                    press_ns=next((press.time_ns for press in showing.presses), None),
                    is_interrupted=scene.scene not in left
                    or any(showing.start_ns < turn_ns <= showing.end_ns + DISTURBANCE_LEAD_NS for turn_ns in turns_ns),
                )
            )
    return trials


def _marked(session: LiveSession, last_frame_ns: int) -> list[Trial]:
    """The stimulus is the whole screen. An empty mark only ends the trial before."""
    assert session.device is not None
    marks = sorted((record for record in session.records if isinstance(record, Marked)), key=lambda m: m.time_ns)
    ends_ns = [*(mark.time_ns for mark in marks), max(last_frame_ns, *(mark.time_ns for mark in marks), 0)][1:]
    spans, size_px = [each for each in zip(marks, ends_ns, strict=True) if each[0].text], session.device.screen_px
    return [
        Trial(MARKS_BLOCK, number, Stimulus(name=mark.text, size_px=size_px), mark.time_ns, end_ns, (0, 0), size_px)
        for number, (mark, end_ns) in enumerate(spans, 1)
    ]
