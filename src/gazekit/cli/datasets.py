"""Commands that import recordings and build the dataset."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazekit.choices import Align, LandmarkerName
from gazekit.cli.console import next_step, out, print_table, progress_bars
from gazekit.cli.options import DEFAULT_STUDY, ClusterOption, JobsOption, ModelsOption, StudyOption, one_of, use_models
from gazekit.registries import IMPORTERS
from gazekit.wording import counted

if TYPE_CHECKING:
    from gazekit.dataset.reader import Dataset

MAX_LISTED = 30

app = typer.Typer()


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="A session, a tree of them, another study, an .npz or a data set.")],
    format: Annotated[str, one_of(IMPORTERS, "docs/importing.md describes each.")] = "folder",
    participant: Annotated[
        str | None, typer.Option(help="Names the only one in PATH, or picks one of several.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="Names the only one in PATH, or picks one of several.")] = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Copy recordings or a public data set into the study."""
    from gazekit.recording.importing.recordings import import_recordings
    from gazekit.recording.study import Study

    with progress_bars() as progress:
        summary = import_recordings(
            Study(study),
            path,
            format,
            participant=participant,
            device=device,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    if summary.added:
        counts = Counter(folder.parts[-3:-1] for folder in summary.added)
        rows = [[*names, str(count)] for names, count in counts.items()]
        if len(rows) > MAX_LISTED:
            rows[MAX_LISTED:] = [[f"and {len(rows) - MAX_LISTED:,} more", "", ""]]
        print_table(
            f"Imported {counted(len(summary.added), 'session')}", ["Participant", "Device", "Sessions"], rows, 2
        )
    if summary.already_there:
        skipped = f"{counted(summary.already_there, 'session')} that the study has already."
        out.print(f"Skipped {skipped}" if summary.added else f"Nothing new: skipped {skipped}")
    next_step("build-dataset", study)


@app.command("build-dataset")
def build_dataset(
    align: Annotated[
        Align,
        typer.Option(help="window: find when the eyes were on each event. same-frame: take the event's own frame."),
    ] = "window",
    landmarks: Annotated[LandmarkerName, typer.Option(help="dlib is an extra.")] = "mediapipe",
    face_size: Annotated[
        int, typer.Option(min=32, max=1024, help="The face image's side in px. The paper's is 448.")
    ] = 224,
    max_gap_ms: Annotated[
        float, typer.Option(min=1, max=10_000, help="How far a frame may be from the moment that it stands for.")
    ] = 100,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a dataset whose recordings are not in this study.")
    ] = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Turn the recordings into normalized faces with gaze labels, as Parquet. Only what is new is built."""
    from gazekit.dataset.manifest import REPORT_FILE
    from gazekit.recording.study import Study
    from gazekit.workflows import models as workflow

    use_models(models)
    with progress_bars() as progress:
        summary = workflow.build_dataset(
            Study(study),
            align=align,
            landmarks=landmarks,
            face_size=face_size,
            max_gap_ms=max_gap_ms,
            overwrite=overwrite,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    dataset = summary.dataset
    _print_counts(dataset)
    built = f"Built {counted(summary.built, 'session')} of {len(dataset.sessions)}" if summary.built else "Nothing new"
    out.print(
        f"{built}. {counted(dataset.samples, 'sample')} in {study / 'dataset'}; see {study / 'dataset' / REPORT_FILE}"
    )
    next_step("train", study)


def _print_counts(dataset: "Dataset") -> None:
    from gazekit.dataset.reasons import tally

    samples: Counter[str] = Counter()
    dropped: dict[str, Counter[str]] = {}
    for session in dataset.sessions:
        samples[session.device_name] += session.samples
        dropped.setdefault(session.device_name, Counter()).update(session.dropped)
    rows = ([device, tally(reasons), f"{samples[device]:,}"] for device, reasons in dropped.items())
    print_table("Dataset", ["Device", "Dropped events", "Samples"], rows, text_columns=2)
