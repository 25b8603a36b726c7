"""The options that `train` and `experiment` share, defined once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from gazekit.choices import CovarianceForm, Holdout, InputKind, Loss, RecipeName, Sources, UnseenForm
from gazekit.cli.options import (
    ClusterOption,
    DevicesOption,
    JobsOption,
    ModelsOption,
    OverwriteOption,
    ParticipantsOption,
    in_words,
    one_of,
    use_models,
)
from gazekit.registries import BACKBONES, MODELS
from gazekit.wording import listed


def _options(
    devices: DevicesOption = None,
    participant: ParticipantsOption = None,
    model: Annotated[
        str | None, one_of(MODELS, "Default: multi-device. An experiment takes several, and has its paper's.")
    ] = None,
    backbone: Annotated[
        str | None, one_of(BACKBONES, "Default: that of --init, alexnet with the paper's recipe, or compact.")
    ] = None,
    input: Annotated[InputKind | None, typer.Option(help="For a backbone that takes either. Default: eyes.")] = None,
    source: Annotated[
        Sources | None, typer.Option(help="What to learn from. Default: all; explicit in experiments across devices.")
    ] = None,
    limit: Annotated[
        str | None, typer.Option(metavar="phone=1,tv=20", help="Only each participant's earliest samples there.")
    ] = None,
    holdout: Annotated[Holdout, typer.Option(help="none: train fits once, and reports no error.")] = "auto",
    init: Annotated[str | None, typer.Option(metavar="RUN", help="Start the network from this run's.")] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="FROM", help="What the backbone starts from: imagenet, random, a file or a repository."),
    ] = None,
    recipe: Annotated[
        RecipeName,
        typer.Option(
            help="quick: the regression alone, with no network to train. paper: the multi-device paper's optimizer "
            "and epochs, on 448 px same-frame samples."
        ),
    ] = "default",
    loss: Annotated[Loss | None, typer.Option(help="Default: huber; squared for the papers' own.")] = None,
    epochs: Annotated[float | None, typer.Option(help="Passes over the samples. Default: the recipe's.")] = None,
    group: Annotated[
        str | None,
        typer.Option(
            help="Who has a random effect: participant, device, dataset, or several with commas. Default: participant; "
            "dataset in mixed-dataset."
        ),
    ] = None,
    covariance: Annotated[
        CovarianceForm | None,
        typer.Option(
            metavar="FORM",
            help=f"The random effects' Σu: {in_words(CovarianceForm)}. Default: low-rank; full for menet-paper.",
        ),
    ] = None,
    unseen: Annotated[UnseenForm, typer.Option(help="The form of MeNet's h().")] = "linear",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result on one machine.")] = 0,
    name: Annotated[str | None, typer.Option(help="Of the new run or experiment.")] = None,
    overwrite: OverwriteOption = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    models: ModelsOption = None,
) -> dict[str, Any]:
    """As the keywords of the Python functions."""
    given = dict(locals())
    use_models(given.pop("models"))
    lists = {
        "devices": listed(devices),
        "participants": listed(given.pop("participant")),
        "group": listed(group) or None,
    }
    return {key: value for key, value in (given | lists | {"limit": _limits(limit)}).items() if value is not None}


def with_training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the shared options in the place of a command's parameter `options`, which gets their values."""
    shared, own = inspect.signature(_options).parameters, inspect.signature(command).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        options = _options(**{key: values.pop(key) for key in shared})
        command(**values, options=options)

    parameters = [each for key in own for each in (shared.values() if key == "options" else [own[key]])]
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _limits(text: str | None) -> dict[str, int]:
    pairs = [[part.strip() for part in item.partition("=")] for item in listed(text)]
    if not all(device and count.isdecimal() for device, _, count in pairs):
        raise typer.BadParameter("write it as phone=1,tv=20", param_hint="--limit")
    return {device: int(count) for device, _, count in pairs}
