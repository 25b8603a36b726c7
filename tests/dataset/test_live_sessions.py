"""Sessions from the real protocol and recorder, with the simulated participant in front of them."""

import re

import pytest

from gazekit.collector.simulated import simulate_session
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.activity import Activity
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.holds import Holds
from gazekit.recording.devices.device import Device

LAPTOP = Device(kind="laptop", screen={"width_px": 1920, "height_px": 1080})


def test_each_click_in_time_gives_a_sample_from_its_fixation(study, build):
    simulate_session(study, "p01", "laptop", LAPTOP, Protocol(name="explicit", step=(Circles(targets=12),)))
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
    simulate_session(study, "p01", "laptop", LAPTOP, Protocol(name="validation", step=(Holds(targets=4),)))
    dataset = build()
    holds = dataset.table(["sample", "fixation_frames"]).to_pandas().set_index("sample").fixation_frames
    assert len(holds) == 4 and holds.min() > 4
    assert dataset.table(["sample"], "extras").to_pandas().groupby("sample").size().to_dict() == holds.to_dict()


def test_the_report_counts_each_kinds_own_minutes_and_names_a_missing_video(study, build):
    plan = Protocol(name="mixed", step=(Circles(targets=6), Activity(minutes=0.4), Holds(targets=4)))
    folder = simulate_session(study, "p01", "laptop", LAPTOP, plan)
    page = (build().folder / "report.html").read_text("utf-8")
    rates = dict(re.findall(r"(explicit \w+)</td>(?:\s*<td[^>]*>[\d.]+</td>){2}\s*<td[^>]*>([\d.]+)", page))
    assert float(rates["explicit click"]) == pytest.approx(
        60 / 1.87, rel=0.05
    )  # to shrink, press and see that it counted
    assert float(rates["explicit hold"]) == pytest.approx(60 / 1.8, rel=0.05)

    (folder / "video-0001.mp4").unlink()
    assert "video-0001.mp4 is missing" in (build().folder / "report.html").read_text("utf-8")
