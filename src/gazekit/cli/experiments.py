"""Commands that run the papers' experiments, and add other people's methods to them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from gazekit.choices import ExperimentName
from gazekit.cli.console import out, print_table, progress_bars
from gazekit.cli.options import DEFAULT_STUDY, OverwriteOption, StudyOption, in_words
from gazekit.cli.training_options import with_training_options
from gazekit.errors import unknown
from gazekit.wording import listed

if TYPE_CHECKING:
    from gazekit.experiments.results import Experiment

app = typer.Typer()


def _known(design: str) -> str:
    if design not in get_args(ExperimentName):
        raise typer.BadParameter(str(unknown("experiment", design, get_args(ExperimentName))))
    return design


@app.command()
@with_training_options
def experiment(
    design: Annotated[str, typer.Argument(metavar="NAME", callback=_known, help=in_words(ExperimentName))],
    *,
    samples: Annotated[
        str | None, typer.Option(metavar="1,20", help="From the target device or person. Default: the paper's.")
    ] = None,
    source_samples: Annotated[str | None, typer.Option(metavar="20,200", help="From each other device.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Default: 5 by person, or 10 within.")] = None,
    eyes: Annotated[
        int | None, typer.Option(min=1, help="So many left and right eyes of each person. The paper's is 1500.")
    ] = None,
    options: dict[str, Any],
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Run one of the papers' experiments on the study. After an interruption, the same command goes on."""
    from gazekit.recording.study import Study
    from gazekit.workflows import models as workflow

    options |= {"samples": listed(samples), "source_samples": listed(source_samples), "folds": folds, "eyes": eyes}
    with progress_bars() as progress:
        _print(workflow.experiment(Study(study), cast(ExperimentName, design), **options, progress=progress))


@app.command()
def score(
    experiment: Annotated[str, typer.Argument(help="An experiment's name or path.")],
    file: Annotated[
        Path,
        typer.Argument(help="CSV or Parquet: trial, participant, device, session, sample, pitch_rad, yaw_rad."),
    ],
    name: Annotated[str | None, typer.Option(help="Of the method. Default: the file's.")] = None,
    overwrite: OverwriteOption = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add predictions from outside to an experiment, as one more method."""
    from gazekit.experiments import scoring
    from gazekit.experiments.results import load_experiment
    from gazekit.recording.study import Study

    opened = load_experiment(Study(study), experiment)
    _print(scoring.score(opened, file, file.stem if name is None else name, overwrite))


def _print(experiment: "Experiment") -> None:
    from gazekit.experiments.report import REPORT_FILE, as_table

    summary = experiment.summary()
    # What all rows share goes into the title, which leaves room for long names.
    shared = [key for key in summary.columns.drop(["method", "error_deg", "sd_deg"]) if summary[key].nunique() == 1]
    of_all, table = as_table(summary[["method", *shared]]), as_table(summary.drop(columns=shared))
    notes = (f"{head.lower()}: {cell}" for head, cell in zip(of_all.columns[1:], of_all.rows[0][1:], strict=True))
    print_table(
        "; ".join([experiment.info.name, *notes]),
        table.columns,
        ([*map(str, row)] for row in table.rows),
        table.text_columns,
    )
    out.print(f"Wrote the tables, splits and predictions into {experiment.folder}")
    out.print(f"Next: open {experiment.folder / REPORT_FILE} for the plots, the tests and a methods paragraph.")
