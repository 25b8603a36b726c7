"""A run's error, only ever on samples that the scored model had not seen."""

import hashlib
import io
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.evaluation.data_quality import with_lost_holds
from gazekit.evaluation.unseen import LATER, SAME, unseen_by, with_test_session
from gazekit.models.estimator import Estimator
from gazekit.runs.run import SCORES_FILE, Run
from gazekit.runs.scores import score
from gazekit.samples.catalogue import PAIR, catalogue, current_dataset, named
from gazekit.samples.loading import Samples

MIN_LATER_SAMPLES = 5
"""So many take the place of the stored figure. A validation does so however short it is."""


def evaluate(
    run: Run, participants: Sequence[str] = (), devices: Sequence[str] = (), fixed_effects: bool = False
) -> pd.DataFrame:
    """For each participant and device, the scores from the first of these that there is:

    explicit samples that came after the run, the holdout that `train` scored, any others that it has not seen.
    """
    dataset = current_dataset(run.study, run.info.settings)
    everything = catalogue(dataset)
    rows = named(everything, participants, devices).query("source == 'explicit'")
    rows = rows if devices else rows[rows["device"].isin(run.info.devices)]
    if participants and run.info.settings.is_personal:
        for participant in rows["participant"].unique():
            run.who(participant, next(iter(run.info.devices)))  # refuses someone without a fit
    stored = None if fixed_effects else stored_scores(run)
    unseen_by_fit = cache(lambda *saw: unseen_by(run, dataset, everything, saw))
    parts = []
    for (participant, device), of_pair in rows.groupby(PAIR, sort=False):
        if (fit := run.fit_for(participant, device)) is None:
            continue
        all_unseen = unseen_by_fit(*fit.saw)
        unseen = of_pair[of_pair.index.isin(all_unseen.index)]
        later = unseen[~unseen["session_id"].isin(run.info.seen)]
        is_enough = len(later) >= MIN_LATER_SAMPLES or later["validation"].any()
        held = [] if stored is None else stored[(stored[PAIR] == [participant, device]).all(axis=1)]
        if len(held) and not is_enough:
            parts.append(held)
        elif len(unseen):
            run.require_normalization(dataset.settings)
            scores = score_rows(run.load(fit), dataset, later if is_enough else unseen, fixed_effects)
            parts.append(with_test_session(scores, everything.drop(all_unseen.index), everything))
    if not parts:
        raise GazekitError(
            f"{run.name} has seen every explicit sample that it could be scored on. Record more (gazekit collect "
            "--protocol validation, then gazekit build-dataset), or train without --holdout none."
        )
    return pd.concat(parts, ignore_index=True)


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
    scores = pd.read_parquet(io.BytesIO(content))
    if "test_session" not in scores:  # format 1: a session was held out whole, or its last third was
        scored = scores.groupby("session_id")["sample"].agg(set)
        is_part = {key: bool(set(run.info.seen.get(str(key), [])) - numbers) for key, numbers in scored.items()}
        scores["test_session"] = np.where(scores["session_id"].map(is_part), SAME, LATER)
    return scores
