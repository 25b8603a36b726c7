"""The whole job on a simulated participant: no camera, screen or question."""

from gazekit.collector.simulated import simulate_session
from gazekit.errors import GazekitError
from gazekit.progress import Progress, silent
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.recording.devices.device import Device
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.workflows.models import build_dataset, train

PARTICIPANT = "simulated"
SESSIONS = (80, 30)
"""Circles on each device. The last session is held out."""
DEVICES = {
    "laptop": Device.model_validate(
        {
            "kind": "laptop",
            "screen": {"width_px": 1920, "height_px": 1080, "diagonal_in": 14},
            "camera": {"x_mm": 155, "y_mm": -8, "width_px": 640, "height_px": 480, "fov_deg": 55},
        }
    ),
    "tablet": Device.model_validate(
        {
            "kind": "tablet",
            "screen": {"width_px": 2360, "height_px": 1640, "diagonal_in": 10.9},
            "camera": {"x_mm": 114, "y_mm": -7, "width_px": 640, "height_px": 480, "fov_deg": 65},
        }
    ),
}


def demo(study: Study, progress: Progress = silent) -> Run:
    """Records what the study lacks of the simulated sessions, builds, and trains the run `demo`."""
    if set(study.participant_names()) - {PARTICIPANT} or set(study.device_names()) - set(DEVICES):
        raise GazekitError(
            f"{study.root} is in use, and simulated faces must not get into it. Pass --study a new folder."
        )
    recorded = [session.device_name for session in study.sessions()]
    for number, (name, device) in enumerate(DEVICES.items()):
        for session, circles in list(enumerate(SESSIONS))[recorded.count(name) :]:
            plan = Protocol(name="explicit", step=(Circles(targets=circles),))
            simulate_session(study, PARTICIPANT, name, device, plan, 10 * number + session, progress)
    build_dataset(study, progress=progress)
    return train(study, name="demo", overwrite=True, progress=progress)
