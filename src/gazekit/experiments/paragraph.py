"""The methods paragraph: what ran, in words for a paper."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.dataset.reader import Dataset
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.tasks import Outcome, Task
from gazekit.experiments.trials import COUNTS, Method, Trial
from gazekit.models.features import FeatureSpec
from gazekit.registries import MODELS
from gazekit.samples.catalogue import sessions_of
from gazekit.version import __version__
from gazekit.wording import counted, joined

_SCORING = (
    "The error is the angle between the predicted and the labelled gaze, averaged over each participant's devices and "
    "then over participants. Methods were compared by two-sided paired t and Wilcoxon signed-rank tests on one value "
    "for each participant, with Holm's correction over all comparisons."
)


def methods_paragraph(
    design: ExperimentName,
    settings: ExperimentSettings,
    dataset: Dataset,
    trials: Sequence[Trial],
    methods: Sequence[Method],
    outcomes: Mapping[Task, Outcome],
) -> str:
    folds = len({tuple(trial.train.index) for trial in trials})
    counts = {count: _counts(trials, count) for count in COUNTS}
    source = settings.source.replace("all", "explicit and implicit")
    sentences = [
        *_samples(settings, dataset, trials),
        DESIGNS[design].words.format(**counts, source=source, folds=folds),
        *_models(methods, outcomes),
        f"The seed was {settings.seed}.",
        *[_SCORING] * (not DESIGNS[design].shows_iterations),
    ]
    return " ".join(sentences)


def _samples(settings: ExperimentSettings, dataset: Dataset, trials: Sequence[Trial]) -> list[str]:
    used = trials[0].test[:0]
    for part in {id(part): part for t in trials for part in (t.train, t.new, t.test) if part is not None}.values():
        used = pd.concat([used, part[~part.index.isin(used.index)]])
    sources, people = joined(sorted(used["source"].unique()), "and"), used["participant"].nunique()
    origins = ["our own recordings" if name == "gazekit" else name for name in used["dataset"].unique()]
    has_frames = [session.device is not None for session in sessions_of(dataset, used)]
    sentences = [
        f"We used gazekit {__version__} on {len(used):,} {sources} samples of {counted(people, 'participant')} on "
        f"{joined(used['device'].unique(), 'and')}, from {joined(origins, 'and')}."
    ]
    if settings.eyes:
        sentences.append(f"Of each participant, at most {settings.eyes:,} left and as many right eyes were drawn.")
    if settings.limit:
        limits = joined((f"{most:,} on {device}" for device, most in settings.limit.items()), "and")
        sentences.append(f"Of each participant's samples, training used at most {limits}.")
    if any(has_frames):
        sentences.append(
            f"Faces were found with {'MediaPipe' if dataset.settings.landmarks == 'mediapipe' else 'dlib'}'s models "
            "and normalized as in Zhang, Sugano and Bulling (ETRA 2018)."
        )
    return sentences + ["Imported patches kept their own normalization."] * (not all(has_frames))


def _counts(trials: Sequence[Trial], count: str) -> str:
    """Such as "1, 20 or 26 to 40": for each limit, what the trials really had."""
    found = pd.DataFrame(trial.condition for trial in trials)
    if count not in found:
        return ""
    spans = found.groupby(COUNTS[count])[count].agg(["min", "max"]).round().astype(int).itertuples(index=False)
    return joined((" to ".join(f"{number:,}" for number in dict.fromkeys(span)) for span in spans), "or")


def _models(methods: Sequence[Method], outcomes: Mapping[Task, Outcome]) -> list[str]:
    """A sentence for each, from what its fits came to be."""
    specs: dict[str, dict[Task, FeatureSpec]] = {method.model_name: {} for method in methods}
    for task, outcome in outcomes.items():
        for use in task.uses:
            specs[use.method.model_name][task] = outcome.spec
    sentences = []
    for name, of_tasks in filter(lambda item: item[1], specs.items()):
        settings = next(iter(of_tasks)).job.settings
        describe = MODELS[settings.model].describe
        words = describe(settings, list(of_tasks.values())) if describe else "one that another package adds"
        sentences.append(f"The model {name} was {words}.")
        if keys := MODELS[settings.model].one_fit_for:
            sentences.append(_whose(keys, list(of_tasks)))
    return sentences


def _whose(keys: Sequence[str], tasks: Sequence[Task]) -> str:
    """A personal model too gets one fit for each split, whoever is in it and whoever is tested."""
    fits = [(task.job.rows, use.trial.test) for task in tasks for use in task.uses]
    if all(len({*rows[key].unique(), *test[key].unique()}) == 1 for rows, test in fits for key in keys):
        return f"It was fitted for each {joined(keys, 'and')}."
    one = f"one {joined(keys, 'and')}"
    return f"It is meant for {one}, but here each split had one fit, which took all training samples as those of {one}."
