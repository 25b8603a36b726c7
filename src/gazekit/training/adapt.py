"""`adapt`: a new run that is an old one plus one participant on one device."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazekit.batching import chunks, evenly
from gazekit.calibration.calibrate import MAX_JUDGED, calibrate
from gazekit.calibration.looks import Looks
from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.evaluation.errors import score_rows
from gazekit.evaluation.splits import holdout
from gazekit.evaluation.unseen import unseen_by, with_test_session
from gazekit.models.estimator import Estimator
from gazekit.models.readout import Grouping
from gazekit.recording.tombstones import ForgottenError, any_forgotten
from gazekit.runs.folders import new_run_folder, writing_runs
from gazekit.runs.info import RunInfo, StoredFit
from gazekit.runs.run import Run
from gazekit.runs.scores import stored_scores
from gazekit.runs.writer import write_run
from gazekit.samples.catalogue import catalogue, name_in
from gazekit.samples.datasets import dataset_for
from gazekit.samples.loading import Samples
from gazekit.training.participants import devices_of, participants_of

SAMPLES_TO_COMPARE_FITS = 40
MAX_ROWS = 2000

logger = logging.getLogger(__name__)


class Adapted(NamedTuple):
    run: Run
    grouping: Grouping
    samples: int
    scores: pd.DataFrame
    """On their other samples. Empty where there are none."""


def adapt(
    run: Run,
    participant: str | None = None,
    device: str | None = None,
    samples: int | None = None,
    name: str | None = None,
    overwrite: bool = False,
) -> Adapted:
    """From the earliest `samples` that the run has not seen, or from all."""
    study, old = run.study, run.info
    stem = f"{run.name}-adapted"
    new_run_folder(study, name, stem, overwrite)
    dataset = dataset_for(run)
    everything = catalogue(dataset)
    participant = name_in(everything, "participant", participant)
    device = name_in(everything[everything["participant"] == participant], "device", device)
    unseen = unseen_by(run, dataset, everything, [participant]).query("participant == @participant & device == @device")
    rows = unseen[:samples]
    if rows.empty:
        raise GazekitError(
            f"{run.name} has seen all samples of {participant} on {device}. Record more, and build the dataset."
        )
    grouping = Grouping(participant, device, rows["dataset"].iloc[0])
    own = run.fit_for(participant, device)
    base = own or _nearest_fit(run, dataset, rows, participant)
    estimator = run.load(base)
    known = {
        "participant": base.participant == participant if base.participant else participant in base.saw,
        "device": device in base.devices,
        "dataset": "dataset" not in estimator.readout.priors
        or not {grouping.level("dataset"), grouping.adapted_level("dataset")}.isdisjoint(estimator.readout.effects),
    }
    new = [factor for factor, is_known in known.items() if not is_known]
    unseen, rows = unseen.drop(rows.index), _looked_at(estimator, dataset, rows, grouping, new)

    def adapted_on(chosen: pd.DataFrame) -> Estimator:
        return adapted(estimator, Samples.load(dataset, chosen, estimator.features.spec.inputs), grouping, new)

    # It is scored on the samples that are left, or, where it takes them all, as `train` scores a fit.
    final, new_to_base = adapted_on(rows), unseen_by(run, dataset, everything, base.saw).index
    held = unseen.query("source == 'explicit'")
    held = held if len(held) else holdout(rows)
    held, before = held[held.index.isin(new_to_base)], rows[~rows.index.isin(held.index)]
    scores = pd.DataFrame()
    if len(held) and len(before):
        scores = score_rows(final if len(before) == len(rows) else adapted_on(before), dataset, held)
        scores = with_test_session(scores, pd.concat([everything.drop(new_to_base), before]), everything)

    fit = base.model_copy(update={"saw": sorted({*base.saw, participant}), "devices": sorted({*base.devices, device})})
    if not own:
        number = 1 + max(int(other.file.removeprefix("fit-").partition(".")[0]) for other in old.fits)
        owner = {"participant": participant, "device": device if base.device else None}
        fit = fit.model_copy(update={"file": f"fit-{number}.safetensors", **owner})
    participants = participants_of(study, dataset, {participant}, rows, old.participants)
    corrected = old.participants[participant].corrected if participant in old.participants else {}
    corrected = corrected if new else corrected | {device: rows["session_id"].iloc[-1]}
    participants[participant] = participants[participant].model_copy(update={"corrected": corrected})
    info = RunInfo(
        settings=old.settings,
        build=old.build,
        fits=[*(other for other in old.fits if other != own), fit],
        participants=participants,
        devices=old.devices | devices_of(study, dataset, rows),
        adapted_from=run.name,
        adapted_to=(participant, device),
    )
    files: dict[str, Estimator | Path] = {other.file: run.folder / other.file for other in old.fits}
    all_scores = pd.concat([_unchanged_scores(run, fit, grouping, new), scores], ignore_index=True)
    with writing_runs(study):
        if any_forgotten(study, *info.seen):
            raise ForgottenError(f"A participant of {run.name} has been forgotten meanwhile. Run this again.")
        folder = new_run_folder(study, name, stem, overwrite)
        made = write_run(study, folder, info, files | {fit.file: final}, all_scores, overwrite)
    return Adapted(made, grouping, len(rows), scores)


def _unchanged_scores(run: Run, fit: StoredFit, grouping: Grouping, new: list[str]) -> pd.DataFrame | None:
    """Those of the participants and devices that are predicted exactly as before."""
    if (scores := stored_scores(run)) is None:
        return None
    is_them, is_it = scores["participant"] == grouping.participant, scores["device"] == grouping.device
    is_changed = (is_them & is_it) | (is_them & ("participant" in new)) | (is_it & ("device" in new))
    return scores[~(is_changed & (is_them | (fit.participant is None)))]


def _nearest_fit(run: Run, dataset: Dataset, rows: pd.DataFrame, participant: str) -> StoredFit:
    """Where a run has no fit for them: of their own on other devices, or else of all, the one that suits them best."""
    fits = [fit for fit in run.info.fits if fit.participant == participant] or run.info.fits
    if len(fits) == 1:
        return fits[0]
    few = rows[:SAMPLES_TO_COMPARE_FITS]
    return min(fits, key=lambda fit: score_rows(run.load(fit), dataset, few)["error_deg"].mean())


def adapted(estimator: Estimator, samples: Samples, grouping: Grouping, new: list[str]) -> Estimator:
    """`new` names the factors of which `grouping` is a new level. Every other level's effect stays as it is.

    Where none is new, the last session gets a correction of its own, and any before it teach what lasts.
    """
    looks = _looks(estimator, samples, grouping)
    if new or looks.sessions.any():
        estimator = calibrate(estimator.without_session(grouping), grouping, looks, "lasting", new).model
    if new:
        return estimator.without_session(grouping)  # these looks tell nothing of the error in a later session
    last = looks.rows(np.flatnonzero(looks.sessions == looks.sessions[-1]))
    return calibrate(estimator, grouping, last, "session").model


def _looked_at(
    estimator: Estimator, dataset: Dataset, rows: pd.DataFrame, grouping: Grouping, new: list[str]
) -> pd.DataFrame:
    """Without the dots of each session in which the eyes did not follow them."""
    with_frames = [session.id for session in dataset.sessions if session.device]
    for _, dots in rows[(rows["source"] == "explicit") & rows["session_id"].isin(with_frames)].groupby("session_id"):
        some = Samples.load(dataset, dots.iloc[evenly(len(dots), MAX_JUDGED)], estimator.features.spec.inputs)
        looks = _looks(estimator, some, grouping)
        if not calibrate(estimator, grouping, looks, "lasting" if new else "session", new).is_believed:
            logger.warning("The eyes did not follow the dots of %s, which are left out.", dots["session"].iloc[0])
            rows = rows.drop(dots.index)
    if rows.empty:
        raise GazekitError("No sample is left to adapt to, so no run was made. Record the dots again.")
    return rows


def _looks(estimator: Estimator, samples: Samples, grouping: Grouping) -> Looks:
    rows = evenly(len(samples), MAX_ROWS)
    features = np.concatenate([estimator.features(samples.inputs(part), grouping.device) for part in chunks(rows, 64)])
    sessions = pd.factorize(samples.rows["session_id"].to_numpy()[rows])[0]
    return Looks(features, samples.gaze_rad[rows], samples.weights[rows], samples.targets[rows], sessions)
