"""The experiments of Zhang, Huang, Sugano and Bulling (CHI 2018), each within one person."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from gazekit.errors import GazekitError
from gazekit.evaluation.splits import MIN_SAMPLES_TO_SPLIT, holdout
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import Trial
from gazekit.registries import MODELS

MOST_SAMPLES = {"explicit": 200, "implicit": 160}


@dataclass(frozen=True, eq=False)
class _Target:
    """One participant's device, with their other devices as sources."""

    own: pd.DataFrame
    sources: pd.DataFrame
    test: pd.DataFrame

    def train(self, samples: int, source_samples: int = 0, source: str | None = None) -> pd.DataFrame:
        sources = self.sources if source is None else self.sources[self.sources["device"] == source]
        return pd.concat([self.own[:samples], sources.groupby("device").head(source_samples)])


def leave_one_device_out(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figures 5 to 8."""
    most = MOST_SAMPLES[settings.source]
    for target in _targets(rows, settings):
        for samples in settings.samples or (1, 20, most):
            for source_samples in settings.source_samples or (20, most):
                condition: dict[str, int | str] = {"samples": samples, "source_samples": source_samples}
                for model in settings.models or ("multi-device", "single-device", "pooled"):
                    train = target.train(samples, 0 if "device" in MODELS[model].one_fit_for else source_samples)
                    yield Trial(model, train, target.test, condition)


def add_device(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figures 9 and 10, and beside retraining, `adapt`."""
    most = MOST_SAMPLES[settings.source]
    source_samples = max(settings.source_samples or [most])
    for target in _targets(rows, settings):
        for samples in settings.samples or (1, 5, 20, 80, most):
            condition: dict[str, int | str] = {"samples": samples}
            for model in settings.models or ("multi-device", "single-device"):
                train = target.train(samples, 0 if "device" in MODELS[model].one_fit_for else source_samples)
                yield Trial(model, train, target.test, condition)
            before = target.train(0, source_samples)
            yield Trial("multi-device", before, target.test, condition, "adapted", target.own[:samples])


def contribution(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figure 11."""
    if settings.samples == (0,):
        raise GazekitError("contribution compares with a model of the target alone, so --samples must be 1 or more.")
    samples, source_samples = (
        max(settings.samples or [20]),
        max(settings.source_samples or [MOST_SAMPLES[settings.source]]),
    )
    for target in _targets(rows, settings):
        for source in target.sources["device"].unique():
            condition: dict[str, int | str] = {"source_device": source}
            yield Trial("multi-device", target.train(samples, source_samples, source), target.test, condition)
            yield Trial("single-device", target.train(samples), target.test, condition)


def _targets(rows: pd.DataFrame, settings: ExperimentSettings) -> list[_Target]:
    """The target's samples are its earliest. Implicit sources come in random order, as in the paper."""
    held = holdout(rows)
    usable = rows.drop(held.index)
    usable = usable[usable["source"] == settings.source]
    sources = usable.sample(frac=1, random_state=settings.seed) if settings.source == "implicit" else usable
    targets = []
    for (participant, device), test in held.groupby(["participant", "device"], sort=False):
        own = usable[(usable["participant"] == participant) & (usable["device"] == device)]
        others = sources[(sources["participant"] == participant) & (sources["device"] != device)]
        if len(own) and len(others):
            targets.append(_Target(own, others, test))
    if not targets:
        raise GazekitError(
            f"This experiment needs a participant with {settings.source} samples on two devices, and "
            f"{MIN_SAMPLES_TO_SPLIT} explicit samples on one of them. To see what there is, run: gazekit status"
        )
    return targets
