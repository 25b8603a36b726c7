"""Runs an experiment and writes its tables and report. Started again, it does only what is missing."""

import logging
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError, unknown
from gazekit.evaluation.splits import apart_from
from gazekit.evaluation.unseen import unseen_by
from gazekit.experiments.across_people import eye_subset
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.folders import EXPERIMENT_FILES, ExperimentInfo, claimed_folder, running, samples_sha256
from gazekit.experiments.paragraph import methods_paragraph
from gazekit.experiments.report import write_results
from gazekit.experiments.results import PREDICTIONS_FILE, Experiment
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.tasks import Outcome, Task, run_task, tasks_for
from gazekit.experiments.trials import Method, Trial
from gazekit.parallel import Workers
from gazekit.progress import Progress, silent
from gazekit.recording.study import Study
from gazekit.recording.tombstones import ForgottenError, any_forgotten
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.folders import writing_runs
from gazekit.runs.run import Run
from gazekit.runs.unfinished import fits_cache
from gazekit.samples.catalogue import catalogue, name_in, named, within_limits
from gazekit.samples.datasets import current_dataset, dataset_for
from gazekit.storage import digest
from gazekit.training.duration import expected_seconds, in_words
from gazekit.training.jobs import processes_for, watching
from gazekit.wording import counted, joined

logger = logging.getLogger(__name__)


def run_experiment(
    study: Study,
    design: ExperimentName,
    settings: ExperimentSettings,
    name: str | None = None,
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Experiment:
    if design not in DESIGNS:
        raise unknown("experiment", design, DESIGNS)
    settings = settings.with_defaults(DESIGNS[design].defaults)
    start = Run.open(study, settings.init) if settings.init else None
    methods = _methods(design, settings, start)
    dataset = dataset_for(start, settings.dataset_name) if start else current_dataset(study, settings)
    rows, trials = _trials(design, settings, dataset, start)
    info = ExperimentInfo(
        name=design,
        participants=list(rows["participant"].unique()),
        session_ids=list(rows["session_id"].unique()),
        settings=settings.model_dump(mode="json"),
        dataset=dataset.folder.name,
        samples_sha256=samples_sha256(dataset, rows["session_id"].unique()),
        methods={method.name: _key(method, start) for method in methods},
    )
    with claimed_folder(study, info, name, overwrite) as folder:
        cache = fits_cache(study) / folder.name
        tasks = tasks_for(trials, methods, dataset, start, cache, folder / "trials")
    with running(study, folder):
        try:
            _run([task for task in tasks if task.outcome() is None], len(tasks), jobs, cluster, progress)
        finally:
            _stop_if_forgotten(study, info, folder)
        shutil.rmtree(cache, ignore_errors=True)
    with writing_runs(study):
        _stop_if_forgotten(study, info, folder)
        outcomes = {task: outcome for task in tasks if (outcome := task.outcome())}
        if len(outcomes) < len(tasks):
            raise GazekitError(f"{folder} was changed during the experiment. Run this again.")
        experiment = Experiment(study, folder, info)
        earlier = experiment.predictions() if (folder / PREDICTIONS_FILE).exists() else None
        paragraph = methods_paragraph(design, settings, dataset, list(trials.values()), methods, outcomes)
        with experiment.rewriting() as aside:
            aside.store(trials, pd.concat(outcome.scores for outcome in outcomes.values()), earlier)
            write_results(aside, paragraph, _iterations(outcomes) if DESIGNS[design].shows_iterations else None)
    return experiment


def _methods(design: ExperimentName, settings: ExperimentSettings, start: Run | None) -> list[Method]:
    compared = settings.compared(DESIGNS[design].models, start)
    if start and not any(fit.init for fit in compared.values()):
        raise GazekitError("None of these models has a network, so leave out --init.")
    if DESIGNS[design].shows_iterations and not all(MODELS[fit.model].has_random_effects for fit in compared.values()):
        raise GazekitError(f"{design} follows EM, so it takes only models with random effects.")
    return [variant for name, fit in compared.items() for variant in DESIGNS[design].variants(Method(name, fit))]


def _key(method: Method, start: Run | None) -> str:
    fingerprint = BACKBONES[method.settings.backbone].fingerprint
    return digest(method.settings.model_dump_json(), fingerprint, start and start.info.created_utc)


def _trials(
    design: ExperimentName, settings: ExperimentSettings, dataset: Dataset, start: Run | None
) -> tuple[pd.DataFrame, dict[int, Trial]]:
    """The rows that take part, and the trials by their numbers. None is tested on what it has learned from."""
    everything = catalogue(dataset)
    rows = named(everything, settings.participants, settings.devices)
    rows = eye_subset(dataset, rows, settings.eyes, settings.seed) if settings.eyes else rows
    limit = {name_in(rows, "device", device): most for device, most in settings.limit.items()}
    settings = settings.model_copy(update={"limit": limit})
    trials = list(DESIGNS[design].trials(rows, settings))
    if limit or settings.source != "all":
        trials = [replace(trial, train=within_limits(trial.train, settings)) for trial in trials]
    trials = [replace(trial, test=apart_from(trial.test, trial.learned)) for trial in trials]
    if start:
        trials = _new_to(start, unseen_by(start, dataset, everything, start.info.participants), trials)
    if not (trials := [trial for trial in trials if len(trial.train) and len(trial.test)]):
        raise GazekitError(f"The study has nothing that {design} could be run on. To see what there is: gazekit status")
    return rows, dict(enumerate(trials, 1))


def _new_to(start: Run, unseen: pd.DataFrame, trials: Iterable[Trial]) -> list[Trial]:
    """Without the test samples that the run has seen, and without the people whom a trial takes to be strangers."""
    kept, left_out = [], set()
    for trial in trials:
        people = trial.test["participant"]
        is_known = people.isin(start.info.participants) & ~people.isin(trial.train["participant"])
        is_new = trial.test.index.isin(unseen.index) & ~is_known
        kept.append(replace(trial, test=trial.test[is_new]))
        left_out |= set(people[~is_new])
    if left_out and not any(len(trial.test) for trial in kept):
        raise GazekitError(
            f"{start.name} has learned from the samples or people that this experiment tests on. Pass --init a run of "
            "other participants, and name this experiment's with --participant."
        )
    if left_out:
        logger.warning(
            "%s has seen test samples of %s. Those are left out.", start.name, joined(sorted(left_out), "and")
        )
    return kept


def _run(waiting: list[Task], total: int, jobs: int | None, cluster: str | None, progress: Progress) -> None:
    if not waiting:
        return
    fit_jobs = [task.job for task in waiting]
    with Workers(processes_for([job.settings for job in fit_jobs], jobs), cluster) as workers:
        duration = in_words(expected_seconds(fit_jobs, workers.count))
        logger.info(
            "%d of %s to do, which will take %s on this machine.", len(waiting), counted(total, "fit"), duration
        )
        with watching(fit_jobs, progress):
            list(workers.run(run_task, waiting))


def _iterations(outcomes: dict[Task, Outcome]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method.name,
            **trial.condition,
            "iteration": number,
            "log_likelihood": value,
            "fitted_error_deg": deg,
        }
        for task, (_, _, history) in outcomes.items()
        for _, trial, method in task.uses
        for number, (value, deg) in enumerate(zip(history.log_likelihood, history.fitted_error_deg, strict=True), 1)
    )


def _stop_if_forgotten(study: Study, info: ExperimentInfo, folder: Path) -> None:
    if any_forgotten(study, *info.session_ids):
        EXPERIMENT_FILES.remove(folder)
        shutil.rmtree(fits_cache(study) / folder.name, ignore_errors=True)
        raise ForgottenError("A participant was forgotten during the experiment. Run this again.")
