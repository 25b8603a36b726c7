"""Frames in which it is known where the person looked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazekit.face.normalization import gaze_in_camera, normalized_pitch_yaw
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats, Ints
from gazekit.geometry.screen import Screen

MIN_DOTS_TO_SCORE = 3


class Observation(NamedTuple):
    """What is kept of a frame, to learn from once it is known where the person looked."""

    features: Floats
    normalized_from_camera: Floats
    origin_camera_mm: Floats


class DotsError(NamedTuple):
    """The mean error at some dots, none of which the model had learned from."""

    cm: float
    deg: float

    @classmethod
    def mean_of(cls, errors: Sequence["DotsError"]) -> "DotsError | None":
        """None for too few."""
        return cls(*np.mean(errors, axis=0).tolist()) if len(errors) >= MIN_DOTS_TO_SCORE else None


class Look(NamedTuple):
    """The mean of a fixation's frames, and what was looked at."""

    observation: Observation
    gaze_rad: Floats
    point_px: Floats

    @classmethod
    def of(cls, screen: Screen, point_px: tuple[float, float], frames: Iterable[Observation]) -> "Look | None":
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

    def shifted(self, by: Floats | float) -> "Look":
        """For a model whose features have another centre."""
        return self._replace(observation=self.observation._replace(features=self.observation.features + by))


@dataclass(frozen=True, eq=False)
class Looks:
    """N looks, as calibration takes them."""

    features: Floats
    """(N, 2, q)."""
    gaze_rad: Floats
    weights: Floats
    targets: Ints
    """The same number for the looks that repeat one target, which are left out together."""
    sessions: Ints
    are_dots: bool = True
    """Dots that the eyes don't follow were not looked at. Clicks may all lie in one place, and can't be told so."""
    judged: int | None = None
    """Only so many of the first are left out and judged, and the rest only help. None is all."""

    @classmethod
    def of(
        cls, looks: Sequence[Look], weights: Floats | float = 1, sessions: Ints | int = 0, are_dots: bool = True
    ) -> "Looks":
        features = np.array([look.observation.features for look in looks])
        sessions = np.full(len(looks), sessions)
        places = np.column_stack([sessions, [look.point_px for look in looks]])
        targets = np.unique(places, axis=0, return_inverse=True)[1].ravel()
        gaze_rad = np.array([look.gaze_rad for look in looks])
        return cls(features, gaze_rad, np.full(len(looks), weights, float), targets, sessions, are_dots)

    def __len__(self) -> int:
        return len(self.features)

    def rows(self, chosen: Ints) -> "Looks":
        labelled = self.features[chosen], self.gaze_rad[chosen], self.weights[chosen]
        return Looks(*labelled, self.targets[chosen], self.sessions[chosen], self.are_dots)
