"""A run's error, only ever on samples that the scored model had not seen."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from gazekit.dataset.schema import PAIR
from gazekit.errors import GazekitError
from gazekit.evaluation.errors import score_rows
from gazekit.evaluation.unseen import unseen_by, with_test_session
from gazekit.runs.run import Run
from gazekit.runs.scores import stored_scores
from gazekit.samples.catalogue import catalogue, named
from gazekit.samples.datasets import dataset_for

MIN_LATER_SAMPLES = 5
"""So many take the place of the stored figure. A validation does so however short it is."""


def evaluate(
    run: Run, participants: Sequence[str] = (), devices: Sequence[str] = (), fixed_effects: bool = False
) -> pd.DataFrame:
    """For each participant and device, the scores from the first of these that there is:

    explicit samples that came after the run, the holdout that `train` scored, any others that it has not seen.
    """
    dataset = dataset_for(run)
    everything = catalogue(dataset)
    rows = named(everything, participants, devices).query("source == 'explicit'")
    rows = rows if devices else rows[rows["device"].isin(run.info.devices)]
    if participants and run.is_personal:
        for participant in rows["participant"].unique():
            run.grouping(participant, next(iter(run.info.devices)))  # refuses someone without a fit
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
            scores = score_rows(run.load(fit), dataset, later if is_enough else unseen, fixed_effects)
            parts.append(with_test_session(scores, everything.drop(all_unseen.index), everything))
    if not parts:
        raise GazekitError(
            f"{run.name} has seen every explicit sample that it could be scored on. Record more (gazekit collect "
            "--protocol validation, then gazekit build-dataset), or train without --holdout none."
        )
    return pd.concat(parts, ignore_index=True)
