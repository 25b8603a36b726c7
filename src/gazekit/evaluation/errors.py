"""A model's error on each sample."""

import numpy as np
import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import GAZE, ORIGIN, PAIR, TARGET
from gazekit.evaluation.data_quality import hold_quality, with_lost_holds
from gazekit.face.normalization import gaze_in_camera
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.models.estimator import Estimator
from gazekit.runs.scores import ERRORS, POINT, QUALITY
from gazekit.samples.loading import Labels, Samples


def score(estimator: Estimator, samples: Samples, fixed_effects: bool = False) -> pd.DataFrame:
    predicted_rad = np.empty((len(samples), 2))
    for grouping, indices, inputs in samples.batches():
        predicted_rad[indices] = estimator.predict(inputs, grouping, fixed_effects)
    return score_predictions(samples, predicted_rad)


def score_predictions(samples: Labels, predicted_rad: Floats) -> pd.DataFrame:
    """One row for each event: who and where, the predicted `GAZE` and `POINT`, the `ERRORS`, and a hold's `QUALITY`."""
    frames = samples.rows.assign(
        **dict(zip(GAZE, predicted_rad.T, strict=True)),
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
    kept = [*PAIR, "session", "session_id", "sample", *TARGET, *GAZE, *POINT, *ERRORS, *QUALITY]
    return frames.loc[~frames["extra"], kept]


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=1))


def score_rows(estimator: Estimator, dataset: Dataset, rows: pd.DataFrame, fixed_effects: bool = False) -> pd.DataFrame:
    samples = Samples.load(dataset, rows, estimator.features.spec.inputs, "holds")
    return with_lost_holds(score(estimator, samples, fixed_effects), dataset)
