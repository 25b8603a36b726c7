"""The two commands to begin with: `demo` and `start`."""

from pathlib import Path
from typing import Annotated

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

app = typer.Typer()


@app.command()
def demo(models: ModelsOption = None, study: StudyOption = Path("gazekit-demo")) -> None:
    """See the whole job run on a simulated participant, with no camera or screen."""
    from gazekit.evaluation.evaluate import evaluate
    from gazekit.recording.study import Study
    from gazekit.workflows import demo as workflow

    use_models(models)
    out.print(
        "A simulated participant follows the circles on a laptop and a tablet. gazekit records, builds and trains."
    )
    with progress_bars() as progress:
        run = workflow.demo(Study(study), progress)
    print_errors("Held-out error", evaluate(run))
    out.print("The participant is simulated: a cartoon, whose eyes are easier to read than real ones.")
    out.print(f"Reports: {study / 'dataset/report.html'} and {run.folder / 'report.html'}")
    out.print("With a real camera, the next command gives you a live gaze dot within a minute.")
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
    """Get a live gaze dot at this computer: nine circles the first time, and straight to the dot after that."""
    from gazekit.recording.study import Study
    from gazekit.workflows import collect
    from gazekit.workflows import start as workflow

    use_models(models)
    opened = Study(study)
    participant = questions.participant_name(opened, participant, new)
    device = questions.device_name(
        opened, device or workflow.this_device(opened, participant, monitor), new or device is None
    )
    dialogue = workflow.Dialogue(
        ask_consent=lambda: questions.ask_consent(opened, participant, consent),
        ask_diagonal=_ask_diagonal,
        progress_bars=progress_bars,
        on_scores=lambda scores: print_errors("Held-out error, before those circles were fitted in too", scores),
        say=out.print,
    )
    options = collect.Options(camera=camera, monitor=monitor, kind=kind, diagonal_in=diagonal)
    run = workflow.start(opened, participant, device, options, dialogue, more)
    out.print(f"The model is the run {run.name}. For more circles, run: gazekit start --more")
    which_camera = ["--camera", camera] * (camera != "0")
    next_step("track", study, run.name, "--device", device, *which_camera, "--out", "gaze.csv")


def _ask_diagonal(usual_in: float) -> float | None:
    return float(typer.prompt("The screen's diagonal, in inches", usual_in, type=float)) if interactive() else None
