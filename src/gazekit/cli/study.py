"""Commands that look after a study."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal
from rich.text import Text

from gazekit.cli.console import interactive, next_step, out, print_table, progress_bars
from gazekit.cli.options import DEFAULT_STUDY, ModelsOption, StudyOption, use_models
from gazekit.errors import GazekitError
from gazekit.wording import counted

if TYPE_CHECKING:
    from gazekit.workflows.status import Cell

app = typer.Typer()


@app.command()
def status(study: StudyOption = DEFAULT_STUDY) -> None:
    """Show each participant's samples on each device, and the gaps."""
    from gazekit.recording.study import Study
    from gazekit.workflows.status import study_status

    found = study_status(Study(study))
    rows = [
        [participant, *(_cell_text(found.cells.get((participant, device))) for device in found.devices)]
        for participant in found.participants
    ]
    print_table("Usable samples", ["Participant", *found.devices], rows)
    gaps = len(found.participants) * len(found.devices) - len(found.cells)
    out.print(f"Gaps: {gaps}. The study takes {decimal(found.study_bytes)}; {decimal(found.free_bytes)} are free.")
    for folder in found.exports_with_forgotten:
        words = f"The export {folder} has a participant who is forgotten. Export into it again, or delete it."
        out.print(words, style="yellow")
    if any(cell.unbuilt_events for cell in found.cells.values()):
        next_step("build-dataset", study)
    elif found.gaps_to_record and not found.has_links:  # people with links record at home, on what they have
        participant, device = found.gaps_to_record[0]
        next_step("collect", study, "--participant", participant, "--device", device)
    else:
        next_step("train" if found.cells else "collect", study)


@app.command()
def check(
    camera: Annotated[str | None, typer.Option(metavar="INDEX|VIDEO", help="Default: try the first six.")] = None,
    every_byte: Annotated[
        bool, typer.Option("--every-byte", help="Read unchanged files too, as for a failing disk.")
    ] = False,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Check cameras, screens and permissions, and name what is damaged in the study."""
    from gazekit.recording.study import Study
    from gazekit.workflows import check as workflow

    use_models(models)
    opened = Study(study)
    for finding in workflow.check_computer(opened, camera):
        mark = ("ok  ", "green") if finding.good else ("no  ", "yellow")
        out.print(Text.assemble(mark, (f"{finding.subject}: ", "bold"), finding.text))
    with progress_bars() as progress:
        faults = workflow.damage(opened, progress, every_byte)
    if faults:
        raise GazekitError("\n  ".join([f"{study} is damaged:", *faults]))
    sessions = len(opened.session_folders())
    summary = f"nothing is damaged; sessions: {sessions}" if sessions else f"{study} has no recordings yet"
    out.print(Text.assemble(("ok  ", "green"), ("Study: ", "bold"), summary))
    next_step("status" if sessions else "collect", study)


@app.command()
def forget(
    participant: str,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask before removing.")] = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Remove a participant's recordings, their samples, their rows in its exports and every fit that saw them."""
    from gazekit.recording.study import Study
    from gazekit.workflows import forget as workflow

    opened = Study(study)
    traces = workflow.find_traces(opened, participant)
    name = traces.identity.name
    out.print(f"To forget {name}, this removes:")
    for line in [
        *(f"{counted(n, 'sample')} from {path}" for path, n in traces.samples.items()),
        *traces.sessions,
        *traces.fits,
        *traces.unfinished,
        *(f"their rows in the export {folder}" for folder in traces.exports),
        *(f"all of {inner_name} in the copy {inner.root}" for inner, inner_name in traces.inner_studies),
    ]:
        out.print(f"  {line}")
    if not yes and not (interactive() and typer.confirm("It can't be undone. Remove them?")):
        raise GazekitError("Nothing was removed. To confirm, pass --yes.")
    workflow.forget(opened, name)
    out.print(f"Forgot {name}. Copies outside the study are untouched, but can't be imported again.")
    for other in traces.renamed_to:
        out.print(
            f"Sessions that were {name}'s are now {other}'s, and are kept. To remove them: gazekit forget {other}"
        )
    next_step("status" if opened.participant_names() else "collect", study)


def _cell_text(cell: "Cell | None") -> str:
    if cell is None:
        return "missing"
    built = [f"{cell.samples:,}"] if cell.samples or not cell.unbuilt_events else []
    unbuilt = [f"{cell.unbuilt_events:,} to build"] if cell.unbuilt_events else []
    sessions = counted(cell.sessions, "session") + f", {cell.unfinished} unfinished" * bool(cell.unfinished)
    return f"{' + '.join(built + unbuilt)}\n{sessions}\n{decimal(cell.disk_bytes)}"
