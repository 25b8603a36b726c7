"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from gazekit.choices import Kind, RecipeName
from gazekit.errors import GazekitError
from gazekit.registries import BACKBONES, Registry


def one_of(registry: Registry[Any], about: str) -> Any:
    """An option that takes a name from a registry."""

    def checked(name: str | None) -> str | None:
        try:
            return name and registry.checked(name)
        except GazekitError as error:
            raise typer.BadParameter(str(error)) from error

    return typer.Option(metavar="NAME", callback=checked, help=f"{', '.join(registry.built_in)}. {about}")


DEFAULT_STUDY = Path("study")

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
ParticipantOption = Annotated[str | None, typer.Option("--participant", help="May be left out where there is one.")]
DeviceOption = Annotated[str | None, typer.Option("--device", help="May be left out where there is one.")]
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
KindOption = Annotated[Kind | None, typer.Option("--kind", help="Default: from the device's name or size.")]
DiagonalOption = Annotated[
    float | None, typer.Option("--diagonal", metavar="INCHES", min=2, max=400, help="The screen's size.")
]
NewOption = Annotated[bool, typer.Option("--new", help="A name that resembles a known one is meant as written.")]
ConsentOption = Annotated[bool, typer.Option("--consent", help="States that the participant has agreed.")]


def use_models(folder: Path | None) -> None:
    """Hands `--models` on through the environment, which worker processes inherit."""
    if folder is not None:
        os.environ["GAZEKIT_MODELS"] = str(folder.absolute())


RunArgument = Annotated[
    str | None, typer.Argument(help="A run's name or path. Default: the newest.", show_default=False)
]
DevicesOption = Annotated[str | None, typer.Option("--devices", metavar="a,b", help="Default: all.")]
ParticipantsOption = Annotated[str | None, typer.Option("--participant", metavar="p,q", help="Default: all.")]
BackboneOption = Annotated[
    str | None,
    one_of(BACKBONES, "Default: compact, or alexnet with the paper's recipe."),
]
RecipeOption = Annotated[
    RecipeName,
    typer.Option(
        "--recipe",
        help="quick: the regression alone, with no network to train. paper: the multi-device paper's optimizer "
        "and epochs, on 448 px same-frame samples.",
    ),
]
WeightsOption = Annotated[
    str | None,
    typer.Option("--weights", metavar="imagenet|random|FILE|REPO", help="What the backbone starts from."),
]
EpochsOption = Annotated[float | None, typer.Option("--epochs", help="Passes over the samples. Default: the recipe's.")]
GroupOption = Annotated[
    str, typer.Option("--group", help="Who has a random effect: participant, device, dataset, or several with commas.")
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result on one machine.")]
NameOption = Annotated[str | None, typer.Option("--name", help="Of the new run.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace a run of that name.")]
FixedEffectsOption = Annotated[
    bool, typer.Option("--fixed-effects", help="Leave out every participant's and device's own effect.")
]


def listed(text: str | None) -> list[str]:
    """The names in `a, b`."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]
