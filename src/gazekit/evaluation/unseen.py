"""Which samples a model has not seen, by their content, and whether they come from a session that it has."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import PAIR
from gazekit.evaluation.splits import apart_from
from gazekit.runs.run import Run
from gazekit.runs.scores import EARLIER, LATER, SAME
from gazekit.samples.catalogue import without

logger = logging.getLogger(__name__)


def unseen_by(run: Run, dataset: Dataset, rows: pd.DataFrame, participants: Iterable[str]) -> pd.DataFrame:
    """The rows of the whole catalogue that are none of those that the run saw of these participants."""
    known = [run.info.participants[name] for name in participants if name in run.info.participants]
    pictures = {picture for each in known for hashes in each.pictures.values() for picture in hashes}
    by_id = rows.drop(without(rows, {key: numbers for each in known for key, numbers in each.seen.items()}).index)
    unseen = apart_from(rows[~rows["picture_hash"].isin(pictures)], by_id)
    present = {session.id for session in dataset.sessions}
    if any(n and key not in present and key not in each.pictures for each in known for key, n in each.seen.items()):
        imported = {s.id for s in dataset.sessions if s.content != "live" and s.id not in run.info.seen}
        if (doubtful := unseen["session_id"].isin(imported)).any():
            logger.warning(
                "%s knows its samples only by their sessions, and one of those is gone. Sessions imported since may "
                "hold the same pictures, and are left out. To use them, run: gazekit train",
                run.name,
            )
            return unseen[~doubtful]
    return unseen


def with_test_session(scores: pd.DataFrame, learned: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the column `test_session`. `learned` are those of the catalogue's `rows` that the model had seen."""
    places = {session: place for place, session in enumerate(rows["session_id"].unique())}
    last_learned = learned["session_id"].map(places).groupby([learned[column] for column in PAIR]).max()
    last = last_learned.reindex(pd.MultiIndex.from_frame(scores[PAIR])).to_numpy(float)
    is_same, is_earlier = scores["session_id"].isin(learned["session_id"]), scores["session_id"].map(places) < last
    return scores.assign(test_session=np.select([is_same, is_earlier], [SAME, EARLIER], LATER))
