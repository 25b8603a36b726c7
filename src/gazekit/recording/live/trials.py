"""A session's trials: those of its protocol, or the stretches between the marks of a user's own program."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gazekit.protocols.scene import Point
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.live.events import DISTURBANCE_LEAD_NS, Showing, showings
from gazekit.recording.live.log import Disturbed, Issued, Marked, Record
from gazekit.recording.live.session import LiveSession
from gazekit.recording.live.setup import Setup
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
    listed_in: str = ""
    """The folder or list that its step names."""


def trials_of(session: Session) -> list[Trial]:
    if not isinstance(session, LiveSession):
        return []
    last_frame_ns = int(session.frame_times_ns().max(initial=0))
    return _shown(session, last_frame_ns) if session.setup.plan else _marked(session, last_frame_ns)


def stimuli_of(session: Session) -> list[tuple[str, Stimulus]]:
    """All that it showed or was to show, each with the folder or list that it is from. This reads no video."""
    if not isinstance(session, LiveSession):
        return []
    if session.setup.plan is None:
        return [(trial.listed_in, trial.stimulus) for trial in _marked(session, 0)]
    steps = (step for step in session.setup.plan.step if isinstance(step, Trials))
    return [(step.stimuli, stimulus) for step in steps for stimulus in step.loaded]


def trial_showings(
    setup: Setup, records: Sequence[Record | None], last_frame_ns: int = 0
) -> Iterator[tuple[Issued, Showing, bool]]:
    """Each showing of a trial, and whether it was interrupted by a pause, or by a turn of the device.

    Only a device in the hand has been turning for a while when that is noticed. A window moves at once.
    """
    scenes = [record for record in records if isinstance(record, Issued)]
    left = {before.scene for before, after in pairwise(scenes) if after.position[:2] > before.position[:2]}
    turns_ns = [record.time_ns for record in records if isinstance(record, Disturbed)]
    lead_ns = DISTURBANCE_LEAD_NS if setup.stage.handheld else 0
    for showing in showings(records, last_frame_ns):
        if (scene := showing.scene) and scene.trial:
            is_turned = any(showing.start_ns < turn_ns <= showing.end_ns + lead_ns for turn_ns in turns_ns)
            yield scene, showing, is_turned or scene.scene not in left


def _shown(session: LiveSession, last_frame_ns: int) -> list[Trial]:
    assert session.setup.plan is not None
    steps = {number: step for number, step in enumerate(session.setup.plan.step) if isinstance(step, Trials)}
    trials = []
    for scene, showing, is_interrupted in trial_showings(session.setup, session.protocol_records, last_frame_ns):
        assert scene.trial is not None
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
                is_interrupted=is_interrupted,
                listed_in=step.stimuli,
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
