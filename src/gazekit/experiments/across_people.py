"""The experiments of Xiong, Kim and Singh (CVPR 2019), and personalisation."""

from collections.abc import Iterator

import pandas as pd

from gazekit.errors import GazekitError
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import Trial
from gazekit.registries import MODELS

ALL_MODELS: tuple[str, ...] = ("menet", "plain", "linear", "linear-mixed", "svr")
NETWORKS: tuple[str, ...] = ("menet", "plain")
PERSON_FOLDS, WITHIN_FOLDS = 5, 10


def leave_one_person_out(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Table 1."""
    for train, test in _by_person(rows, rows["participant"].nunique()):
        yield from _compared(settings.models or ALL_MODELS, train, test)


def k_fold(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    for train, test in _by_person(rows, settings.folds or PERSON_FOLDS):
        yield from _compared(settings.models or ALL_MODELS, train, test)


def within_person(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figure 5, left. A fold is a stretch of time, since neighbouring samples would give each other away."""
    pairs, count = rows.groupby(["participant", "device"]), settings.folds or WITHIN_FOLDS
    folds = pairs.cumcount() * count // pairs["sample"].transform("size")
    for fold in range(count):
        yield from _compared(settings.models or NETWORKS, rows[folds != fold], rows[folds == fold])


def cross_dataset(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    names = _datasets(rows)
    for trained_on in names:
        train = rows[rows["dataset"] == trained_on]
        for tested_on in (name for name in names if name != trained_on):
            test = rows[(rows["dataset"] == tested_on) & ~rows["participant"].isin(train["participant"])]
            yield from _compared(settings.models or NETWORKS, train, test, trained_on=trained_on, tested_on=tested_on)


def mixed_dataset(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    names = _datasets(rows)
    for train, test in _by_person(rows, settings.folds or PERSON_FOLDS):
        for name in names:
            yield from _compared(settings.models or NETWORKS, train, test[test["dataset"] == name], tested_on=name)


def personalisation(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """`plain` is adapted by a constant offset: the baseline that a random slope has to beat."""
    for train, held in _by_person(rows, settings.folds or PERSON_FOLDS):
        for _, theirs in held.groupby("participant", sort=False):
            devices = theirs.groupby("device")
            late = devices.cumcount(ascending=False) < devices["sample"].transform("size") // 3
            drawn = theirs[~late].sample(frac=1, random_state=settings.seed)
            for samples in settings.samples or (0, 1, 3, 9, 20, 50, 200):
                for model in settings.models or NETWORKS:
                    variant = "" if MODELS[model].has_random_effects else "+ offset"
                    yield Trial(model, train, theirs[late], {"samples": samples}, variant, drawn[:samples])


def convergence(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    yield Trial("menet", rows, rows[:1], {"trained_on": "all participants"}, with_history=True)
    if rows["participant"].nunique() > 1:
        train = rows[rows["participant"] != rows["participant"].iloc[-1]]
        yield Trial("menet", train, rows[:1], {"trained_on": "all but the last"}, with_history=True)


def _compared(
    models: tuple[str, ...], train: pd.DataFrame, test: pd.DataFrame, **condition: int | str
) -> Iterator[Trial]:
    for model in models:
        yield Trial(model, train, test, condition)
        if MODELS[model].has_network and MODELS[model].has_random_effects:
            yield Trial(model, train, test, condition, "(fixed effects)", fixed_effects=True)


def _by_person(rows: pd.DataFrame, count: int) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    numbers, people = pd.factorize(rows["participant"])
    if len(people) < 2:
        raise GazekitError("This experiment needs two participants or more. Record or import another.")
    for fold in range(min(count, len(people))):
        yield rows[numbers % count != fold], rows[numbers % count == fold]


def _datasets(rows: pd.DataFrame) -> list[str]:
    if len(names := list(rows["dataset"].unique())) < 2:
        raise GazekitError(f"This experiment needs two data sets, and there is only {names[0]}. Run: gazekit import")
    return names
