"""A dataset's samples without their images, and the rules that choose among them."""

import logging
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import PAIR
from gazekit.errors import GazekitError
from gazekit.recording.study import choose
from gazekit.runs.settings import TrainSettings

COLUMNS = [*PAIR, "dataset", "session", "sample", "source"]

Seen = dict[str, list[int]]
"""For a session's id, the numbers of some of its samples."""
Item = TypeVar("Item", int, str)

logger = logging.getLogger(__name__)


def catalogue(dataset: Dataset) -> pd.DataFrame:
    """One row a sample, in the study's order: `COLUMNS`, `picture_hash`, `session_id` and `validation`.

    A picture that a participant's device has twice, as after importing a copy, counts once. Dots that were not
    looked at count only where the participant has no other sample on that device.
    """
    if not dataset.samples:
        raise GazekitError(f"{dataset.folder} has no samples. {dataset.folder / 'report.html'} says what was dropped.")
    rows: pd.DataFrame = dataset.table([*COLUMNS, "picture_hash"]).to_pandas()
    counts = [session.samples for session in dataset.sessions]
    rows["session_id"] = np.repeat([session.id for session in dataset.sessions], counts)
    rows["validation"] = np.repeat([session.protocol == "validation" for session in dataset.sessions], counts)
    ignored = (rows["source"] == "explicit") & np.repeat([session.dots_ignored for session in dataset.sessions], counts)
    rows = rows[~ignored | ignored.groupby([rows[column] for column in PAIR]).transform("all")]
    return rows[rows["picture_hash"].isna() | ~rows.duplicated([*PAIR, "picture_hash"])]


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


def as_seen(rows: pd.DataFrame) -> Seen:
    return {str(session): samples.tolist() for session, samples in rows.groupby("session_id", sort=False)["sample"]}


def merged(*seens: Mapping[str, list[Item]]) -> dict[str, list[Item]]:
    sessions = dict.fromkeys(session for seen in seens for session in seen)
    return {session: sorted({number for seen in seens for number in seen.get(session, [])}) for session in sessions}


def without(rows: pd.DataFrame, seen: Seen) -> pd.DataFrame:
    pairs = {(session, number) for session, numbers in seen.items() for number in numbers}
    return rows[np.array([pair not in pairs for pair in zip(rows["session_id"], rows["sample"], strict=True)], bool)]
