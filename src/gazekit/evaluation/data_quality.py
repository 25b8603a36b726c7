"""Accuracy, precision and data loss while a validation target is held, unsmoothed, as eye trackers are reported."""

import numpy as np
import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import ORIGIN, PAIR, TARGET
from gazekit.geometry.angles import angle_between_deg, unit
from gazekit.geometry.arrays import Floats
from gazekit.geometry.screen import Screen
from gazekit.samples.catalogue import sessions_of


def hold_quality(hold: pd.DataFrame, points_px: Floats, screen: Screen) -> list[float]:
    """The offset of the mean gaze, the RMS step between neighbouring frames, and the share of frames without gaze."""
    found = np.isfinite(points_px).all(axis=1)
    data_loss = max(0.0, 1 - found.sum() / hold["fixation_frames"].iloc[0])
    if not found.any():
        return [np.nan, np.nan, data_loss]
    numbers, eyes_mm = hold["frame"].to_numpy(int)[found], hold[ORIGIN].to_numpy().mean(axis=0)
    gaze = unit(screen.to_camera_mm(points_px[found]) - eyes_mm)[np.argsort(numbers)]
    accuracy_deg = angle_between_deg(gaze.mean(axis=0), screen.to_camera_mm(hold[TARGET].to_numpy()[0]) - eyes_mm)
    steps_deg = angle_between_deg(gaze[1:], gaze[:-1])[np.diff(np.sort(numbers)) == 1]
    return [float(accuracy_deg), float(np.sqrt(np.mean(steps_deg**2))) if len(steps_deg) else np.nan, data_loss]


def with_lost_holds(scores: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Adds a row for each hold of the scored sessions that had no usable frame at all, and so no sample."""
    lost = [
        dataset.table([*PAIR, "session", "sample", "fixation_frames"], "rejected", [session])
        .to_pandas()
        .query("fixation_frames > 0")
        .drop(columns="fixation_frames")
        .assign(session_id=session.id, data_loss=1.0)
        for session in sessions_of(dataset, scores)
        if session.protocol == "validation"
    ]
    return pd.concat([scores, *(rows for rows in lost if len(rows))], ignore_index=True)
