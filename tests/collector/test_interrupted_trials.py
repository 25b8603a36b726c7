"""Whenever a session is paused or its device turns, each trial gets one whole showing, after its fixation cross."""

from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gazekit.collector.recorder import Destination, Recorder, session_info
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.scene import Press, Stage
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.devices.device import Device
from gazekit.recording.live.events import showings
from gazekit.recording.live.resuming import is_whole, rest_of
from gazekit.recording.live.setup import Setup
from gazekit.recording.live.trials import trials_of
from gazekit.recording.study import Study, open_session

MS = 1_000_000


def step(names):
    loaded = tuple(Stimulus(name=name, lines=(name,), size_px=(1200, 100)) for name in names)
    return Trials(stimuli="any", loaded=loaded, seconds=0.6, cross_s=0.3, shuffle=True)


def record(folder, kind, troubles, **rest):
    """`troubles` has what happens at each tenth of a second."""
    device, plan = (
        Device(kind=kind, screen={"width_px": 800, "height_px": 600}),
        Protocol(name="t", step=(step("abc"), step("de"))),
    )
    setup = Setup(front_end="web", consent=None, stage=Stage(kind, 800, 600), plan=plan).model_copy(update=rest)
    recorder = Recorder.start(Destination(Study(folder), "p01", kind, device), setup, session_info("t"))
    runner, drawn = recorder.runner, None
    for tenth in range(1000):
        if drawn != runner.scene_id:
            recorder.shown(drawn := runner.scene_id, tenth * 100 * MS)
        now_ns, trouble = (tenth * 100 + 50) * MS, troubles.get(tenth)
        if trouble in ("turn", "turn and leave"):
            recorder.disturb(now_ns)
        elif trouble == "escape" and runner.scene.source:
            recorder.press(Press("key", now_ns, key="escape"))
        elif runner.scene.source is None:
            recorder.press(Press("key", now_ns, key="enter"))
        recorder.tick(now_ns + 40 * MS)
        if runner.finished or trouble == "turn and leave":
            break
    recorder.writer.end(recorder.completed)
    return open_session(recorder.writer.folder)


def whole_names(*sessions):
    return sorted(each.stimulus.name for session in sessions for each in trials_of(session) if not each.is_interrupted)


@pytest.mark.parametrize("kind", ["phone", "laptop"])
@given(troubles=st.dictionaries(st.integers(2, 90), st.sampled_from(["turn", "escape"]), max_size=3))
@example(troubles={22: "turn"})
@example(troubles={45: "turn"})
def test_every_trial_is_whole_once_and_follows_its_cross(tmp_path_factory, kind, troubles):
    session = record(tmp_path_factory.mktemp("study"), kind, troubles)
    assert whole_names(session) == list("abcde") and is_whole(session)
    for before, showing in pairwise(showings(session.records, 0)):
        if showing.scene and showing.scene.trial:
            assert before.scene.source == "viewing" and not before.scene.trial


def test_leaving_full_screen_on_a_laptop_spares_the_trial_before(tmp_path):
    assert [trial.is_interrupted for trial in trials_of(record(tmp_path, "laptop", {13: "turn"}))] == [False] * 5


def test_the_rest_of_a_session_begins_with_the_trial_that_a_turn_has_spoiled(tmp_path):
    first = record(tmp_path, "phone", {33: "turn and leave"})
    assert not is_whole(first) and len(whole_names(first)) == 1
    assert whole_names(first, record(tmp_path, "phone", {}, **rest_of(first))) == list("abcde")
