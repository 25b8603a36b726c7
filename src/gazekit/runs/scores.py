"""A run's stored errors on held-out samples, and their means."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazekit.dataset.schema import PAIR
from gazekit.errors import DamagedFileError
from gazekit.runs.info import SCORES_FILE
from gazekit.runs.run import Run

ERRORS = ["error_deg", "error_cm", "error_px", "centre_error_deg"]
"""The last is that of always answering the screen's centre."""
POINT = ["x_px", "y_px"]
USELESS_SHARE = 0.8
FLATTERS = (
    "A figure from the same session as the training samples flatters, since much of the error is a shift between "
    "sessions. Record another before you quote it."
)


def means(scores: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Each participant and device counts once, however many samples they have."""
    pairs = scores.groupby(PAIR, sort=False)
    of_pairs = pairs[[*ERRORS, *QUALITY]].mean().assign(samples=pairs["error_deg"].count())
    groups = of_pairs.groupby(list(by), sort=False)
    sessions = scores.groupby(list(by), sort=False)["test_session"].agg(test_sessions)
    return groups.mean().assign(samples=groups["samples"].sum(), test_session=sessions).dropna(subset="error_deg")


def test_sessions(values: Iterable[str]) -> str:
    """For a figure: `same`, `later` or `earlier` where that holds for all its samples, else `mixed`."""
    found = set(values)
    return found.pop() if len(found) == 1 else "mixed"


def is_useless(scores: pd.DataFrame) -> "pd.Series[bool]":
    """For rows of mean errors, whether always answering the screen's centre does nearly as well."""
    return scores["error_deg"] > USELESS_SHARE * scores["centre_error_deg"]


def as_json(scores: pd.DataFrame) -> dict[str, Any]:
    """What `evaluate --json` prints and `metrics.json` holds. Unknown values are None."""

    def table(by: str) -> dict[str, dict[str, Any]]:
        found = means(scores, [by])
        return found.astype(object).where(found.notna(), None).to_dict("index")  # type: ignore[no-any-return]

    devices = table("device")
    error_deg = float(np.mean([device["error_deg"] for device in devices.values()])) if devices else None
    session = test_sessions(scores["test_session"])
    return {"error_deg": error_deg, "test_session": session, "devices": devices, "participants": table("participant")}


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


SAME, LATER, EARLIER = "same", "later", "earlier"
"""A test sample's session, beside those of its participant and device that the model learned from."""

QUALITY = ["accuracy_deg", "precision_deg", "data_loss"]
