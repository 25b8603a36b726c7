"""Each experiment by name: its trials, its plots, and its design in a paper's words."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.experiments import across_devices, across_people, plots
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import Trial
from gazekit.reports.page import Picture

_DEVICES_PAPER = "Following Zhang, Huang, Sugano and Bulling (CHI 2018), "
_MENETS_PAPER = "Following Xiong, Kim and Singh (CVPR 2019), "
_TESTED = (
    " Models were person-specific and learned from {source} samples. They were tested on explicit samples of the "
    "target that none had seen: its validation sessions, else its last session, else the last third of its only one."
)


class Design(NamedTuple):
    trials: Callable[[pd.DataFrame, ExperimentSettings], Iterator[Trial]]
    plots: Callable[[pd.DataFrame], list[Picture]]
    words: str
    """`{samples}`, `{source_samples}`, `{source}` and `{folds}` are filled in."""


DESIGNS: dict[ExperimentName, Design] = {
    "leave-one-device-out": Design(
        across_devices.leave_one_device_out,
        plots.against_sources,
        _DEVICES_PAPER
        + "each device in turn was the target. Training used up to {samples} of its earliest samples and, "
        "but for the single-device model, up to {source_samples} from each other device." + _TESTED,
    ),
    "add-device": Design(
        across_devices.add_device,
        plots.against_samples,
        _DEVICES_PAPER + "each device in turn was added to the others with up to {samples} of its earliest samples, by "
        "retraining or by closed-form adaptation." + _TESTED,
    ),
    "contribution": Design(
        across_devices.contribution,
        plots.contribution_matrix,
        _DEVICES_PAPER + "a model of a target and one source device was compared with one of the target alone, for "
        "each pair of devices." + _TESTED,
    ),
    "leave-one-person-out": Design(
        across_people.leave_one_person_out,
        plots.by_method,
        _MENETS_PAPER + "each participant in turn was tested with models trained on all others.",
    ),
    "k-fold": Design(
        across_people.k_fold,
        plots.by_method,
        _MENETS_PAPER + "participants were split into {folds} folds, each tested with models trained on the others.",
    ),
    "within-person": Design(
        across_people.within_person,
        plots.by_method,
        _MENETS_PAPER + "each participant's samples were split into {folds} folds, here consecutive stretches of time, "
        "each tested with models trained on all participants' other folds.",
    ),
    "cross-dataset": Design(
        across_people.cross_dataset,
        plots.by_method,
        _MENETS_PAPER + "models were trained on each data set and tested on the other data sets' participants.",
    ),
    "mixed-dataset": Design(
        across_people.mixed_dataset,
        plots.by_method,
        _MENETS_PAPER + "the data sets were pooled and their participants split into {folds} folds, each tested with "
        "models trained on the others.",
    ),
    "personalisation": Design(
        across_people.personalisation,
        plots.against_samples,
        "Participants were split into {folds} folds. Models trained on the other folds were adapted in closed form to "
        "up to {samples} samples drawn at random from the first two thirds of a held-out participant's, and tested on "
        "the last third. Models without random effects were adapted by a constant offset.",
    ),
    "convergence": Design(
        across_people.convergence,
        plots.against_iterations,
        _MENETS_PAPER + "MeNet was fitted by EM with SGD in each iteration, and its marginal log-likelihood and its "
        "error on the last tenth of each participant's samples were recorded after each.",
    ),
}
