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
from gazekit.cli.options import (
    DEFAULT_STUDY,
    DeviceOption,
    FixedEffectsOption,
    JobsOption,
    ModelsOption,
    MonitorOption,
    ParticipantOption,
    RunArgument,
    StudyOption,
    use_models,
)

if TYPE_CHECKING:
    from gazekit.runs.run import Run
    from gazekit.tracking.gaze import Gaze

app = typer.Typer()
ADVICE_SHARE = 0.2
"""Advice is given where it holds for this share of the frames."""
_SUFFIXES = {"--out": (".csv", ".jsonl"), "--overlay": (".mp4",), "--heat-map": (".png",)}
MirroredOption = Annotated[
    bool | None,
    typer.Option(help="Whether these frames are mirror images. Default: as the participant's sessions were."),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace a file that gazekit can't make again.")]


@app.command()
def predict(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN] INPUT",
            help="A run (default: the participant's newest, or else the shipped model), and an image, a folder of "
            "images, a video, a session or an .npz.",
        ),
    ],
    participant: ParticipantOption = None,
    device: DeviceOption = None,
    out: Annotated[
        Path | None, typer.Option(help="A .csv or .jsonl file. Default: CSV on the standard output.")
    ] = None,
    overlay: Annotated[Path | None, typer.Option(help="An .mp4 of the video with the gaze drawn on.")] = None,
    heat_map: Annotated[Path | None, typer.Option(help="A .png of the screen with the scan path.")] = None,
    fixed_effects: FixedEffectsOption = False,
    mirrored: MirroredOption = None,
    overwrite: OverwriteOption = False,
    jobs: JobsOption = None,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Give a point on the screen for each image or frame of a file."""
    from gazekit.recording.study import Study
    from gazekit.storage import staged
    from gazekit.tracking import prediction
    from gazekit.tracking.outputs import require_replaceable

    use_models(models)
    outputs = {"--out": out, "--overlay": overlay, "--heat-map": heat_map}
    _check_suffixes(outputs)
    if len(names) > 2:
        raise typer.BadParameter("give one input, after the run", param_hint="INPUT")
    run, source = names[0] if len(names) == 2 else None, Path(names[-1])
    opened = prediction.run_for_source(Study(study), run, source, participant, device)
    if not run and opened.is_uncalibrated:
        _announce_shipped(opened)
    advice = Counter[str]()
    with progress_bars() as progress, ExitStack() as stack:
        gazes = prediction.predict(
            opened,
            source,
            participant=participant,
            device=device,
            fixed_effects=fixed_effects,
            mirrored=mirrored,
            same_sitting=run is not None,
            overwrite=overwrite,
            overlay=overlay,
            heat_map=heat_map,
            jobs=jobs,
            progress=progress if out else lambda *_: None,
            on_advice=lambda words: advice.update([words]),
        )
        first = list(islice(gazes, 1))  # a fault in the input is named first
        if out:
            require_replaceable(out, source, overwrite)
        aside = stack.enter_context(staged(out)) if out else None
        write, statuses = stack.enter_context(_writer(aside)), Counter[str]()
        for gaze in chain(first, gazes):
            write(gaze)
            statuses[gaze.status] += 1
        if set(statuses) == {"no_face"}:
            err.print(f"No face was found in {source}. It needs a whole, upright face in fair light.", style="yellow")
    _print_summary(statuses, advice, [path for path in outputs.values() if path])
    if not opened.is_uncalibrated:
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
    recenter: Annotated[
        bool, typer.Option("--recenter", help="First correct for the session, from five dots.")
    ] = False,
    learn: Annotated[bool, typer.Option("--learn", help="Go on adapting from the person's clicks.")] = False,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long. Default: at Esc or Ctrl+C.")
    ] = None,
    mirrored: MirroredOption = None,
    overwrite: OverwriteOption = False,
    monitor: MonitorOption = None,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Follow the gaze live: as a dot, into a file, or as an LSL stream."""
    from gazekit.recording.study import Study
    from gazekit.runs.choice import run_to_predict_with
    from gazekit.runs.folders import run_folders
    from gazekit.tracking.outputs import require_replaceable
    from gazekit.tracking.stream import GazeStream
    from gazekit.workflows.track import live_gaze, without_a_run

    use_models(models)
    window = not (out or lsl) if window is None else window
    file, statuses, advice = None if out == Path("-") else out, Counter[str](), Counter[str]()
    _check_suffixes({"--out": file})
    if file:
        require_replaceable(file, Path(camera), overwrite)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if run or run_folders(Study(study)):
            opened = run_to_predict_with(Study(study), run, participant, device)
        else:
            _announce_shipped(opened := without_a_run(Study(study), device, monitor))
        tracker = GazeStream(
            opened, participant=participant, device=device, camera=camera, loop=recenter or learn, mirrored=mirrored
        )
        stack.enter_context(tracker)
        sinks: list[Callable[[Gaze], None]] = []
        if lsl:
            from gazekit.tracking.lsl import GazeOutlet

            sinks.append(stack.enter_context(closing(GazeOutlet(tracker.predictor.grouping, tracker.is_live))))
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
            if gaze.point_px and tracker.predictor.advice:
                advice[tracker.predictor.advice] += 1
    _print_summary(statuses, advice, [file] if file else [])
    err.print("Next: if the gaze was off, add --recenter. Another session with gazekit collect helps most.")


def _announce_shipped(run: "Run") -> None:
    error_deg = run.load(run.info.fits[0]).uncertainty.usual_deg
    err.print(
        f"There is no run, so this is the shipped model, uncalibrated. Expect it to be about {error_deg:.0f}° off, "
        f"which is {error_deg * 0.87:.0f} cm at a laptop. For your own model, run: gazekit start",
        style="yellow",
        soft_wrap=False,
    )


def _check_suffixes(outputs: dict[str, Path | None]) -> None:
    for option, path in outputs.items():
        if path and path.suffix.lower() not in _SUFFIXES[option]:
            raise typer.BadParameter(f"its name must end in {' or '.join(_SUFFIXES[option])}", param_hint=option)


@contextmanager
def _writer(path: Path | None) -> Iterator[Callable[["Gaze"], None]]:
    from gazekit.tracking.gaze_file import GazeWriter

    if path is None:
        yield GazeWriter(sys.stdout)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        yield GazeWriter(file, path.suffix.lower() == ".jsonl")


def _print_summary(statuses: Counter[str], advice: Counter[str], made: list[Path]) -> None:
    others = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in statuses.items() if status != "ok")
    wrote = f" Wrote {', '.join(map(str, made))}" if made else ""
    err.print(f"Gaze for {statuses['ok']:,} of {statuses.total():,} frames{f' ({others})' if others else ''}.{wrote}")
    for words, count in advice.most_common():
        if count >= ADVICE_SHARE * statuses["ok"]:
            err.print(f"In {count / statuses['ok']:.0%} of those: {words}", style="yellow")
