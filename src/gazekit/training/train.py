"""From a dataset to a run: chooses the samples, plans the fits, runs them and scores the holdout."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.evaluation.errors import score_rows
from gazekit.evaluation.splits import apart_from, holdout
from gazekit.evaluation.unseen import unseen_by, with_test_session
from gazekit.models.estimator import History
from gazekit.parallel import Workers
from gazekit.progress import Progress, silent
from gazekit.recording.names import name_key
from gazekit.recording.study import Study
from gazekit.recording.tombstones import ForgottenError
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.folders import new_run_folder, writing_runs
from gazekit.runs.info import RunInfo, StoredFit
from gazekit.runs.run import Run
from gazekit.runs.scores import ERRORS, is_useless
from gazekit.runs.settings import TrainSettings
from gazekit.runs.unfinished import fits_cache
from gazekit.runs.writer import write_run
from gazekit.samples.catalogue import catalogue, name_in, named, sessions_of, within_limits
from gazekit.samples.datasets import current_dataset, dataset_for
from gazekit.training.duration import expected_seconds, in_words, rough_seconds
from gazekit.training.jobs import FitJob, processes_for, watching
from gazekit.training.model import completed
from gazekit.training.participants import devices_of, participants_of
from gazekit.training.starting import starting_from
from gazekit.wording import counted

MIN_SAMPLES = 5
"""For each participant of a personal model, or in all for a model across people."""
QUICK_SAMPLES, USUAL_EPOCHS = 6000, 25
"""Small networks on up to this many samples in all start without an estimate of their time."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _PlannedFit:
    fit: StoredFit
    final: FitJob
    scored: FitJob | None
    """Without the holdout. Where that leaves the same samples, it is `final`."""
    held: pd.DataFrame
    scores: pd.DataFrame | None = None


def train(
    study: Study,
    settings: TrainSettings,
    name: str | None = None,
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Run:
    new_run_folder(study, name, settings.model, overwrite)
    start = Run.open(study, settings.init) if settings.init else None
    settings = completed(settings, start)
    dataset = dataset_for(start, settings.dataset_name) if start else current_dataset(study, settings)
    everything = catalogue(dataset)
    rows = named(everything, settings.participants, settings.devices)
    limit = {name_in(rows, "device", device): most for device, most in settings.limit.items()}
    settings = settings.model_copy(update={"limit": limit})
    new = unseen_by(start, dataset, everything, start.info.participants) if start else everything
    held = rows[:0] if settings.holdout == "none" else holdout(rows)
    plans = list(_plans(study, dataset, rows, held[held.index.isin(new.index)], settings, start))
    fit_jobs = _distinct_jobs(plans)
    with Workers(processes_for([settings], jobs), cluster) as workers:
        workers.expect(sum(map(rough_seconds, fit_jobs)))
        _announce(fit_jobs, settings, workers.count)
        _fit_all(fit_jobs, workers, progress)
        plans = [_scored(plan, everything.drop(new.index), everything) for plan in plans]
        _fit_all([plan.final for plan in plans if plan.final not in fit_jobs], workers, progress)
    _explain_holdout(plans, settings, start)

    with writing_runs(study):
        kept = _without_the_forgotten(plans)
        for plan in kept:
            if not plan.final.file.exists():  # another command with the same fit has finished first
                plan.final.estimator()
        files = {plan.fit.file: plan.final.file for plan in kept}
        scores = pd.concat([pd.DataFrame(), *(plan.scores for plan in kept)], ignore_index=True)
        folder = new_run_folder(study, name, settings.model, overwrite)
        run = write_run(study, folder, _info(study, kept, rows, settings, start), files, scores, overwrite)
        for job in _distinct_jobs(plans) + fit_jobs:
            job.discard()
    if MODELS[settings.model].has_network:
        _log_em_history(run.load(run.info.fits[0]).history)
    return run


def _distinct_jobs(plans: list[_PlannedFit]) -> list[FitJob]:
    return list({job.key: job for plan in plans for job in (plan.scored, plan.final) if job}.values())


def _fit_all(jobs: list[FitJob], workers: Workers, progress: Progress) -> None:
    with watching(jobs, progress):
        list(workers.run(_fit, jobs))


def _scored(plan: _PlannedFit, learned_before: pd.DataFrame, everything: pd.DataFrame) -> _PlannedFit:
    """With its scores. A validation that the model misses altogether may have been looked past, and is not learned."""
    try:
        if plan.scored is None:
            return plan
        scores = score_rows(plan.scored.estimator(), plan.final.dataset, plan.held)
    except GazekitError:
        if plan.final.is_forgotten:
            return plan
        raise
    scores = with_test_session(scores, pd.concat([learned_before, plan.scored.rows]), everything)
    validations = scores[scores["session_id"].isin(plan.held.query("validation")["session_id"])]
    errors = validations.groupby("session_id")[ERRORS].mean()
    failed = errors[is_useless(errors)]
    for session in sessions_of(plan.final.dataset, failed.reset_index()):
        logger.warning(
            "The validation %s misses by %.1f°, so it is not learned from. Record another.",
            session,
            failed["error_deg"][session.id],
        )
    rows = plan.final.rows[~plan.final.rows["session_id"].isin(failed.index)]
    if len(rows) == len(plan.final.rows):
        return replace(plan, scores=scores)
    fit = plan.fit.model_copy(update={"devices": list(rows["device"].unique())})
    return replace(plan, fit=fit, final=replace(plan.final, rows=rows), scores=scores)


def _without_the_forgotten(plans: list[_PlannedFit]) -> list[_PlannedFit]:
    """The caller holds the lock on runs, which `forget` takes after it has marked the sessions."""
    gone = [plan for plan in plans if plan.final.is_forgotten]
    for job in _distinct_jobs(gone):
        job.discard()
    if len(gone) == len(plans):
        raise ForgottenError("No run is saved, since a participant in it has been forgotten. Run this again.")
    if gone:
        logger.warning("Left out %s of somebody who has been forgotten.", counted(len(gone), "fit"))
    return [plan for plan in plans if plan not in gone]


def _info(
    study: Study, plans: list[_PlannedFit], rows: pd.DataFrame, settings: TrainSettings, start: Run | None
) -> RunInfo:
    dataset, saw = plans[0].final.dataset, {name for plan in plans for name in plan.fit.saw}
    people = saw | {name for plan in plans for name in plan.held["participant"].unique()}
    before = {name: each for name, each in start.info.participants.items() if name in saw} if start else {}
    named_people = tuple(name for name in settings.participants if name_key(name) in map(name_key, people))
    return RunInfo(
        settings=settings.model_copy(update={"participants": named_people}),
        build=dataset.settings,
        fits=[plan.fit for plan in plans],
        participants=participants_of(study, dataset, people, pd.concat(plan.final.rows for plan in plans), before),
        devices=devices_of(study, dataset, rows),
    )


def _log_em_history(history: History) -> None:
    for iteration, scores in enumerate(zip(history.log_likelihood, history.fitted_error_deg, strict=False), 1):
        logger.info("EM iteration %d: log-likelihood %.4f a sample, training error %.2f°", iteration, *scores)


def _explain_holdout(plans: list[_PlannedFit], settings: TrainSettings, start: Run | None) -> None:
    if settings.holdout != "none" and not any(plan.scored for plan in plans):
        unseen = f" that {start.name} has not seen" if start else ""
        logger.info("Nothing is held out: that takes 20 explicit samples%s on one device.", unseen)


def _fit(job: FitJob) -> None:
    with suppress(ForgottenError):  # the other participants' fits go on
        job.estimator()


def _plans(
    study: Study, dataset: Dataset, rows: pd.DataFrame, held: pd.DataFrame, settings: TrainSettings, start: Run | None
) -> Iterator[_PlannedFit]:
    final = _with_enough(rows, within_limits(rows, settings), settings)
    keys = list(MODELS[settings.model].one_fit_for)
    owners = final[keys].drop_duplicates().to_dict("records") if keys else [{}]
    for index, owner in enumerate(owners):
        own, own_held = _owned(final, owner), _owned(held, owner)
        own_before = within_limits(apart_from(_owned(rows, owner), own_held), settings)
        job = starting_from(start, FitJob(dataset, own, settings, fits_cache(study)))
        scored = replace(job, rows=own_before)
        fit = StoredFit(
            file=f"fit-{index}.safetensors", saw=sorted(job.saw), devices=list(own["device"].unique()), **owner
        )
        yield _PlannedFit(fit, job, scored if len(own_held) and len(own_before) else None, own_held)


def _owned(rows: pd.DataFrame, owner: dict[str, str]) -> pd.DataFrame:
    return rows[(rows[list(owner)] == list(owner.values())).all(axis=1)]


def _with_enough(rows: pd.DataFrame, final: pd.DataFrame, settings: TrainSettings) -> pd.DataFrame:
    """Someone who has only just begun must not stop everybody else's training."""
    counts = final["participant"].value_counts().reindex(rows["participant"].unique(), fill_value=0)
    least = 1 if settings.limit else MIN_SAMPLES
    few = counts[counts < least] if MODELS[settings.model].is_personal or len(final) < least else counts[:0]
    listed = (
        ", ".join(f"{name} has {count}" for name, count in few.items()) or "those participants and devices have none"
    )
    if len(few) == len(counts) or (len(few) and settings.participants):
        source = "" if settings.source == "all" else f"{settings.source} "
        raise GazekitError(
            f"Too few {source}samples to train on: {listed}, and it takes {least}. Record more with gazekit collect, "
            "or loosen --devices, --source or --limit."
        )
    if len(few):
        logger.warning("Left out for having under %d samples: %s.", least, listed)
    return final[~final["participant"].isin(few.index)]


def _announce(jobs: list[FitJob], settings: TrainSettings, workers: int) -> None:
    if any(len({bool(session.device) for session in sessions_of(job.dataset, job.rows)}) > 1 for job in jobs):
        logger.info("Imported patches have no landmarks, so a fit with some uses none. To keep them apart: --devices.")
    if any(job.share_done() for job in jobs):
        logger.info("Going on from where an earlier fit stopped.")
    backbone = BACKBONES[settings.backbone]
    if backbone.loads_weights and not (settings.weights or settings.init or backbone.default_weights):
        logger.info("%s starts from random weights. For ImageNet's, pass --weights imagenet.", settings.backbone)
    passes = sum(len(job.rows) for job in jobs) * (settings.epochs or USUAL_EPOCHS)
    if not backbone.is_small or passes > QUICK_SAMPLES * USUAL_EPOCHS:
        logger.info("Training will take %s on this machine.", in_words(expected_seconds(jobs, workers)))
