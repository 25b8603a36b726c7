"""Commands that use a model."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazekit.cli.console import err, progress_bars
from gazekit.cli.model_options import FixedEffectsOption, RunArgument
from gazekit.cli.options import (
    DEFAULT_STUDY,
    DeviceOption,
    ModelsOption,
    MonitorOption,
    ParticipantOption,
    StudyOption,
    use_models,
)
from gazekit.errors import GazekitError

if TYPE_CHECKING:
    from gazekit.tracking.gaze import Gaze

app = typer.Typer()
_SUFFIXES = {"--out": (".csv", ".jsonl"), "--overlay": (".mp4",), "--heat-map": (".png",)}


@app.command()
def predict(
    run: Annotated[str, typer.Argument(help="A run's name or path.")],
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="An image, a folder of images, a video, a session or an .npz.")
    ],
    participant: ParticipantOption = None,
    device: DeviceOption = None,
    out: Annotated[
        Path | None, typer.Option(help="A .csv or .jsonl file. Default: CSV on the standard output.")
    ] = None,
    overlay: Annotated[Path | None, typer.Option(help="An .mp4 of the video with the gaze drawn on.")] = None,
    heat_map: Annotated[Path | None, typer.Option(help="A .png of the screen with the scan path.")] = None,
    fixed_effects: FixedEffectsOption = False,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Give a point on the screen for each image or frame of a file."""
    from gazekit.api.models import load_run
    from gazekit.recording.study import Study
    from gazekit.storage import staged
    from gazekit.tracking import prediction

    use_models(models)
    outputs = {"--out": out, "--overlay": overlay, "--heat-map": heat_map}
    _check_outputs(outputs, source, study)
    opened = load_run(Study(study), run)
    with progress_bars() as progress, ExitStack() as stack:
        gazes = prediction.predict(
            opened,
            source,
            participant=participant,
            device=device,
            fixed_effects=fixed_effects,
            overlay=overlay,
            heat_map=heat_map,
            progress=progress if out else lambda *_: None,
        )
        aside = stack.enter_context(staged(out)) if out else None
        write, statuses = stack.enter_context(_writer(aside)), Counter[str]()
        for gaze in gazes:
            write(gaze)
            statuses[gaze.status] += 1
        if set(statuses) == {"no_face"}:
            err.print(f"No face was found in {source}. It needs a whole, upright face in fair light.", style="yellow")
    _print_summary(statuses, [path for path in outputs.values() if path])
    err.print(f"Next: to see how far to trust these points, open {opened.folder / 'report.html'}")


@app.command()
def track(
    run: RunArgument = None,
    participant: ParticipantOption = None,
    device: DeviceOption = None,
    camera: Annotated[
        str, typer.Option(metavar="INDEX|VIDEO", help="A camera gives its newest frame, and a video every frame.")
    ] = "0",
    out: Annotated[
        Path | None, typer.Option(help="A .csv or .jsonl file, or - for CSV on the standard output.")
    ] = None,
    lsl: Annotated[bool, typer.Option("--lsl", help="Offer a Lab Streaming Layer stream of type Gaze.")] = False,
    window: Annotated[bool | None, typer.Option(help="The dot. Default: where there is no other output.")] = None,
    recenter: Annotated[bool, typer.Option("--recenter", help="First correct drift, from five circles.")] = False,
    learn: Annotated[bool, typer.Option("--learn", help="Go on adapting from the person's clicks.")] = False,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long. Default: at Esc or Ctrl+C.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let a camera's gaze replace the file --out.")] = False,
    monitor: MonitorOption = None,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Follow the gaze live: as a dot, into a file, or as an LSL stream."""
    from gazekit.api.models import load_run
    from gazekit.api.track import live_gaze
    from gazekit.recording.study import Study
    from gazekit.tracking.tracker import Tracker

    use_models(models)
    window = not (out or lsl) if window is None else window
    file, statuses = None if out == Path("-") else out, Counter[str]()
    _check_outputs({"--out": file}, Path(camera), study)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        opened = load_run(Study(study), run)
        tracker = Tracker(opened, participant=participant, device=device, camera=camera, loop=recenter or learn)
        stack.enter_context(tracker)
        if file and file.exists() and tracker.is_live and not overwrite:
            raise GazekitError(f"{file} exists, and live gaze can't be made again. Name another, or pass --overwrite.")
        sinks: list[Callable[[Gaze], None]] = []
        if lsl:
            from gazekit.tracking.lsl import GazeOutlet

            sinks.append(stack.enter_context(closing(GazeOutlet(tracker.predictor.who, tracker.is_live))))
        gazes = stack.enter_context(
            closing(live_gaze(tracker, window=window, recenter=recenter, learn=learn, monitor=monitor))
        )
        first = list(islice(gazes, 1))  # a camera that doesn't suit the device fails before any file is touched
        if out or not (window or lsl):
            sinks.append(stack.enter_context(_writer(file)))
        for gaze in chain(first, gazes):
            if seconds is not None and (gaze.time_ns or 0) - (first[0].time_ns or 0) > seconds * 1e9:
                break
            for sink in sinks:
                sink(gaze)
            statuses[gaze.status] += 1
    _print_summary(statuses, [file] if file else [])
    err.print("Next: if the gaze was off, add --recenter. Another sitting with gazekit collect helps most.")


def _check_outputs(outputs: dict[str, Path | None], source: Path, study: Path) -> None:
    for option, path in outputs.items():
        if path and path.suffix.lower() not in _SUFFIXES[option]:
            raise typer.BadParameter(f"its name must end in {' or '.join(_SUFFIXES[option])}", param_hint=option)
        if path and (
            path.resolve() == source.resolve() or path.resolve().is_relative_to(study.resolve() / "recordings")
        ):
            raise GazekitError(f"{option} {path} would change a recording. Name a file elsewhere.")


@contextmanager
def _writer(path: Path | None) -> Iterator[Callable[["Gaze"], None]]:
    from gazekit.tracking.gaze_file import GazeWriter

    if path is None:
        yield GazeWriter(sys.stdout)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        yield GazeWriter(file, path.suffix.lower() == ".jsonl")


def _print_summary(statuses: Counter[str], made: list[Path]) -> None:
    others = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in statuses.items() if status != "ok")
    wrote = f" Wrote {', '.join(map(str, made))}" if made else ""
    err.print(f"Gaze for {statuses['ok']:,} of {statuses.total():,} frames{f' ({others})' if others else ''}.{wrote}")
