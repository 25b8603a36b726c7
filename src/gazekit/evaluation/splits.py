"""Which samples are held out to score on."""

import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import KEY, PAIR
from gazekit.errors import GazekitError, unknown

MIN_TEST_SAMPLES = 10
"""Whole sessions are held out where they have this many samples, and as many remain to learn from."""
MIN_SAMPLES_TO_SPLIT = 20
"""The last third of a smaller session would give a figure that is mostly chance."""


def holdout(rows: pd.DataFrame) -> pd.DataFrame:
    """For each participant and device, the explicit samples to score on: never random ones, whose neighbours leak."""
    held = [_holdout_of_pair(pair) for _, pair in rows[rows["source"] == "explicit"].groupby(PAIR, sort=False)]
    return pd.concat([rows[:0], *held])


def _holdout_of_pair(rows: pd.DataFrame) -> pd.DataFrame:
    """The validation sessions; else the last session that is large enough, or the last few; else a last third."""
    if rows["validation"].any():
        return rows[rows["validation"]]
    sizes = rows.groupby("session_id", sort=False).size()
    after = sizes[::-1].cumsum()[::-1] - sizes
    for sessions in (sizes.index[sizes >= MIN_TEST_SAMPLES][-1:], sizes.index[after < MIN_TEST_SAMPLES]):
        if MIN_TEST_SAMPLES <= sizes[sessions].sum() <= len(rows) - MIN_TEST_SAMPLES:
            return rows[rows["session_id"].isin(sessions)]
    largest = rows[rows["session_id"] == sizes.idxmax()]
    return largest[len(largest) - len(largest) // 3 :] if len(largest) >= MIN_SAMPLES_TO_SPLIT else rows[:0]


def apart_from(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The rows that are not among `others`, and show none of their pictures."""
    return rows[~rows.index.isin(others.index) & ~rows["picture_hash"].isin(others["picture_hash"].dropna())]


def split_of(dataset: Dataset, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """A session's split is that of its data set's authors. Without one, `test` is the holdout, and `train` the rest."""
    official = rows["session_id"].map({session.id: session.split for session in dataset.sessions})
    if name not in (known := {"train", "test", *official.dropna()}):
        raise unknown("split", name, known)
    own = rows[official.isna()]
    held = holdout(own)
    of_own = {"test": held, "train": apart_from(own, held)}.get(name, own[:0])
    return rows[(official == name) | rows.index.isin(of_own.index)]


def listed_in(rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the catalogue that a user's table names."""
    if not set(KEY) <= set(table):
        raise GazekitError(f"A table of samples needs the columns {', '.join(KEY)}.")
    ours, theirs = (pd.MultiIndex.from_frame(each[KEY]) for each in (rows, table))
    if len(lacking := theirs[~theirs.isin(ours)]):
        raise GazekitError("The dataset has no {}/{}/{}, sample {}. Name its dataset, or build it.".format(*lacking[0]))
    return rows[ours.isin(theirs)]
