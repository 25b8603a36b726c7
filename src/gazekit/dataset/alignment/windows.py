"""A participant's input events, each with the fit frames around it, as the padded arrays that alignment works on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekit.batching import chunks
from gazekit.dataset.alignment.regression import FOLDS, CrossValidatedRidge, eye_features, fill_unseen
from gazekit.dataset.build.session_job import MeasuredSession
from gazekit.geometry.arrays import Floats, Ints, Mask

FOLD_BLOCK_NS = 4_000_000_000


@dataclass(frozen=True, eq=False)
class Windows:
    """E events with up to W frames each, in time order. Frames are numbered through all sessions."""

    frames: Ints
    """(E, W). Padding is 0."""
    offsets_s: Floats
    """(E, W): the frame's time minus the event's. Padding is infinite."""
    labels_rad: Floats
    """(E, W, 2): the pitch and yaw that the frame has if the eyes are on the event's target."""
    devices: Ints
    """(E,)."""
    groups: Ints
    """(E,): one number for each device and kind of event."""

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def valid(self) -> Mask:
        return np.isfinite(self.offsets_s)

    def nearest(self, lag_s: float | Floats, max_gap_s: float) -> tuple[Ints, Ints]:
        """The events that have a frame near the lag, which is one for all or one each, and those frames' columns."""
        gaps_s = np.abs(self.offsets_s - np.reshape(lag_s, (-1, 1)))
        events = np.flatnonzero(gaps_s.min(axis=1) <= max_gap_s)
        return events, gaps_s[events].argmin(axis=1)


@dataclass(frozen=True)
class Place:
    """Where one of the windows comes from."""

    session: int
    event: int
    first_frame: int
    """The number of its session's row 0."""


def gather_windows(sessions: Sequence[MeasuredSession]) -> tuple[Windows, list[Place]]:
    """Of the implicit events that have a fit frame. Explicit events are never looked at."""
    places, found, first_frame = [], [], 0
    for number, measured in enumerate(sessions):
        for index, candidates in enumerate(measured.job.candidates):
            if candidates.is_window and len(rows := measured.fit_rows(index)):
                places.append(Place(number, index, first_frame))
                found.append(rows)
        first_frame += len(measured.records)
    shape = (len(places), max(map(len, found), default=1))
    frames, offsets_s, labels_rad = np.zeros(shape, np.int64), np.full(shape, np.inf), np.zeros((*shape, 2))
    devices, groups = [], []
    for index, (place, rows) in enumerate(zip(places, found, strict=True)):
        measured = sessions[place.session]
        event = measured.job.events[place.event]
        assert measured.times_ns is not None
        frames[index, : len(rows)] = place.first_frame + rows
        offsets_s[index, : len(rows)] = (measured.times_ns[rows] - event.time_ns) / 1e9
        labels_rad[index, : len(rows)] = measured.labels_rad(np.full(len(rows), place.event), rows)
        devices.append(measured.job.session.device_name)
        groups.append(f"{devices[-1]}/{event.kind}")
    numbered = (np.unique(names, return_inverse=True)[1] for names in (devices, groups))
    return Windows(frames, offsets_s, labels_rad, *numbered), places


def gather_regression(sessions: Sequence[MeasuredSession]) -> CrossValidatedRidge:
    """Over the same numbering of frames. At least one frame must have a face."""
    features, numbers, folds = np.empty(0), [], []
    first_frame, total = 0, sum(len(measured.records) for measured in sessions)
    for number, measured in enumerate(sessions):
        assert measured.times_ns is not None
        for rows, eyes, landmarks in measured.measurements.eyes():
            records = measured.records[rows]
            head_rad, seen = records["head_pitch_yaw_rad"], records["eyes_seen"]
            part = np.vstack(
                [
                    eye_features(eyes[few], landmarks[few], head_rad[few], seen[few])
                    for few in chunks(np.arange(len(rows)), 64)
                ]
            )
            features = features if features.size else np.zeros((total, part.shape[1]), part.dtype)
            fill_unseen(part)
            features[first_frame + rows] = part
        numbers.append(np.full(len(measured.records), number))
        folds.append((measured.times_ns // FOLD_BLOCK_NS + number) % FOLDS)
        first_frame += len(measured.records)
    return CrossValidatedRidge(features, np.concatenate(numbers), np.concatenate(folds))
