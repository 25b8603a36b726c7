"""The steps of `gazekit start`: circles, a model, and the live dot, for one person at one computer."""

from pathlib import Path

from gazekit.dataset.reader import Dataset
from gazekit.dataset.settings import BuildSettings
from gazekit.errors import GazekitError
from gazekit.face.normalization import Normalization
from gazekit.progress import Progress, silent
from gazekit.protocols.protocol import Circles, Plan
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.tracking.dot import DotView
from gazekit.tracking.tracker import Tracker
from gazekit.workflows.models import train
from gazekit.workflows.track import open_window

CIRCLES = 40
PLAN = Plan(name="explicit", step=(Circles(targets=CIRCLES, head_prompt_every=8),))
ENOUGH_CIRCLES = 20


def circles_recorded(study: Study, participant: str, device: str) -> int:
    theirs = (s for s in study.sessions() if (s.participant, s.device_name) == (participant, device))
    return sum(event.source == "explicit" and not event.rejected for session in theirs for event in session.events())


def fit(study: Study, participant: str, progress: Progress = silent) -> Run:
    """On all that the person has recorded, on any device. A dataset that is there keeps its settings."""
    from gazekit.dataset.build.builder import build_dataset

    try:
        settings = Dataset.open(study).settings
        settings = settings.model_copy(update={"normalization": Normalization(face_px=settings.normalization.face_px)})
    except GazekitError:
        settings = BuildSettings()
    dataset = build_dataset(study, settings, progress=progress).dataset
    devices = {s.device_name for s in dataset.sessions if s.participant == participant and s.device and s.samples}
    return train(study, participants=[participant], devices=sorted(devices), progress=progress)


def show_dot(run: Run, participant: str, device: str, camera: int | str | Path, monitor: int | None) -> bool:
    """Until the person leaves. True where they asked for more circles."""
    with (
        Tracker(run, participant=participant, device=device, camera=camera, loop=True) as tracker,
        open_window(tracker, monitor) as window,
    ):
        view = DotView(tracker, window, learn=True, offer_more=True)
        for _ in view:
            pass
    return view.wants_more
