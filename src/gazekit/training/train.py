"""From a dataset to a run: chooses the samples, plans the fits, runs them and scores the holdout."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.parallel import Workers
from gazekit.progress import Progress, silent
from gazekit.recording.study import Study
from gazekit.training.catalogue import (
    as_seen,
    catalogue,
    current_dataset,
    holdout,
    merged,
    name_in,
    named,
    sessions_of,
    within_limits,
    without,
)
from gazekit.training.duration import expected_seconds, in_words
from gazekit.training.estimator import History
from gazekit.training.evaluation import score_rows
from gazekit.training.jobs import FitJob, processes_for, watching
from gazekit.training.run import Fit, Run, RunInfo, new_run_folder
from gazekit.training.run_writer import devices_of, mended_mirrors, participants_of, write_run, writing_runs
from gazekit.training.settings import TrainSettings
from gazekit.training.upkeep import fits_cache

MIN_SAMPLES = 5
"""For each participant of a personal model, or in all for a model across people."""
QUICK_SAMPLES, USUAL_EPOCHS = 6000, 25
"""Compact fits of up to this many samples in all start without an estimate of their time."""
_OWNER_KEYS = {"multi-device": ["participant"], "pooled": ["participant"], "single-device": ["participant", "device"]}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Plan:
    fit: Fit
    final: FitJob
    scored: FitJob | None
    """Without the holdout. Where that leaves the same samples, it is `final`."""
    held: pd.DataFrame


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
    dataset = current_dataset(study, settings)
    rows = named(catalogue(dataset), settings.participants, settings.devices)
    limit = {name_in(rows, "device", device): most for device, most in settings.limit.items()}
    settings = settings.model_copy(update={"limit": limit})
    start = Run.open(study, settings.init) if settings.init else None
    plans = list(_plans(study, dataset, rows, settings, start))
    fit_jobs = list({job.key: job for plan in plans for job in (plan.final, plan.scored) if job}.values())
    with Workers(processes_for(settings, jobs), cluster) as workers:
        _announce(fit_jobs, settings, workers.count)
        with watching(fit_jobs, progress):
            list(workers.run(_fit, fit_jobs))
    parts = [score_rows(plan.scored.estimator(), dataset, plan.held) for plan in plans if plan.scored]

    scores = pd.concat(parts, ignore_index=True) if parts else None
    _explain_holdout(plans, settings, start)

    seen = merged(*(as_seen(plan.final.rows) for plan in plans), start.info.seen if start else {})
    people = {name for plan in plans for name in [*plan.fit.saw, *plan.held["participant"].unique()]}
    info = RunInfo(
        settings=settings,
        build=dataset.settings,
        fits=[plan.fit for plan in plans],
        participants=participants_of(dataset, people, seen),
        devices=devices_of(study, dataset, rows),
        mended_mirrors=mended_mirrors(dataset, rows),
    )
    with writing_runs(study):
        for plan in plans:
            if not plan.final.file.exists():  # another command with the same fit has finished first
                plan.final.estimator()
        files = {plan.fit.file: plan.final.file for plan in plans}
        run = write_run(study, new_run_folder(study, name, settings.model, overwrite), info, files, scores, overwrite)
        for job in fit_jobs:
            job.discard()
    for iteration, (likelihood, error_deg) in enumerate(zip(*_em_history(run), strict=False), 1):
        logger.info("EM iteration %d: log-likelihood %.4f a sample, validation %.2f°", iteration, likelihood, error_deg)
    return run


def _em_history(run: Run) -> tuple[list[float], list[float]]:
    history = run.load(run.info.fits[0]).history if run.info.settings.model == "menet" else History()
    return history.log_likelihood, history.validation_error_deg


def _explain_holdout(plans: list[_Plan], settings: TrainSettings, start: Run | None) -> None:
    if settings.holdout != "none" and not any(plan.scored for plan in plans):
        unseen = f" that {start.name} has not seen" if start else ""
        logger.info(
            "Nothing is held out: that takes an explicit session of 20 samples%s, and more to learn from.", unseen
        )


def _fit(job: FitJob) -> None:
    job.estimator()


def _plans(
    study: Study, dataset: Dataset, rows: pd.DataFrame, settings: TrainSettings, start: Run | None
) -> Iterator[_Plan]:
    held = rows[:0] if settings.holdout == "none" else without(holdout(rows), start.info.seen if start else {})
    final, before = within_limits(rows, settings), within_limits(rows.drop(held.index), settings)
    final = _with_enough(rows, final, settings)
    keys = _OWNER_KEYS.get(settings.model, [])
    owners = final[keys].drop_duplicates().to_dict("records") if keys else [{}]
    for index, owner in enumerate(owners):
        own, own_before, own_held = (_owned(part, owner) for part in (final, before, held))
        start_file, saw = None, set(own["participant"])
        if start:
            first = _starting_fit(start, owner, settings, FitJob(dataset, own, settings, fits_cache(study)))
            start_file, saw = start.folder.absolute() / first.file, saw | set(first.saw)
        job, scored = (FitJob(dataset, part, settings, fits_cache(study), start_file) for part in (own, own_before))
        fit = Fit(file=f"fit-{index}.safetensors", saw=sorted(saw), devices=list(own["device"].unique()), **owner)
        yield _Plan(fit, job, scored if len(own_held) and len(own_before) else None, own_held)


def _owned(rows: pd.DataFrame, owner: dict[str, str]) -> pd.DataFrame:
    return rows[(rows[list(owner)] == list(owner.values())).all(axis=1)]


def _with_enough(rows: pd.DataFrame, final: pd.DataFrame, settings: TrainSettings) -> pd.DataFrame:
    """Someone who has only just begun must not stop everybody else's training."""
    counts = final["participant"].value_counts().reindex(rows["participant"].unique(), fill_value=0)
    least = 1 if settings.limit else MIN_SAMPLES
    few = counts[counts < least] if settings.is_personal or len(final) < least else counts[:0]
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


def _starting_fit(start: Run, owner: dict[str, str], settings: TrainSettings, job: FitJob) -> Fit:
    start.require_normalization(job.dataset.settings)
    fits, participant = start.info.fits, owner.get("participant", "")
    fit = fits[0] if len(fits) == 1 else start.fit_for(participant, owner.get("device", ""))
    if fit is None:
        raise GazekitError(
            f"{start.name} has several fits and none is for {participant or 'everybody'}. Pass --init a run across "
            "people, such as one of --model plain."
        )
    has_network = {"output", "hidden"} & set(start.load(fit).features.spec.blocks)
    if not has_network or not settings.has_network or start.info.settings.backbone != settings.backbone:
        raise GazekitError(
            f"--init needs both runs to have a network on one backbone; {start.name}'s is another or none."
        )
    if start.load(fit).features.spec.inputs.size_px != job.input_spec().size_px:
        raise GazekitError(f"{start.name} takes images of another size than these samples'. Leave out --init.")
    return fit


def _announce(jobs: list[FitJob], settings: TrainSettings, workers: int) -> None:
    if any(len({bool(session.device) for session in sessions_of(job.dataset, job.rows)}) > 1 for job in jobs):
        logger.info("Imported patches have no landmarks, so a fit with some uses none. To keep them apart: --devices.")
    if any(job.share_done() for job in jobs):
        logger.info("Going on from where an earlier fit stopped.")
    if settings.backbone != "compact" and not (settings.weights or settings.init):
        logger.info("%s starts from random weights. For ImageNet's, pass --weights imagenet.", settings.backbone)
    passes = sum(len(job.rows) for job in jobs) * (settings.epochs or USUAL_EPOCHS)
    if settings.backbone != "compact" or passes > QUICK_SAMPLES * USUAL_EPOCHS:
        logger.info("Training will take %s on this machine.", in_words(expected_seconds(jobs, workers)))
