"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from gazekit.choices import Kind
from gazekit.errors import GazekitError
from gazekit.registries import Registry
from gazekit.wording import joined, listed


def one_of(registry: Registry[Any], about: str) -> Any:
    """An option that takes a name from a registry. An experiment's may have several, each with more after a colon."""

    def checked(names: str | None) -> str | None:
        try:
            for name in listed(names):
                registry.checked(name.partition(":")[0])
            return names
        except GazekitError as error:
            raise typer.BadParameter(str(error)) from error

    return typer.Option(metavar="NAME", callback=checked, help=f"{', '.join(registry.built_in)}. {about}")


def in_words(choices: Any) -> str:
    """A `Literal`'s values, for the help. In Typer's own narrow column, a long list breaks within words."""
    return joined(get_args(choices), "or")


DEFAULT_STUDY = Path("study")

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
ParticipantOption = Annotated[
    str | None, typer.Option("--participant", metavar="NAME", help="May be left out where there is one.")
]
DeviceOption = Annotated[
    str | None, typer.Option("--device", metavar="NAME", help="May be left out where there is one.")
]
ModelsOption = Annotated[
    Path | None,
    typer.Option("--models", metavar="DIR", help="A folder with the face models, instead of the user's cache."),
]
JobsOption = Annotated[int | None, typer.Option("--jobs", min=1, help="Processes. Default: one for each core.")]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers see the study's folder."),
]
CameraOption = Annotated[str, typer.Option("--camera", metavar="INDEX|VIDEO", help="A video loops at its own pace.")]
MonitorOption = Annotated[int | None, typer.Option("--monitor", help="From 1, as gazekit check lists them.")]
KindOption = Annotated[
    Kind | None,
    typer.Option("--kind", metavar="KIND", help=f"{in_words(Kind)}. Default: from the device's name or size."),
]
DiagonalOption = Annotated[
    float | None, typer.Option("--diagonal", metavar="INCHES", min=2, max=400, help="The screen's size.")
]
PublicUrlOption = Annotated[
    str | None,
    typer.Option("--public-url", metavar="URL", help="Where a proxy, such as nginx or Caddy, offers the study."),
]
NewOption = Annotated[bool, typer.Option("--new", help="A name that resembles a known one is meant as written.")]
ConsentOption = Annotated[bool, typer.Option("--consent", help="States that the participant has agreed.")]
RunArgument = Annotated[
    str | None, typer.Argument(help="A run's name or path. Default: the participant's newest.", show_default=False)
]
DevicesOption = Annotated[str | None, typer.Option("--devices", metavar="a,b", help="Default: all.")]
ParticipantsOption = Annotated[str | None, typer.Option("--participant", metavar="p,q", help="Default: all.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace what has that name.")]
FixedEffectsOption = Annotated[
    bool, typer.Option("--fixed-effects", help="Leave out every participant's and device's own effect.")
]


def use_models(folder: Path | None) -> None:
    """Hands `--models` on through the environment, which worker processes inherit."""
    if folder is not None:
        os.environ["GAZEKIT_MODELS"] = str(folder.absolute())
