"""The command that describes a device."""

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazekit.cli import questions
from gazekit.cli.console import interactive, next_step, out, progress_bars
from gazekit.cli.options import (
    DEFAULT_STUDY,
    DeviceOption,
    DiagonalOption,
    KindOption,
    NewOption,
    StudyOption,
)

if TYPE_CHECKING:
    from gazekit.recording.devices.device import Device
    from gazekit.workflows.calibrate import Measurements

app = typer.Typer()


@app.command()
def calibrate(
    device: DeviceOption = None,
    participant: Annotated[
        str | None, typer.Option(help="Describe only their own device of that name. Default: the study's.")
    ] = None,
    kind: KindOption = None,
    monitor: Annotated[int | None, typer.Option(help="Take the screen from this monitor, counted from 1.")] = None,
    screen_px: Annotated[str | None, typer.Option(metavar="WxH", help="For a screen that is not here.")] = None,
    screen_mm: Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size, by ruler.")] = None,
    diagonal: DiagonalOption = None,
    camera_mm: Annotated[
        str | None, typer.Option(metavar="X,Y", help="From the screen's top-left corner, right and down.")
    ] = None,
    tilt: Annotated[float | None, typer.Option(metavar="DEG", help="How far the camera points down.")] = None,
    mirrored: Annotated[bool | None, typer.Option(help="Whether the camera itself flips its frames.")] = None,
    frame_px: Annotated[str | None, typer.Option(metavar="WxH", help="The size of the camera's frames.")] = None,
    fov: Annotated[float | None, typer.Option(metavar="DEG", help="The horizontal field of view.")] = None,
    intrinsics: Annotated[Path | None, typer.Option(metavar="FILE", help="An OpenCV calibration file.")] = None,
    chessboard: Annotated[str | None, typer.Option(metavar="9x6", help="Find the lens; inner corners.")] = None,
    camera: Annotated[str, typer.Option(metavar="INDEX|VIDEO|DIR", help="Where the chessboard is seen.")] = "0",
    new: NewOption = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Describe a device: its screen's size, its camera's place and its lens."""
    from gazekit.recording.study import Study
    from gazekit.workflows import calibrate as workflow

    opened = Study(study)
    name = questions.device_name(opened, device, new)
    owner = workflow.owner(opened, name, participant and questions.participant_name(opened, participant, new))
    measured = workflow.Measurements(
        kind=kind,
        monitor=monitor,
        screen_px=_counts("--screen-px", screen_px, 100, 100_000),
        screen_mm=_pair("--screen-mm", screen_mm),
        diagonal_in=diagonal,
        camera_mm=_pair("--camera-mm", camera_mm),
        tilt_deg=tilt,
        mirrored=mirrored,
        frame_px=_counts("--frame-px", frame_px, 32, 20_000),
        fov_deg=fov,
        calibration_file=intrinsics,
        chessboard=_counts("--chessboard", chessboard, 3, 50),
        camera=camera,
    )
    if measured == workflow.Measurements(measured.kind, monitor) and interactive():
        measured = _ask_measurements(workflow.starting_point(opened, name, measured, owner), measured)
    with progress_bars() as progress:
        _print_device(opened.device_file(name, owner), workflow.calibrate(opened, name, measured, owner, progress))
    next_step("collect", study, *(["--participant", owner] if owner else []), "--device", name)


def _pair(option: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*[x×X,]\s*(-?\d+(?:\.\d+)?)\s*", text):
        return float(match[1]), float(match[2])
    raise typer.BadParameter(f"'{text}' is not two numbers, such as 9x6 or 155,-9.5", param_hint=option)


def _counts(option: str, text: str | None, least: int, most: int) -> tuple[int, int] | None:
    pair = _pair(option, text)
    if pair and not all(number.is_integer() and least <= number <= most for number in pair):
        raise typer.BadParameter(f"both must be whole numbers from {least} to {most}", param_hint=option)
    return pair and (int(pair[0]), int(pair[1]))


def _ask_measurements(device: "Device", measured: "Measurements") -> "Measurements":
    """An empty answer keeps what is known or guessed."""
    _print_device(None, device)
    diagonal_in = typer.prompt("The screen's diagonal in inches (Enter keeps it)", 0.0, show_default=False)
    question = "The lens's place in mm from the picture's top-left corner, as right,down (Enter keeps it)"
    camera_mm = _pair("The lens's place", typer.prompt(question, "", show_default=False) or None)
    return dataclasses.replace(measured, diagonal_in=diagonal_in or None, camera_mm=camera_mm)


def _print_device(path: Path | None, device: "Device") -> None:
    screen, camera = device.screen_geometry(), device.camera
    x_mm, y_mm, _ = -screen.corner_camera_mm @ screen.camera_from_screen
    field_of_view = f"{camera.fov_deg:g}° wide" if camera.fov_deg else "usual"
    facts = {
        "screen size": "{}×{} px, {:.0f}×{:.0f} mm".format(*screen.size_px, *screen.size_mm),
        "camera place": f"{x_mm:.0f},{y_mm:.0f} mm from the top left",
        "focal length": f"{camera.fx:.0f} px" if camera.fx else field_of_view,
    }
    out.print(f"Described a {device.kind} in {path}" if path else f"A {device.kind}")
    for what, fact in facts.items():
        out.print(f"  {what}: {fact}{' (guessed)' * (what in device.guessed)}")
