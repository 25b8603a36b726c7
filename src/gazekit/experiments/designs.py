"""Each experiment by name: its trials, its methods, its plots, and its design in a paper's words."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.experiments import across_devices, across_people, plots
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import Method, Trial

_DEVICES_PAPER = "The design is that of Zhang, Huang, Sugano and Bulling (CHI 2018): "
_MENETS_PAPER = "The design is that of Xiong, Kim and Singh (CVPR 2019): "
_TESTED = (
    " Models learned from {source} samples. They were tested on explicit samples of the target that none had seen: its "
    "validation sessions, else its last session, else the last third of its only one."
)
_EXPLICIT = {"source": "explicit"}
_NETWORKS = ("menet", "menet-paper", "plain")
_ALL_MODELS = (*_NETWORKS, "linear", "linear-mixed", "svr")


@dataclass(frozen=True)
class Design:
    trials: Callable[[pd.DataFrame, ExperimentSettings], Iterable[Trial]]
    models: tuple[str, ...]
    plots: Callable[[pd.DataFrame], Iterator[plots.Plot]]
    words: str
    """`{samples}`, `{source_samples}`, `{source}` and `{folds}` are filled in."""
    variants: Callable[[Method], Iterable[Method]] = lambda method: [method]
    defaults: Mapping[str, object] = field(default_factory=dict)
    shows_iterations: bool = False
    """Its results are those of each iteration of EM."""


DESIGNS: dict[ExperimentName, Design] = {
    "leave-one-device-out": Design(
        across_devices.leave_one_device_out,
        ("multi-device", "single-device", "pooled"),
        plots.against_sources,
        _DEVICES_PAPER + "each device in turn was the target. Training used {samples} of its earliest samples and, "
        "but for a single-device model, {source_samples} from each other device." + _TESTED,
        defaults=_EXPLICIT,
    ),
    "add-device": Design(
        across_devices.add_device,
        ("multi-device", "single-device"),
        plots.against_samples,
        _DEVICES_PAPER + "each device in turn was added, with {samples} of its earliest samples, to {source_samples} "
        "from each other device. Beside retraining we tried adaptation in closed form." + _TESTED,
        across_devices.retrained_and_adapted,
        _EXPLICIT,
    ),
    "contribution": Design(
        across_devices.contribution,
        ("multi-device", "single-device"),
        plots.contribution_matrix,
        _DEVICES_PAPER + "for each pair of devices, training used {samples} of the target's earliest samples and, but "
        "for a single-device model, {source_samples} from the source." + _TESTED,
        defaults=_EXPLICIT,
    ),
    "leave-one-person-out": Design(
        across_people.leave_one_person_out,
        _ALL_MODELS,
        plots.by_method,
        _MENETS_PAPER + "each participant in turn was tested with models trained on all others.",
        across_people.with_and_without_effects,
    ),
    "k-fold": Design(
        across_people.k_fold,
        _ALL_MODELS,
        plots.by_method,
        _MENETS_PAPER + "participants were split into {folds} folds, each tested with models trained on the others.",
        across_people.with_and_without_effects,
    ),
    "within-person": Design(
        across_people.within_person,
        _NETWORKS,
        plots.by_method,
        _MENETS_PAPER + "each participant's samples were split into {folds} folds, here consecutive stretches of time, "
        "each tested with models trained on all participants' other folds.",
        across_people.with_and_without_effects,
    ),
    "cross-dataset": Design(
        across_people.cross_dataset,
        _NETWORKS,
        plots.by_method,
        _MENETS_PAPER + "models were trained on each data set and tested on the other data sets' participants.",
        across_people.with_and_without_effects,
    ),
    "mixed-dataset": Design(
        across_people.mixed_dataset,
        _NETWORKS,
        plots.by_method,
        _MENETS_PAPER + "the data sets were pooled and their participants split into {folds} folds, each tested with "
        "models trained on the others.",
        across_people.with_and_without_effects,
        {"group": ("dataset",)},
    ),
    "personalisation": Design(
        across_people.personalisation,
        _NETWORKS,
        plots.against_samples,
        "Participants were split into {folds} folds. Models trained on the other folds were adapted in closed form to "
        "{samples} samples drawn at random from the first two thirds of a held-out participant's, and tested on the "
        "last third. Models without random effects were adapted by a constant offset.",
        across_people.adapted,
    ),
    "convergence": Design(
        across_people.convergence,
        ("menet-paper",),
        plots.against_iterations,
        _MENETS_PAPER + "after each iteration of EM we recorded the marginal log-likelihood and the error on the "
        "training samples. These were all participants' but for their last fold, and again all but one participant's.",
        shows_iterations=True,
    ),
}
