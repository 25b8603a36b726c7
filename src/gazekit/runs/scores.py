"""A model's error on each sample, and its means."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazekit.evaluation.data_quality import QUALITY, hold_quality
from gazekit.face.normalization import gaze_in_camera
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.models.estimator import Estimator
from gazekit.samples.catalogue import PAIR
from gazekit.samples.loading import ORIGIN, TARGET, Samples

ERRORS = ["error_deg", "error_cm", "error_px", "centre_error_deg"]
"""The last is that of always answering the screen's centre."""
POINT = ["x_px", "y_px"]
USELESS_SHARE = 0.8
FLATTERS = (
    "A figure from the same session as the training samples flatters, since much of the error is a shift between "
    "sessions. Record another before you quote it."
)


def score(estimator: Estimator, samples: Samples, fixed_effects: bool = False) -> pd.DataFrame:
    """One row for each event: who and where, the predicted `POINT`, the `ERRORS`, and for a hold its `QUALITY`."""
    predicted_rad = np.empty((len(samples), 2))
    for who, indices, inputs in samples.batches():
        predicted_rad[indices] = estimator.predict(inputs, who, fixed_effects)
    frames = samples.rows.assign(
        error_deg=angle_between_deg(vector_from_pitch_yaw(predicted_rad), vector_from_pitch_yaw(samples.gaze_rad)),
        **dict.fromkeys([*POINT, *ERRORS[1:], *QUALITY], np.nan),
    )
    for session_id, rows in frames.groupby("session_id").indices.items():
        if (device := samples.sessions[session_id].device) is None:
            continue
        screen, of_session = device.screen_geometry(), frames.iloc[rows]
        origins_mm, targets_px = of_session[ORIGIN].to_numpy(), of_session[TARGET].to_numpy()
        gaze = gaze_in_camera(samples.normalized_from_camera[rows], predicted_rad[rows])
        points_px = screen.intersect_px(origins_mm, gaze)
        to_centre, to_target = (screen.to_camera_mm(px) - origins_mm for px in (screen.centre_px, targets_px))
        frames.loc[rows, [*POINT, *ERRORS[1:]]] = np.column_stack(
            [
                points_px,
                _length((points_px - targets_px) * screen.mm_per_px) / 10,
                _length(points_px - targets_px),
                angle_between_deg(to_centre, to_target),
            ]
        )
        for sample, hold in frames.iloc[rows].query("extra").groupby("sample"):
            own_row = rows[(of_session["sample"] == sample) & ~of_session["extra"]]
            frames.loc[own_row, QUALITY] = hold_quality(hold, hold[POINT].to_numpy(), screen)
    kept = [*PAIR, "session", "session_id", "sample", *TARGET, *POINT, *ERRORS, *QUALITY]
    return frames.loc[~frames["extra"], kept]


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


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=1))
