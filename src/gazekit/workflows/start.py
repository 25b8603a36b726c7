"""`gazekit start`: circles, a model, and the live dot, for one person at one computer."""

import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gazekit.analysis.checks import eyes_followed
from gazekit.choices import RecipeName
from gazekit.dataset.reader import Dataset
from gazekit.dataset.settings import BuildSettings
from gazekit.display.screens import find_monitor
from gazekit.errors import GazekitError
from gazekit.face.normalization import Normalization
from gazekit.progress import Progress
from gazekit.protocols.protocol import FIVE_DOTS, Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.recording.devices.device import PRESETS
from gazekit.recording.live.session import Recorded
from gazekit.recording.live.setup import Consent
from gazekit.recording.study import Study
from gazekit.runs.choice import choose_run, has_learned
from gazekit.runs.run import Run
from gazekit.tracking.stream import GazeStream
from gazekit.workflows.collect import Options, collect, require_hardware
from gazekit.workflows.models import train
from gazekit.workflows.track import dot_view

if TYPE_CHECKING:
    import pandas as pd

FIRST_CIRCLES = Protocol(name="explicit", step=(Circles(targets=9),))
MORE_CIRCLES = Protocol(name="explicit", step=(Circles(targets=40, head_prompt_every=8),))
ENOUGH_CIRCLES = 7
REFINE = "This is a first, rough model. Press C for 40 more circles, which make it better."
NOT_FOLLOWED = "Your eyes did not seem to follow the circles, so the dot may be far off. Press C, and look at each one."


@dataclass(frozen=True)
class Dialogue:
    """How the workflow asks and tells the person."""

    ask_consent: Callable[[], Consent]
    ask_diagonal: Callable[[float], float | None]
    """Given the usual one, in inches."""
    progress_bars: Callable[[], AbstractContextManager[Progress]]
    on_scores: Callable[["pd.DataFrame"], None]
    say: Callable[[str], None]


def start(study: Study, participant: str, device: str, options: Options, dialogue: Dialogue, more: bool = False) -> Run:
    """Until the person leaves the dot. With `more`, circles come first even where there is a run."""
    run = choose_run(study, participant, device)
    run = run if run and has_learned(run, participant, device) else None
    circles = MORE_CIRCLES if more else None
    if not (more or run) and _circles_recorded(study, participant, device) < ENOUGH_CIRCLES:
        circles = FIRST_CIRCLES
    if circles:
        require_hardware(options)
    while True:
        recorded = circles and _record(study, participant, device, replace(options, protocol=circles), dialogue, run)
        if recorded or run is None:
            run = _fit_and_report(study, participant, dialogue, "quick")
        headline = None if not recorded else REFINE if circles is FIRST_CIRCLES else ""
        if recorded and not eyes_followed(study, recorded.folder):
            dialogue.say(headline := NOT_FOLLOWED)
        else:
            dialogue.say("The dot shows where you look. In its window, C records more circles, which make it better.")
        if not _show_dot(run, participant, device, options, headline):
            break
        circles = MORE_CIRCLES
    if run.info.settings.recipe == "quick" or _has_new_dots(run, participant):
        dialogue.say("Refining the model with all that you have recorded, for next time.")
        run = _fit_and_report(study, participant, dialogue, "default")
    return run


def load_libraries() -> None:
    """Those that a build and a fit need, which take longer to import than those take to run."""
    for module in ("dataset.build.builder", "dataset.report.pictures", "training.train"):
        importlib.import_module(f"gazekit.{module}")


def _has_new_dots(run: Run, participant: str) -> bool:
    sessions = (session for session in run.study.sessions() if session.participant == participant)
    return any(each.info.protocol == FIVE_DOTS.name and each.info.id not in run.info.seen for each in sessions)


def this_device(study: Study, participant: str, monitor_number: int | None) -> str:
    """The described device that has this monitor's resolution, or else a free name after its kind."""
    monitor, names = find_monitor(monitor_number), study.device_names()
    devices = {name: study.described(name, participant) for name in names}
    same = [name for name, device in devices.items() if device and device.screen_px == monitor.size_px]
    if len(same) > 1:
        raise GazekitError(f"This screen could be any of {', '.join(same)}. Name it with --device.")
    free = (monitor.likely_kind + (str(n) if n > 1 else "") for n in range(1, len(names) + 2))
    return same[0] if same else next(name for name in free if name not in names)


def _record(
    study: Study, participant: str, device: str, options: Options, dialogue: Dialogue, run: Run | None
) -> Recorded | None:
    """None where the person left before anything was recorded."""
    consent, monitor, diagonal_in = dialogue.ask_consent(), find_monitor(options.monitor), options.diagonal_in
    if not (diagonal_in or monitor.size_mm or study.described(device, participant)):
        diagonal_in = dialogue.ask_diagonal(PRESETS[monitor.likely_kind].diagonal_in)
    load_libraries()
    recorded = collect(study, participant, device, consent, replace(options, diagonal_in=diagonal_in))
    if run is None and (count := _circles_recorded(study, participant, device)) < ENOUGH_CIRCLES:
        raise GazekitError(f"{count} circles are recorded, and it takes {ENOUGH_CIRCLES}. Run this again.")
    return recorded


def _fit_and_report(study: Study, participant: str, dialogue: Dialogue, recipe: RecipeName) -> Run:
    from gazekit.runs.scores import stored_scores

    with dialogue.progress_bars() as progress:
        try:
            run = fit(study, participant, recipe, progress)
        except GazekitError as error:
            raise GazekitError(f"{error}\nTo record more circles, run: gazekit start --more") from error
    if (scores := stored_scores(run)) is not None:
        dialogue.on_scores(scores)
    return run


def _circles_recorded(study: Study, participant: str, device: str) -> int:
    theirs = study.sessions_at(participant, device)
    return sum(event.source == "explicit" and not event.rejected for session in theirs for event in session.events())


def fit(study: Study, participant: str, recipe: RecipeName, progress: Progress) -> Run:
    """On all that the person has recorded, on any device. A dataset that is there keeps its settings."""
    from gazekit.dataset.build.builder import build_dataset

    try:
        settings = Dataset.open(study).settings
        settings = settings.model_copy(update={"normalization": Normalization(face_px=settings.normalization.face_px)})
    except GazekitError:
        settings = BuildSettings()
    dataset = build_dataset(study, settings, progress=progress).dataset
    devices = {s.device_name for s in dataset.sessions if s.participant == participant and s.device and s.samples}
    # After a quick fit, the person is waiting for the dot.
    hurried: dict[str, Any] = {"holdout": "none", "jobs": 1} if recipe == "quick" else {}
    return train(
        study, participants=[participant], devices=sorted(devices), recipe=recipe, progress=progress, **hurried
    )


def _show_dot(run: Run, participant: str, device: str, options: Options, headline: str | None) -> bool:
    """Until the person leaves. True where they asked for more circles."""
    with (
        GazeStream(run, participant=participant, device=device, camera=options.camera, loop=True) as tracker,
        dot_view(tracker, options.monitor, learn=True) as view,
    ):
        view.offer_more, view.headline = True, headline
        for _ in view:
            pass
    return view.wants_more
