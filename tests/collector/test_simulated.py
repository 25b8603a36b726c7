import numpy as np

from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.activity import Activity
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.holds import Holds
from gazekit.recording.devices.device import Device

LAPTOP = Device(kind="laptop", screen={"width_px": 1600, "height_px": 1000})


def test_the_pupils_follow_the_target():
    def pupil_px(look_px):
        rows, columns = np.nonzero(SimulatedParticipant("p01", LAPTOP).frame(look_px)[:, :325].max(axis=2) < 30)
        return np.array([columns.mean(), rows.mean()])

    # The camera faces the person, so the screen's right is the picture's left.
    across, down = pupil_px((1600, 1000)) - pupil_px((0, 0))
    assert across < -3 and down > 2


def test_it_sits_through_every_kind_of_step_the_same_way_for_a_seed(study, build):
    plan = Protocol(name="all", step=(Circles(targets=4), Holds(targets=2), Activity(minutes=0.05)))
    for participant in ("p01", "p02"):
        simulate_session(study, participant, "laptop", LAPTOP, plan, seed=5)
    first, second = (session.events() for session in study.sessions())
    assert first == second and not any(event.rejected for event in first)
    assert [event.kind for event in first[:6]] == ["click"] * 4 + ["hold"] * 2 and first[-1].source == "implicit"
    assert sum(sample["source"] == "explicit" for sample in build()) == 12
