"""One fit as a task, with all the trials and methods that share it. Its predictions are kept, and the fit is not."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from gazekit.dataset.reader import Dataset
from gazekit.evaluation.errors import score
from gazekit.evaluation.unseen import with_test_session
from gazekit.experiments.trials import Method, Trial
from gazekit.models.estimator import Estimator, History
from gazekit.models.features import FeatureSpec
from gazekit.models.readout import Grouping
from gazekit.runs.run import Run
from gazekit.samples.catalogue import as_seen, sessions_of
from gazekit.samples.loading import Samples
from gazekit.storage import digest, staged
from gazekit.training.adapt import adapted
from gazekit.training.jobs import FitJob, threads_for
from gazekit.training.starting import starting_from


class Use(NamedTuple):
    number: int
    trial: Trial
    method: Method


class Outcome(NamedTuple):
    scores: pd.DataFrame
    """For each use and test sample."""
    spec: FeatureSpec
    history: History


@dataclass(frozen=True, eq=False)
class Task:
    job: FitJob
    uses: list[Use]
    file: Path

    def outcome(self) -> Outcome | None:
        with suppress(OSError, ValueError, KeyError, pa.ArrowException):
            scores = pd.read_parquet(self.file, page_checksum_verification=True)
            spec, history = scores.attrs.pop("spec"), scores.attrs.pop("history")
            return Outcome(scores, FeatureSpec.model_validate_json(spec), History.model_validate_json(history))
        return None


def tasks_for(
    trials: Mapping[int, Trial], methods: list[Method], dataset: Dataset, start: Run | None, cache: Path, folder: Path
) -> list[Task]:
    """The largest first, so that the workers finish together."""
    jobs: dict[str, tuple[FitJob, list[Use]]] = {}
    for number, trial in trials.items():
        for method in methods:
            if len(rows := method.rows_to_fit(trial)):
                job = FitJob(dataset, rows.sort_index(), method.settings, cache)
                job = starting_from(start if method.settings.init else None, job)
                jobs.setdefault(job.key, (job, []))[1].append(Use(number, trial, method))

    def file(job: FitJob, uses: list[Use]) -> Path:
        rows = [part for use in uses for part in (use.trial.test, use.trial.new) if part is not None]
        built = [session.keys for session in sessions_of(dataset, pd.concat(rows))]
        key = digest(job.key, [(use.number, use.method.name) for use in uses], list(map(as_seen, rows)), built)
        return folder.absolute() / f"{key}.parquet"

    tasks = [Task(job, uses, file(job, uses)) for job, uses in jobs.values()]
    return sorted(tasks, key=lambda task: -len(task.job.rows))


def run_task(task: Task) -> None:
    estimator, dataset = task.job.estimator(), task.job.dataset
    spec, tests = estimator.features.spec, {tuple(use.trial.test.index): use.trial.test for use in task.uses}
    loaded = lru_cache(1)(lambda index: Samples.load(dataset, tests[index], spec.inputs))
    parts = []
    with threads_for(task.job.settings):
        for number, trial, method in task.uses:
            final = _adapted(estimator, dataset, trial) if method.adapts else estimator
            scores = score(final, loaded(tuple(trial.test.index)), method.fixed_effects)
            scores = with_test_session(scores, trial.learned, pd.concat([trial.learned, trial.test]).sort_index())
            parts.append(scores.assign(method=method.name, trial=number))
    scores = pd.concat(parts, ignore_index=True)
    scores.attrs = {"spec": spec.model_dump_json(), "history": estimator.history.model_dump_json()}
    with staged(task.file) as aside:
        scores.to_parquet(aside, index=False, write_page_checksum=True)
    for weights in task.job.folder.glob("*.safetensors"):
        weights.unlink()


def _adapted(estimator: Estimator, dataset: Dataset, trial: Trial) -> Estimator:
    if trial.new is None or trial.new.empty:
        return estimator
    grouping = Grouping(*trial.new[list(Grouping._fields)].iloc[0])
    new = ["device"] if grouping.participant in set(trial.train["participant"]) else ["participant"]
    return adapted(estimator, Samples.load(dataset, trial.new, estimator.features.spec.inputs), grouping, new)
