"""An experiment is a list of trials. Those that need the same fit share it, and each finished fit's scores are kept."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import PAIR
from gazekit.evaluation.errors import score
from gazekit.evaluation.splits import apart_from
from gazekit.evaluation.unseen import with_test_session
from gazekit.experiments.settings import ExperimentSettings
from gazekit.models.estimator import Estimator
from gazekit.models.readout import Grouping
from gazekit.runs.scores import ERRORS, means
from gazekit.samples.catalogue import as_seen, sessions_of
from gazekit.samples.loading import Samples
from gazekit.storage import digest, staged
from gazekit.training.adapt import adapted
from gazekit.training.jobs import FitJob, threads_for


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows are of the catalogue."""

    model: str
    train: pd.DataFrame
    test: pd.DataFrame
    condition: dict[str, int | str] = field(default_factory=dict)
    variant: str = ""
    """What tells this method from others of the same model."""
    adapt_on: pd.DataFrame | None = None
    fixed_effects: bool = False
    with_history: bool = False
    """Gives a row for each EM iteration, instead of errors."""

    @property
    def labels(self) -> dict[str, int | str]:
        return {"method": f"{self.model} {self.variant}".strip(), **self.condition}

    @property
    def learned(self) -> pd.DataFrame:
        return pd.concat([self.train, self.adapt_on])

    def without_leaks(self) -> "Trial":
        """Leaves out the test samples whose pictures it learns from, as where two people share a copy."""
        return self if self.with_history else replace(self, test=apart_from(self.test, self.learned))


@dataclass(frozen=True, eq=False)
class Task:
    job: FitJob
    trials: list[Trial]
    file: Path

    def stored(self) -> pd.DataFrame | None:
        with suppress(OSError, ValueError, pa.ArrowException):
            return pd.read_parquet(self.file, page_checksum_verification=True)
        return None


def tasks_for(
    trials: Iterable[Trial], dataset: Dataset, settings: ExperimentSettings, cache: Path, folder: Path
) -> list[Task]:
    """The largest first, so that the workers finish together."""
    jobs: dict[str, tuple[FitJob, list[Trial]]] = {}
    for trial in trials:
        job = FitJob(dataset, trial.train.sort_index(), settings.of_model(trial.model), cache)
        jobs.setdefault(job.key, (job, []))[1].append(trial)

    def file(job: FitJob, of_job: list[Trial]) -> Path:
        rows = [part for trial in of_job for part in (trial.test, trial.adapt_on) if part is not None]
        built = [session.keys for session in sessions_of(dataset, pd.concat(rows))]
        key = digest(job.key, [trial.labels for trial in of_job], list(map(as_seen, rows)), built)
        return folder.absolute() / f"{key}.parquet"

    tasks = [Task(job, of_job, file(job, of_job)) for job, of_job in jobs.values()]
    return sorted(tasks, key=lambda task: -len(task.job.rows))


def run_task(task: Task) -> None:
    """Stores one row for each trial, participant and device. The fit itself is not kept."""
    estimator = task.job.estimator()
    with threads_for(task.job.settings):
        results = pd.concat([_results(trial, estimator, task.job.dataset) for trial in task.trials], ignore_index=True)
    with staged(task.file) as aside:
        results.to_parquet(aside, index=False, write_page_checksum=True)
    for weights in task.job.folder.glob("*.safetensors"):
        weights.unlink()


def _results(trial: Trial, estimator: Estimator, dataset: Dataset) -> pd.DataFrame:
    spec = estimator.features.spec.inputs
    if trial.with_history:
        found = pd.DataFrame(estimator.history.model_dump(include={"log_likelihood", "validation_error_deg"}))
        found.insert(0, "iteration", found.index + 1)
    else:
        if trial.adapt_on is not None and len(trial.adapt_on):
            grouping = Grouping(*trial.adapt_on[list(Grouping._fields)].iloc[0])
            new = ["device"] if grouping.participant in set(trial.train["participant"]) else ["participant"]
            estimator = adapted(estimator, Samples.load(dataset, trial.adapt_on, spec), grouping, new)
        scores = score(estimator, Samples.load(dataset, trial.test, spec), trial.fixed_effects)
        scores = with_test_session(scores, trial.learned, pd.concat([trial.learned, trial.test]).sort_index())
        found = (
            means(scores, PAIR)[["test_session", "samples", *ERRORS]]
            .rename(columns={"samples": "test_samples"})
            .reset_index()
        )
    return pd.concat([pd.DataFrame(trial.labels, index=found.index), found], axis=1)
