"""A dataset's samples without their images, and the rules that choose among them."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.face.normalization import Normalization
from gazekit.recording.study import Study, choose
from gazekit.training.settings import ModelSettings, TrainSettings

MIN_HOLDOUT_SESSION = 20
"""Samples. A figure from a smaller session would mostly be chance."""
PAIR = ["participant", "device"]
COLUMNS = [*PAIR, "dataset", "session", "sample", "source"]

Seen = dict[str, list[int]]
"""For a session's id, the numbers of some of its samples."""

logger = logging.getLogger(__name__)


def current_dataset(study: Study, settings: ModelSettings) -> Dataset:
    """The dataset that these settings learn from, with a warning where the recordings have moved on."""
    dataset = Dataset.open(study, settings.dataset_name)
    if dataset.settings.normalization.revision != Normalization().revision:
        raise GazekitError(f"{dataset.folder} was normalized by another version of gazekit. Run: gazekit build-dataset")
    if dataset.is_stale(study):
        logger.warning("The recordings have changed since the dataset was built. To use them: gazekit build-dataset")
    for device in {s.device_name for s in dataset.sessions} - {s.device_name for s in dataset.sessions if s.samples}:
        logger.warning("No event on %s gave a sample. %s says why.", device, dataset.folder / "report.html")
    return dataset


def catalogue(dataset: Dataset) -> pd.DataFrame:
    """One row a sample, in the study's order: `COLUMNS`, `session_id` and `validation`."""
    if not dataset.samples:
        raise GazekitError(f"{dataset.folder} has no samples. {dataset.folder / 'report.html'} says what was dropped.")
    rows: pd.DataFrame = pa.concat_tables(dataset.batches(COLUMNS)).to_pandas()
    counts = [session.samples for session in dataset.sessions]
    rows["session_id"] = np.repeat([session.id for session in dataset.sessions], counts)
    rows["validation"] = np.repeat([session.protocol == "validation" for session in dataset.sessions], counts)
    return rows


def sessions_of(dataset: Dataset, rows: pd.DataFrame) -> list[BuiltSession]:
    wanted = set(rows["session_id"])
    return [session for session in dataset.sessions if session.id in wanted]


def name_in(rows: pd.DataFrame, column: str, name: str | None) -> str:
    """The participant or device of these rows that a user means."""
    return choose(column, name, rows[column].unique(), "To take in new recordings, run: gazekit build-dataset")


def named(rows: pd.DataFrame, participants: Sequence[str] = (), devices: Sequence[str] = ()) -> pd.DataFrame:
    """The rows of those participants and devices. No names means all."""
    chosen = rows
    for column, names in (("participant", participants), ("device", devices)):
        if names:
            chosen = chosen[chosen[column].isin([name_in(rows, column, name) for name in names])]
    return chosen


def within_limits(rows: pd.DataFrame, settings: TrainSettings) -> pd.DataFrame:
    """The rows that `--source` and `--limit` leave."""
    rows = rows if settings.source == "all" else rows[rows["source"] == settings.source]
    limits = rows["device"].map(settings.limit).astype(float).fillna(np.inf)
    return rows[rows.groupby(PAIR, sort=False).cumcount() < limits]


def holdout(rows: pd.DataFrame) -> pd.DataFrame:
    """For each participant and device, the explicit samples to score on: never random ones, whose neighbours leak."""
    held = [_holdout_of_pair(pair) for _, pair in rows[rows["source"] == "explicit"].groupby(PAIR, sort=False)]
    return pd.concat([rows[:0], *held])


def _holdout_of_pair(rows: pd.DataFrame) -> pd.DataFrame:
    large = rows[rows.groupby("session_id")["sample"].transform("size") >= MIN_HOLDOUT_SESSION]
    if large["validation"].any():
        return large[large["validation"]]
    if large.empty:
        return large
    last = large[large["session_id"] == large["session_id"].iloc[-1]]
    # Holding out a whole session is only fair where enough of others remains to learn from.
    return last if len(rows) - len(last) >= MIN_HOLDOUT_SESSION else last[len(last) - len(last) // 3 :]


def as_seen(rows: pd.DataFrame) -> Seen:
    return {str(session): samples.tolist() for session, samples in rows.groupby("session_id", sort=False)["sample"]}


def merged(*seens: Seen) -> Seen:
    sessions = dict.fromkeys(session for seen in seens for session in seen)
    return {session: sorted({number for seen in seens for number in seen.get(session, [])}) for session in sessions}


def without(rows: pd.DataFrame, seen: Seen) -> pd.DataFrame:
    pairs = {(session, number) for session, numbers in seen.items() for number in numbers}
    return rows[np.array([pair not in pairs for pair in zip(rows["session_id"], rows["sample"], strict=True)], bool)]
