"""The experiments of Zhang, Huang, Sugano and Bulling (CHI 2018), each within one person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from gazekit.errors import GazekitError
from gazekit.evaluation.splits import MIN_SAMPLES_TO_SPLIT, holdout
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import ADAPTED, Method, Trial, capped
from gazekit.registries import MODELS
from gazekit.samples.catalogue import within_limits

MOST_SAMPLES = {"explicit": 200, "implicit": 160, "all": 200}


@dataclass(frozen=True, eq=False)
class _Target:
    """One participant's device, with their other devices as sources."""

    own: pd.DataFrame
    sources: pd.DataFrame
    test: pd.DataFrame

    def trial(self, limit: int, source_limit: int, **condition: str) -> Trial:
        sources, own = self.sources.groupby("device").head(source_limit), self.own[:limit]
        counts = {"samples": len(own), "source_samples": len(sources) / sources["device"].nunique()}
        limits = {"samples_limit": limit, "source_samples_limit": source_limit}
        return Trial(sources, self.test, {**counts, **condition, **limits}, own)


def leave_one_device_out(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figures 5 to 8."""
    targets, most = _targets(rows, settings), MOST_SAMPLES[settings.source]
    limits = _limits(targets, settings.samples or (1, 20, most), settings.source_samples or (20, most))
    return (target.trial(*pair) for target in targets for pair in limits)


def add_device(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figures 9 and 10."""
    targets, most = _targets(rows, settings), MOST_SAMPLES[settings.source]
    limits = _limits(targets, settings.samples or (1, 5, 20, 80, most), [max(settings.source_samples or [most])])
    return (target.trial(*pair) for target in targets for pair in limits)


def contribution(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figure 11."""
    if settings.samples == (0,):
        raise GazekitError("contribution compares with a model of the target alone, so --samples must be 1 or more.")
    targets, most = _targets(rows, settings), MOST_SAMPLES[settings.source]
    (limits,) = _limits(targets, [max(settings.samples or [20])], [max(settings.source_samples or [most])])
    for target in targets:
        for source, sources in target.sources.groupby("device", sort=False):
            yield replace(target, sources=sources).trial(*limits, source_device=str(source))


def retrained_and_adapted(method: Method) -> Iterator[Method]:
    yield method
    if "device" not in MODELS[method.settings.model].one_fit_for:
        yield replace(method, variant=ADAPTED, adapts=True)


def _limits(targets: list[_Target], own: Sequence[int], of_sources: Sequence[int]) -> list[tuple[int, int]]:
    most_own = max(len(target.own) for target in targets)
    most_of_a_source = max(int(target.sources["device"].value_counts().max()) for target in targets)
    return list(product(capped(own, most_own), capped(of_sources, most_of_a_source)))


def _targets(rows: pd.DataFrame, settings: ExperimentSettings) -> list[_Target]:
    """The target's samples are its earliest. Implicit sources come in random order, as in the paper."""
    held = holdout(rows)
    usable = within_limits(rows.drop(held.index), settings)
    sources = usable.sample(frac=1, random_state=settings.seed) if settings.source == "implicit" else usable
    targets = []
    for (participant, device), test in held.groupby(["participant", "device"], sort=False):
        own = usable[(usable["participant"] == participant) & (usable["device"] == device)]
        others = sources[(sources["participant"] == participant) & (sources["device"] != device)]
        if len(own) and len(others):
            targets.append(_Target(own, others, test))
    if not targets:
        raise GazekitError(
            f"This experiment needs a participant with {settings.source.replace('all', 'any')} samples on two devices, "
            f"and {MIN_SAMPLES_TO_SPLIT} explicit samples on one of them. To see what there is, run: gazekit status"
        )
    return targets
