"""A run's error, only ever on samples that the scored model had not seen."""

import hashlib
import io
from collections.abc import Sequence

import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.training.catalogue import MIN_HOLDOUT_SESSION, PAIR, catalogue, current_dataset, named, without
from gazekit.training.data_quality import with_lost_holds
from gazekit.training.estimator import Estimator
from gazekit.training.run import SCORES_FILE, Run
from gazekit.training.samples import Samples
from gazekit.training.scores import score


def evaluate(
    run: Run, participants: Sequence[str] = (), devices: Sequence[str] = (), fixed_effects: bool = False
) -> pd.DataFrame:
    """For each participant and device, the scores from the first of these that there is:

    enough explicit samples that came after the run, the holdout that `train` scored, any others that it has not seen.
    """
    dataset = current_dataset(run.study, run.info.settings)
    rows = named(catalogue(dataset), participants, devices).query("source == 'explicit'")
    rows = rows if devices else rows[rows["device"].isin(run.info.devices)]
    if participants and run.info.settings.is_personal:
        for participant in rows["participant"].unique():
            run.who(participant, next(iter(run.info.devices)))  # refuses someone without a fit
    unseen = without(rows, run.info.seen)
    later = unseen[~unseen["session_id"].isin(run.info.seen)]
    later = later[later.groupby(PAIR)["sample"].transform("size") >= MIN_HOLDOUT_SESSION]
    stored = None if fixed_effects else stored_scores(run)
    if stored is not None:
        stored = _without_pairs(stored.merge(rows[PAIR].drop_duplicates()), later)
    left_out = _without_pairs(unseen, later if stored is None else pd.concat([later[PAIR], stored[PAIR]]))
    parts = [stored, score_run(run, dataset, pd.concat([later, left_out]), fixed_effects)]
    if not (found := [part for part in parts if part is not None and len(part)]):
        raise GazekitError(
            f"{run.name} has seen every explicit sample that it could be scored on. Record more (gazekit collect "
            "--protocol validation, then gazekit build-dataset), or train without --holdout none."
        )
    return pd.concat(found, ignore_index=True)


def score_run(run: Run, dataset: Dataset, rows: pd.DataFrame, fixed_effects: bool = False) -> pd.DataFrame | None:
    """On those of the rows that the run has a fit for."""
    parts = []
    for (participant, device), of_pair in rows.groupby(PAIR, sort=False):
        if fit := run.fit_for(participant, device):
            run.require_normalization(dataset.settings)
            parts.append(score_rows(run.load(fit), dataset, of_pair, fixed_effects))
    return pd.concat(parts, ignore_index=True) if parts else None


def score_rows(estimator: Estimator, dataset: Dataset, rows: pd.DataFrame, fixed_effects: bool = False) -> pd.DataFrame:
    samples = Samples.load(dataset, rows, estimator.features.spec.inputs, "holds")
    return with_lost_holds(score(estimator, samples, fixed_effects), dataset)


def stored_scores(run: Run) -> pd.DataFrame | None:
    """Those of the holdout, from before it was fitted in."""
    if run.info.scores_sha256 is None:
        return None
    path = run.folder / SCORES_FILE
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != run.info.scores_sha256:
        raise DamagedFileError(f"{path} is missing or damaged. To make a new run: gazekit train")
    return pd.read_parquet(io.BytesIO(content))


def _without_pairs(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    return rows[~pd.MultiIndex.from_frame(rows[PAIR]).isin(list(others[PAIR].itertuples(index=False, name=None)))]
