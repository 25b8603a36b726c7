import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.dataset.build.candidates import WINDOW_NS, find_candidates
from gazekit.dataset.settings import BuildSettings
from gazekit.geometry.screen import Screen
from gazekit.recording.session import Event

MS = 10**6
SCREEN = Screen.with_camera_at((100, 100), (100, 100), (50, 0))
TIMES_NS = np.array([0, 30, 70, 100, 130, 500]) * MS


def found(events, times_ns=TIMES_NS, **settings):
    candidates = find_candidates(events, times_ns, SCREEN, BuildSettings(**settings))
    return [each.reason or each.frames.tolist() for each in candidates]


def test_same_frame_takes_the_nearest_within_the_largest_gap():
    events = [Event("click", "implicit", (1, 1), ms * MS) for ms in (45, 55, 300)]
    assert found(events, align="same-frame") == [[1], [2], "no_frame"]
    assert found(events, align="same-frame", max_gap_ms=200) == [[1], [2], [4]]


def test_each_frame_takes_its_nearest_tracker_sample():
    events = [Event("gaze", "implicit", (1, 1), ms * MS) for ms in (20, 28, 36, 68, 300)]
    assert found(events) == ["frame_taken", [1], "frame_taken", [2], "no_frame"]


@pytest.mark.parametrize(("align", "frames"), [("window", [2, 1, 3]), ("same-frame", [2])])
def test_an_explicit_click_starts_at_its_current_frame_and_stays_in_the_fixation(align, frames):
    assert found([Event("click", "explicit", (1, 1), 95 * MS, fixation_ns=(20 * MS, 110 * MS))], align=align) == [
        frames
    ]


def test_a_hold_has_all_its_frames_with_the_middle_first():
    hold = Event("hold", "explicit", (1, 1), 0, fixation_ns=(0, 150 * MS))
    assert found([hold], align="same-frame") == [[2, 3, 1, 4, 0]]


def test_events_that_need_no_frame_keep_their_reason():
    events = [
        Event("key", "implicit", None, 0),
        Event("key", "implicit", (101, 1), 0),
        Event("key", "explicit", (1, 1), 0, rejected="late"),
    ]
    assert found(events) == ["no_target", "off_screen", "late"]


@given(st.lists(st.integers(0, 5000 * MS), max_size=60), st.integers(-2000 * MS, 7000 * MS), st.integers(0, 10**18))
def test_a_window_holds_only_frames_around_its_event_on_any_clock(times_ns, event_ns, offset_ns):
    times_ns = np.sort(np.array(times_ns, np.int64))
    (frames,) = found([Event("touch", "implicit", (1, 1), event_ns)], times_ns)
    assert [frames] == found([Event("touch", "implicit", (1, 1), event_ns + offset_ns)], times_ns + offset_ns)
    assert frames == "no_frame" or all(WINDOW_NS[0] <= times_ns[frame] - event_ns <= WINDOW_NS[1] for frame in frames)
