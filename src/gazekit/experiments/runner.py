"""Runs an experiment and writes its tables and report. Started again, it does only what is missing."""

import hashlib
import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.errors import DamagedFileError, GazekitError, unknown
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.folders import EXPERIMENT_FILE, EXPERIMENT_FILES, ExperimentInfo, experiments_folder
from gazekit.experiments.report import write_results
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import run_task, tasks_for
from gazekit.parallel import Workers
from gazekit.progress import Progress, silent
from gazekit.recording.study import Study
from gazekit.recording.tombstones import ForgottenError, any_forgotten
from gazekit.runs.folders import writing_runs
from gazekit.runs.unfinished import fits_cache
from gazekit.samples.catalogue import catalogue, named, sessions_of
from gazekit.samples.datasets import current_dataset
from gazekit.training.duration import expected_seconds, in_words
from gazekit.training.jobs import processes_for, watching

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Outcome:
    folder: Path
    summary: pd.DataFrame


def run_experiment(
    study: Study,
    name: ExperimentName,
    settings: ExperimentSettings,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    if name not in DESIGNS:
        raise unknown("experiment", name, DESIGNS)
    dataset = current_dataset(study, settings)
    rows = named(catalogue(dataset), settings.participants, settings.devices)
    trials = [trial.without_leaks() for trial in DESIGNS[name].trials(rows, settings)]
    trials = [trial for trial in trials if len(trial.train) and len(trial.test)]
    if not trials:
        raise GazekitError(f"The study has nothing that {name} could be run on. To see what there is: gazekit status")
    built = repr([session.keys.rows for session in sessions_of(dataset, rows)])
    info = ExperimentInfo(
        name=name,
        participants=list(rows["participant"].unique()),
        session_ids=list(rows["session_id"].unique()),
        settings=settings.model_dump(mode="json"),
        samples_sha256=hashlib.sha256(built.encode()).hexdigest(),
    )
    folder = _folder(study, info)
    tasks = tasks_for(trials, dataset, settings, fits_cache(study) / folder.name, folder / "trials")
    if waiting := [task for task in tasks if task.stored() is None]:
        fit_jobs = [task.job for task in waiting]
        with Workers(processes_for(settings, jobs), cluster) as workers:
            duration = in_words(expected_seconds(fit_jobs, workers.count))
            logger.info("%d of %d fits to do, which will take %s on this machine.", len(waiting), len(tasks), duration)
            try:
                with watching(fit_jobs, progress):
                    list(workers.run(run_task, waiting))
            finally:
                _stop_if_forgotten(study, info, folder)
        shutil.rmtree(fits_cache(study) / folder.name, ignore_errors=True)

    results = pd.concat([task.stored() for task in tasks], ignore_index=True)
    methods = list(dict.fromkeys(trial.labels["method"] for trial in trials))
    orders: dict[str, list[Any]] = {
        "method": methods,
        "participant": info.participants,
        "device": list(rows["device"].unique()),
    }
    by = [column for column in orders if column in results]
    results = results.sort_values(by, key=lambda column: column.map(orders[column.name].index), kind="stable")
    with writing_runs(study):
        _stop_if_forgotten(study, info, folder)
        return Outcome(folder, write_results(folder, name, settings, dataset, results, trials))


def _stop_if_forgotten(study: Study, info: ExperimentInfo, folder: Path) -> None:
    if any_forgotten(study, *info.session_ids):
        EXPERIMENT_FILES.remove(folder)
        shutil.rmtree(fits_cache(study) / folder.name, ignore_errors=True)
        raise ForgottenError("A participant was forgotten during the experiment. Run this again.")


def _folder(study: Study, info: ExperimentInfo) -> Path:
    """That of the same experiment on the same samples, or a new one: other results are never written over."""
    with writing_runs(study):
        for number in count(1):
            folder = experiments_folder(study) / f"{info.name}-{number}"
            if not folder.exists():
                info.write(folder / EXPERIMENT_FILE)
            with suppress(DamagedFileError):
                if ExperimentInfo.read(folder / EXPERIMENT_FILE) == info:
                    break
    return folder
