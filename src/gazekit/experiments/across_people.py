"""The experiments of Xiong, Kim and Singh (CVPR 2019), and personalisation."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import PAIR
from gazekit.errors import GazekitError
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import FIXED_EFFECTS, WITH_OFFSET, Method, Trial, capped
from gazekit.registries import MODELS

PERSON_FOLDS, WITHIN_FOLDS = 5, 10


def leave_one_person_out(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Table 1, and figure 5, right."""
    return _by_person(rows, rows["participant"].nunique())


def k_fold(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    return _by_person(rows, settings.folds or PERSON_FOLDS)


def within_person(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """Figure 5, left. A fold is a stretch of time, since neighbouring samples would give each other away."""
    pairs, count = rows.groupby(PAIR), settings.folds or WITHIN_FOLDS
    folds = pairs.cumcount() * count // pairs["sample"].transform("size")
    return (Trial(rows[folds != fold], rows[folds == fold]) for fold in range(count))


def cross_dataset(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    names = _datasets(rows)
    for trained_on in names:
        train = rows[rows["dataset"] == trained_on]
        for tested_on in (name for name in names if name != trained_on):
            test = rows[(rows["dataset"] == tested_on) & ~rows["participant"].isin(train["participant"])]
            yield Trial(train, test, {"trained_on": trained_on, "tested_on": tested_on})


def mixed_dataset(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    names = _datasets(rows)
    for trial in _by_person(rows, settings.folds or PERSON_FOLDS):
        for name in names:
            yield Trial(trial.train, trial.test[trial.test["dataset"] == name], {"tested_on": name})


def personalisation(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    pairs = rows.groupby(PAIR)
    late = pairs.cumcount(ascending=False) < pairs["sample"].transform("size") // 3
    most = int(rows.loc[~late, "participant"].value_counts().max())
    for trial in _by_person(rows, settings.folds or PERSON_FOLDS):
        for _, theirs in trial.test.groupby("participant", sort=False):
            drawn = theirs[~late[theirs.index]].sample(frac=1, random_state=settings.seed)
            for limit in capped(settings.samples or (0, 1, 3, 9, 20, 50, 200), most):
                condition = {"samples": len(drawn[:limit]), "samples_limit": limit}
                yield Trial(trial.train, theirs[late[theirs.index]], {**condition}, drawn[:limit])


def convergence(rows: pd.DataFrame, settings: ExperimentSettings) -> Iterator[Trial]:
    """The last fold within people, and the last across them."""
    *_, within = within_person(rows, settings)
    yield replace(within, condition={"trained_on": "all participants"})
    if not (last := rows["participant"] == rows["participant"].iloc[-1]).all():
        yield Trial(rows[~last], rows[last], {"trained_on": "all but the last"})


def with_and_without_effects(method: Method) -> Iterator[Method]:
    yield method
    model = MODELS[method.settings.model]
    if model.has_network and model.has_random_effects:
        yield replace(method, variant=FIXED_EFFECTS, fixed_effects=True)


def adapted(method: Method) -> Iterator[Method]:
    """Without random effects it gets a constant offset: the baseline that a random slope has to beat."""
    has_effects = MODELS[method.settings.model].has_random_effects
    yield replace(method, variant="" if has_effects else WITH_OFFSET, adapts=True)


def eye_subset(dataset: Dataset, rows: pd.DataFrame, eyes: int, seed: int) -> pd.DataFrame:
    """So many left and right eyes of each participant, at random. A frame has both, and patches take turns."""
    with_patches = [session.id for session in dataset.sessions if session.content == "arrays"]
    shuffled = rows.assign(side=rows["sample"] % 2 * rows["session_id"].isin(with_patches))
    shuffled = shuffled.sample(frac=1, random_state=seed)
    return rows[rows.index.isin(shuffled.groupby(["participant", "side"]).head(eyes).index)]


def _by_person(rows: pd.DataFrame, count: int) -> Iterator[Trial]:
    numbers, people = pd.factorize(rows["participant"])
    if len(people) < 2:
        raise GazekitError("This experiment needs two participants or more. Record or import another.")
    for fold in range(min(count, len(people))):
        yield Trial(rows[numbers % count != fold], rows[numbers % count == fold])


def _datasets(rows: pd.DataFrame) -> list[str]:
    if len(names := list(rows["dataset"].unique())) < 2:
        raise GazekitError(f"This experiment needs two data sets, and there is only {names[0]}. Run: gazekit import")
    return names
