import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from gazekit.protocols.scene import Target
from gazekit.recording.live.events import decide_events
from gazekit.recording.live.log import Disturbed, Issued, Pressed, Shown, encode_record, read_log

MS = 1_000_000


def shown(scene, ms, **what):
    return [Issued(scene=scene, **what), Shown(time_ns=ms * MS, scene=scene)]


def circle(scene, ms, x):
    return shown(scene, ms, source="explicit", target=Target("circle", (x, 5), 1000 * MS))


def hold(scene, ms):
    return shown(scene, ms, source="explicit", target=Target("hold", (1, 1), 800 * MS, 1000 * MS))


def click(ms):
    return Pressed(time_ns=ms * MS, kind="click", point_px=(9, 9))


def reasons(records, last_frame_ms=0):
    return [event.rejected for event in decide_events(records, last_frame_ms * MS)]


LOG = [*circle(1, 0, 100), click(1000), *circle(2, 1100, 200), click(2100), *circle(3, 2200, 300), click(3200)]


def test_the_label_is_the_dot_and_its_span_ends_with_its_scene():
    first, *_ = decide_events(LOG, 0)
    assert (first.target_px, first.time_ns, first.fixation_ns) == ((100, 5), 1000 * MS, (600 * MS, 1100 * MS - 1))


def test_only_the_first_press_in_time_counts():
    after = shown(2, 800, source="explicit")
    assert reasons([*circle(1, 0, 1), click(749), click(750), click(790), *after, click(900)]) == [
        "too_early",
        None,
        "repeated",
        "repeated",
    ]
    assert reasons([*circle(1, 0, 1), click(1500)]) == [None]
    assert reasons([*circle(1, 0, 1), click(1501), *shown(2, 1510, source="explicit"), click(1600)]) == ["too_late"] * 2


def test_a_scene_that_never_appeared_labels_nothing():
    assert reasons([circle(1, 0, 1)[0], click(1000)]) == ["no_target"]


def test_a_hold_counts_only_if_it_showed_to_its_end():
    assert reasons([*hold(1, 0), *hold(2, 1800), *shown(3, 3500), *hold(4, 5000)], 6000) == [None, *["interrupted"] * 2]


def test_a_key_takes_the_focus_that_showed_at_its_time():
    keys = [Pressed(time_ns=ms * MS, kind="key") for ms in (50, 150)]
    events = decide_events(
        [*shown(1, 0, source="implicit", focus_px=(3, 4)), *shown(2, 100, source="implicit"), *keys], 0
    )
    assert [(event.target_px, event.rejected) for event in events] == [((3, 4), None), (None, "no_caret")]


def test_a_turn_voids_the_moments_before_it():
    assert reasons([*LOG, Disturbed(time_ns=3300 * MS)]) == [None, "screen_changed", "screen_changed"]


@given(st.data())
def test_a_cut_or_garbled_log_loses_samples_and_never_changes_one(data):
    content = bytearray(b"".join(map(encode_record, LOG)))
    for _ in range(data.draw(st.integers(0, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.sampled_from(b"0179\n\xff"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        path.write_bytes(content[: data.draw(st.integers(len(content) // 2, len(content)))])
        samples = {(event.time_ns, event.target_px) for event in decide_events(read_log(path), 0) if not event.rejected}
    assert samples <= {(event.time_ns, event.target_px) for event in decide_events(LOG, 0)}
