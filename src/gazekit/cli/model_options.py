"""Options that the commands about models share."""

from typing import Annotated

import typer

from gazekit.choices import BackboneName, RecipeName

RunArgument = Annotated[
    str | None, typer.Argument(help="A run's name or path. Default: the newest.", show_default=False)
]
DevicesOption = Annotated[str | None, typer.Option("--devices", metavar="a,b", help="Default: all.")]
ParticipantsOption = Annotated[str | None, typer.Option("--participant", metavar="p,q", help="Default: all.")]
BackboneOption = Annotated[
    BackboneName | None,
    typer.Option("--backbone", help="Default: compact, or alexnet with the paper's recipe."),
]
RecipeOption = Annotated[
    RecipeName,
    typer.Option(
        "--recipe", help="paper: the multi-device paper's optimizer and epochs, on 448 px same-frame samples."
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
