"""The command that turns recordings into findings."""

from pathlib import Path
from typing import Annotated

import typer

from gazekit.choices import DriftFrom, ExportFormat
from gazekit.cli.console import out, progress_bars
from gazekit.cli.options import (
    DEFAULT_STUDY,
    ClusterOption,
    JobsOption,
    ModelsOption,
    ParticipantsOption,
    StudyOption,
    use_models,
)
from gazekit.wording import counted, listed, some

app = typer.Typer()


@app.command()
def export(
    run: Annotated[
        str | None, typer.Argument(help="Default: the best model for each session.", show_default=False)
    ] = None,
    format: Annotated[ExportFormat, typer.Option(help="csv comes with a report.")] = "csv",
    folder: Annotated[Path, typer.Option("--out", metavar="DIR", help="An earlier export there is replaced.")] = Path(
        "export"
    ),
    participant: ParticipantsOption = None,
    areas: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: those that the sessions were recorded with.")
    ] = None,
    drift: Annotated[
        DriftFrom, typer.Option(help="Which dots correct a block: around it, before it, or none.")
    ] = "both",
    max_error: Annotated[float, typer.Option(metavar="DEG", help="A block with worse accuracy is excluded.")] = 4,
    max_loss: Annotated[
        float, typer.Option(min=0, max=1, help="So is a block or a trial that loses a larger share of its gaze.")
    ] = 0.3,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Write gaze, trials, fixations, dwell times and quality for R or pandas, or as BIDS."""
    from gazekit.analysis.session_model import OWN_DOTS, UNCALIBRATED
    from gazekit.recording.study import Study
    from gazekit.workflows import export as workflow
    from gazekit.workflows.models import load_run

    use_models(models)
    with progress_bars() as progress:
        made = workflow.export(
            Study(study),
            folder,
            load_run(Study(study), run) if run else None,
            format=format,
            participants=listed(participant),
            areas=areas,
            drift=drift,
            max_error_deg=max_error,
            max_data_loss=max_loss,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    quality, accuracy_deg = made.quality, made.quality["accuracy_deg"].dropna()
    whom = counted(quality["participant"].nunique(), "participant")
    out.print(f"Wrote {counted(quality['trials'].sum(), 'trial')} of {whom} into {folder}")
    accuracy = f"Median accuracy: {accuracy_deg.median():.1f}°" if len(accuracy_deg) else "No check tells the accuracy"
    excluded = f"{quality['excluded'].sum()} of {len(quality)} blocks and {counted(made.excluded_trials, 'trial')}"
    out.print(f"{accuracy}. Excluded: {excluded}, for {quality['rule'][0]}.")
    if quality["excluded"].all():
        words = "Nothing is left to analyse. For another rule, pass --max-error or --max-loss."
        out.print(words, style="yellow", soft_wrap=False)
    remarks = {
        OWN_DOTS: "No run knows {}, so a quick model was fitted. For the best, first run build-dataset and train.",
        UNCALIBRATED: "{} had no calibration, and got the shipped model. Put circles into the protocol.",
    }
    for model, remark in remarks.items():
        if names := list(quality["participant"][quality["model"] == model].unique()):
            out.print(remark.format(some(names)), style="yellow", soft_wrap=False)
    if made.doubtful_areas:
        words = f"Too small or too close for some participants' error: {some(list(made.doubtful_areas))}."
        out.print(words, style="yellow", soft_wrap=False)
    if made.has_areas and not areas:
        out.print("The areas are those that the sessions were recorded with. For others, pass --areas.")
    if made.left_out:
        words = f"Left out {counted(len(made.left_out), 'session')}: {some(list(made.left_out))}."
        out.print(f"{words} The messages above say why.", style="bold red", soft_wrap=False)
    if format == "csv":
        out.print(f"Next: open {folder / 'report.html'}")
