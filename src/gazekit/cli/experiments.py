"""The command that runs the papers' experiments."""

from typing import Annotated, get_args

import typer

from gazekit.choices import ExperimentName, Source
from gazekit.cli.console import out, print_table, progress_bars
from gazekit.cli.options import (
    DEFAULT_STUDY,
    BackboneOption,
    ClusterOption,
    DevicesOption,
    EpochsOption,
    GroupOption,
    JobsOption,
    ParticipantsOption,
    RecipeOption,
    SeedOption,
    StudyOption,
    WeightsOption,
    listed,
)

app = typer.Typer()


@app.command()
def experiment(
    name: Annotated[ExperimentName, typer.Argument(metavar="NAME", help=", ".join(get_args(ExperimentName)))],
    devices: DevicesOption = None,
    participant: ParticipantsOption = None,
    source: Annotated[Source, typer.Option(help="What the first three experiments learn from.")] = "explicit",
    samples: Annotated[
        str | None, typer.Option(metavar="1,20", help="From the target device or person. Default: the paper's.")
    ] = None,
    source_samples: Annotated[str | None, typer.Option(metavar="20,200", help="From each other device.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Default: 5 by person, or 10 within.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="a,b", help="The models to compare. Default: the paper's.")
    ] = None,
    backbone: BackboneOption = None,
    weights: WeightsOption = None,
    recipe: RecipeOption = "default",
    epochs: EpochsOption = None,
    group: GroupOption = "participant",
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Run one of the papers' experiments on the study. After an interruption, the same command goes on."""
    from gazekit.experiments.report import heads, label_columns
    from gazekit.experiments.runner import run_experiment
    from gazekit.experiments.settings import ExperimentSettings
    from gazekit.recording.study import Study
    from gazekit.storage import validated
    from gazekit.workflows.models import build_for_recipe, with_backbone

    lists = {
        "devices": devices,
        "participants": participant,
        "samples": samples,
        "source_samples": source_samples,
        "models": model,
        "group": group,
    }
    options = {"source": source, "folds": folds, "weights": weights, "recipe": recipe, "epochs": epochs, "seed": seed}
    options = with_backbone(options | {key: listed(text) for key, text in lists.items()}, backbone)
    settings = validated(ExperimentSettings, options, "experiment")
    with progress_bars() as progress:
        build_for_recipe(Study(study), settings, jobs, cluster, progress)
        outcome = run_experiment(Study(study), name, settings, jobs=jobs, cluster=cluster, progress=progress)
    summary = outcome.summary
    rows = (
        [f"{cell:.2f}".replace("nan", "–") if isinstance(cell, float) else str(cell) for cell in row]
        for row in summary.itertuples(index=False)
    )
    print_table(name, heads(summary), rows, label_columns(summary))
    out.print(f"Wrote the tables as CSV into {outcome.folder}")
    out.print(f"Next: open {outcome.folder / 'report.html'} for the plots, the tests and a methods paragraph.")
