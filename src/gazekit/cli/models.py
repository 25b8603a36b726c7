"""Commands that fit and score models."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gazekit.cli.console import err, next_step, out, print_table, progress_bars
from gazekit.cli.options import (
    DEFAULT_STUDY,
    DeviceOption,
    FixedEffectsOption,
    OverwriteOption,
    ParticipantOption,
    ParticipantsOption,
    RunArgument,
    StudyOption,
)
from gazekit.cli.training_options import with_training_options
from gazekit.wording import counted, joined, listed

if TYPE_CHECKING:
    import pandas as pd

    from gazekit.runs.run import Run

app = typer.Typer()


@app.command()
@with_training_options
def train(options: dict[str, Any], study: StudyOption = DEFAULT_STUDY) -> None:
    """Fit a gaze estimator to the dataset, and report its error on held-out samples."""
    from gazekit.recording.study import Study
    from gazekit.runs.scores import stored_scores
    from gazekit.samples.catalogue import without
    from gazekit.workflows import models as workflow

    with progress_bars() as progress:
        run = workflow.train(Study(study), **options, progress=progress)
    if (scores := stored_scores(run)) is not None:
        print_errors("Held-out error", scores)
        if len(without(scores, run.info.seen)) < len(scores):
            out.print("These figures are from before the held-out samples were fitted in too.")
    _print_made(run, study, run.people[0], run.info.fits[0].devices[0])


@app.command()
def evaluate(
    run: RunArgument = None,
    devices: Annotated[str | None, typer.Option(metavar="a,b", help="Default: those of the run.")] = None,
    participant: ParticipantsOption = None,
    fixed_effects: FixedEffectsOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Report a run's error on samples that it had not seen."""
    from gazekit.evaluation import evaluate as evaluation
    from gazekit.recording.study import Study
    from gazekit.runs import scores
    from gazekit.runs.choice import run_to_work_on

    opened = run_to_work_on(Study(study), run, listed(participant))
    found = evaluation.evaluate(opened, listed(participant), listed(devices), fixed_effects)
    if as_json:
        typer.echo(json.dumps(scores.as_json(found)))
    else:
        print_errors(f"Error of {opened.name} on samples that it had not seen", found)
        _suggest_use(opened, study, *found[["participant", "device"]].iloc[0])


@app.command()
def adapt(
    run: RunArgument = None,
    participant: ParticipantOption = None,
    device: DeviceOption = None,
    samples: Annotated[int | None, typer.Option(min=1, metavar="K", help="The earliest K. Default: all.")] = None,
    name: Annotated[str | None, typer.Option(help="Of the new run.")] = None,
    overwrite: OverwriteOption = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Fit a run to a new participant or device from a few samples, without retraining. It gives a new run."""
    from gazekit.recording.study import Study
    from gazekit.runs.choice import run_to_work_on
    from gazekit.training import adapt as adapting

    opened = run_to_work_on(Study(study), run, [participant] if participant else [])
    adapted = adapting.adapt(opened, participant, device, samples, name, overwrite)
    grouping = adapted.grouping
    out.print(f"Adapted to {grouping.participant} on {grouping.device} from {counted(adapted.samples, 'sample')}.")
    if len(adapted.scores):
        print_errors("Error on their other samples", adapted.scores)
    else:
        out.print("No sample is left to measure its error on. For that, record a validation and run: gazekit evaluate")
    _print_made(adapted.run, study, grouping.participant, grouping.device)


def print_errors(title: str, scores: "pd.DataFrame") -> None:
    from gazekit.runs.scores import ERRORS, FLATTERS, is_useless, means, test_sessions

    def cells(name: str, row: Mapping[str, Any]) -> list[str]:
        errors = (f"{row[column]:.{0 if column == 'error_px' else 2}f}".replace("nan", "–") for column in ERRORS)
        return [name, row["test_session"], f"{row['samples']:,.0f}", *errors]

    devices = means(scores, ["device"])
    rows = [cells(name, row) for name, row in devices.iterrows()]
    if len(rows) > 1:
        totals = dict.fromkeys(ERRORS, "mean") | {"samples": "sum"}
        rows.append(cells("mean", {**devices.agg(totals), "test_session": test_sessions(scores["test_session"])}))
    print_table(title, ["Device", "Session", "Samples", "Error °", "cm", "px", "Always the centre °"], rows, 2)
    if (scores["test_session"] == "same").any():
        out.print(FLATTERS, soft_wrap=False)
    if useless := list(devices.index[is_useless(devices)]):
        err.print(
            f"On {joined(useless, 'and')} this is hardly better than always answering the centre. The dataset's "
            "report.html shows whether the eyes were sharp and followed the targets. More circles may help.",
            style="yellow",
            soft_wrap=False,
        )


def _print_made(run: "Run", study: Path, participant: str, device: str) -> None:
    out.print(f"Saved the run {run.name}; see {run.folder / 'report.html'}")
    _suggest_use(run, study, participant, device)


def _suggest_use(run: "Run", study: Path, participant: str, device: str) -> None:
    whose = ["--participant", participant] if len(run.people) > 1 else []
    described = run.info.devices.get(device) or run.study.described(device, participant)
    if described is None:
        next_step("predict", study, run.name, "patches.npz", *whose, "--out", "gaze.csv")
    elif run.study.stimuli.exists():
        next_step("export", study)
    elif described.kind == "phone":  # its page offers "See your gaze"
        next_step("serve --lan", study, "--participant", participant)
    else:
        next_step("track", study, run.name, *whose, "--device", device)
