"""Sessions from the real protocol and recorder, with the simulated participant in front of them."""

from gazekit.collector.simulated import simulate_session
from gazekit.protocols.plan import Circles, Holds, Plan
from gazekit.recording.device import Device

LAPTOP = Device(kind="laptop", screen={"width_px": 1920, "height_px": 1080})


def test_each_click_in_time_gives_a_sample_from_its_fixation(study, build):
    simulate_session(study, "p01", "laptop", LAPTOP, Plan(name="explicit", step=(Circles(targets=12),)))
    events = study.sessions()[0].events()
    dataset = build()
    assert dataset.table(["sample"])["sample"].to_pylist() == [
        n for n, event in enumerate(events) if not event.rejected
    ]
    assert dataset.samples >= 12 and not dataset.sessions[0].notices
    for row in dataset.table().to_pylist() + dataset.table(part="extras").to_pylist():
        event = events[row["sample"]]
        assert (row["target_x_px"], row["target_y_px"]) == event.target_px
        assert event.fixation_ns[0] <= row["time_ns"] <= event.fixation_ns[1]


def test_a_hold_keeps_every_frame(study, build):
    simulate_session(study, "p01", "laptop", LAPTOP, Plan(name="validation", step=(Holds(targets=4),)))
    dataset = build()
    holds = dataset.table(["sample", "fixation_frames"]).to_pandas().set_index("sample").fixation_frames
    assert len(holds) == 4 and holds.min() > 4
    assert dataset.table(["sample"], "extras").to_pandas().groupby("sample").size().to_dict() == holds.to_dict()
