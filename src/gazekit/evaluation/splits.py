"""Which samples are held out to score on."""

import pandas as pd

from gazekit.dataset.schema import PAIR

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
