"""Frames in which it is known where the person looked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazekit.face.normalization import gaze_in_camera, normalized_pitch_yaw
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.geometry.screen import Screen
from gazekit.tracking.predictor import Observation

MIN_DOTS_TO_SCORE = 3


class DotsError(NamedTuple):
    """The mean error at some dots, none of which the model had learned from."""

    cm: float
    deg: float

    @classmethod
    def mean_of(cls, errors: Sequence["DotsError"]) -> "DotsError | None":
        """None for too few."""
        return cls(*np.mean(errors, axis=0).tolist()) if len(errors) >= MIN_DOTS_TO_SCORE else None


class Labelled(NamedTuple):
    """The mean of a fixation's frames, and what was looked at."""

    observation: Observation
    gaze_rad: Floats
    point_px: Floats

    @classmethod
    def of(cls, screen: Screen, point_px: tuple[float, float], frames: Iterable[Observation]) -> "Labelled | None":
        if not (frames := list(frames)):
            return None
        mean = Observation(*(np.mean(values, axis=0) for values in zip(*frames, strict=True)))
        towards_mm = screen.to_camera_mm(np.array(point_px)) - mean.origin_camera_mm
        return cls(mean, normalized_pitch_yaw(mean.normalized_from_camera, towards_mm), np.array(point_px))

    def error_of(self, found_rad: Floats, screen: Screen) -> DotsError:
        direction = gaze_in_camera(self.observation.normalized_from_camera, found_rad)
        found_px = screen.intersect_px(self.observation.origin_camera_mm, direction)
        apart_mm = np.linalg.norm(screen.to_camera_mm(found_px) - screen.to_camera_mm(self.point_px))
        apart_deg = angle_between_deg(*map(vector_from_pitch_yaw, (found_rad, self.gaze_rad)))
        return DotsError(float(apart_mm) / 10, float(apart_deg))

    def shifted(self, by: Floats) -> "Labelled":
        """For a model whose features have another centre."""
        return self._replace(observation=self.observation._replace(features=self.observation.features + by))


def columns_of(labelled: Sequence[Labelled]) -> tuple[Floats, Floats]:
    """(N, 2, q) features and (N, 2) labels."""
    return np.array([each.observation.features for each in labelled]), np.array([each.gaze_rad for each in labelled])
