"""The two commands to begin with."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazekit.cli import questions
from gazekit.cli.console import interactive, next_step, out, progress_bars
from gazekit.cli.models import print_errors
from gazekit.cli.options import (
    DEFAULT_STUDY,
    CameraOption,
    ConsentOption,
    DeviceOption,
    DiagonalOption,
    KindOption,
    ModelsOption,
    MonitorOption,
    NewOption,
    ParticipantOption,
    StudyOption,
    use_models,
)
from gazekit.errors import GazekitError

if TYPE_CHECKING:
    from gazekit.recording.study import Study
    from gazekit.runs.run import Run

app = typer.Typer()


@app.command()
def demo(models: ModelsOption = None, study: StudyOption = Path("gazekit-demo")) -> None:
    """See the whole job run on a simulated participant, with no camera or screen."""
    from gazekit.evaluation.evaluate import evaluate
    from gazekit.recording.study import Study
    from gazekit.workflows import demo as api

    use_models(models)
    out.print(
        "A simulated participant follows the circles on a laptop and a tablet. gazekit records, builds and trains."
    )
    with progress_bars() as progress:
        run = api.demo(Study(study), progress)
    print_errors("Held-out error", evaluate(run))
    out.print("The participant is simulated: a cartoon, whose eyes are easier to read than real ones.")
    out.print(f"Reports: {study / 'dataset/report.html'} and {run.folder / 'report.html'}")
    out.print("With a real camera, the next command gives you a live gaze dot within four minutes.")
    next_step("start", DEFAULT_STUDY)


@app.command()
def start(
    participant: ParticipantOption = None,
    device: DeviceOption = None,
    camera: CameraOption = "0",
    more: Annotated[bool, typer.Option("--more", help="Record more circles first.")] = False,
    consent: ConsentOption = False,
    monitor: MonitorOption = None,
    kind: KindOption = None,
    diagonal: DiagonalOption = None,
    new: NewOption = False,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Get a live gaze dot at this computer: 40 circles the first time, and straight to the dot after that."""
    from gazekit.recording.study import Study
    from gazekit.workflows import collect
    from gazekit.workflows import start as api
    from gazekit.workflows.track import newest_run_for

    use_models(models)
    opened = Study(study)
    participant = questions.participant_name(opened, participant, new)
    device = questions.device_name(opened, device or _this_device(opened, participant, monitor), new or device is None)
    run = newest_run_for(opened, participant, device, seen_device=True)
    more = more or (run is None and api.circles_recorded(opened, participant, device) < api.ENOUGH_CIRCLES)
    while True:
        if more:
            agreed = questions.ask_consent(opened, participant, consent)
            diagonal = diagonal or _ask_diagonal(opened, device, monitor)
            options = collect.Options(api.PLAN, "pygame", camera, monitor, kind, diagonal)
            recorded = collect.collect(opened, participant, device, agreed, options)
            if (count := api.circles_recorded(opened, participant, device)) < api.ENOUGH_CIRCLES and run is None:
                raise GazekitError(f"{count} circles are recorded, and it takes {api.ENOUGH_CIRCLES}. Run this again.")
            run = None if recorded else run
        if run is None:
            run = _fit(opened, participant)
        out.print("The dot shows where you look. In its window, C records more circles, which make it better.")
        if not (more := api.show_dot(run, participant, device, camera, monitor)):
            break
    out.print(f"The model is the run {run.name}. For more circles, run: gazekit start --more")
    next_step("track", study, run.name, "--device", device, "--out", "gaze.csv")


def _fit(study: "Study", participant: str) -> "Run":
    from gazekit.evaluation.evaluate import stored_scores
    from gazekit.workflows import start as api

    with progress_bars() as progress:
        try:
            run = api.fit(study, participant, progress)
        except GazekitError as error:
            raise GazekitError(f"{error}\nTo record more circles, run: gazekit start --more") from error
    if (scores := stored_scores(run)) is not None:
        print_errors("Held-out error, before those circles were fitted in too", scores)
    return run


def _this_device(study: "Study", participant: str, number: int | None) -> str:
    """The described device that has this monitor's resolution, or else a free name after its kind."""
    from gazekit.display.screens import find_monitor

    monitor, names = find_monitor(number), study.device_names()
    devices = {name: study.described(name, participant) for name in names}
    same = [name for name, device in devices.items() if device and device.screen_px == monitor.size_px]
    if len(same) > 1:
        raise GazekitError(f"This screen could be any of {', '.join(same)}. Name it with --device.")
    free = (monitor.likely_kind + (str(n) if n > 1 else "") for n in range(1, len(names) + 2))
    return same[0] if same else next(name for name in free if name not in names)


def _ask_diagonal(study: "Study", device: str, number: int | None) -> float | None:
    """Only for a new device, whose size the system does not know."""
    from gazekit.display.screens import find_monitor
    from gazekit.recording.devices.device import PRESETS

    monitor = find_monitor(number)
    if study.device_file(device).exists() or monitor.size_mm or not interactive():
        return None
    return float(typer.prompt("The screen's diagonal, in inches", PRESETS[monitor.likely_kind].diagonal_in, type=float))
