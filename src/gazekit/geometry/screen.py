"""A screen as a rectangle in the camera's frame."""

from dataclasses import dataclass

import numpy as np

from gazekit.geometry.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Screen:
    """The screen's own frame starts at its top-left corner as the viewer sees it: x right, y down, z away."""

    size_px: tuple[int, int]
    size_mm: tuple[float, float]
    camera_from_screen: Floats
    """(3, 3) rotation."""
    corner_camera_mm: Floats

    @classmethod
    def with_camera_at(
        cls, size_px: tuple[int, int], size_mm: tuple[float, float], camera_mm: tuple[float, float], tilt_rad: float = 0
    ) -> "Screen":
        """A camera in the screen's plane that faces the viewer, tilted downwards."""
        cos, sin = np.cos(tilt_rad), np.sin(tilt_rad)
        camera_from_screen = np.array([[-1, 0, 0], [0, cos, sin], [0, sin, -cos]])
        return cls(size_px, size_mm, camera_from_screen, -camera_from_screen @ [*camera_mm, 0])

    @property
    def mm_per_px(self) -> Floats:
        return np.asarray(np.divide(self.size_mm, self.size_px))

    @property
    def centre_px(self) -> Floats:
        return np.asarray(np.divide(self.size_px, 2))

    def contains(self, points_px: Floats) -> Mask:
        return np.asarray(((points_px >= 0) & (points_px <= self.size_px)).all(-1))

    def to_camera_mm(self, points_px: Floats) -> Floats:
        """(..., 2) pixels to (..., 3) points."""
        return (points_px * self.mm_per_px) @ self.camera_from_screen[:, :2].T + self.corner_camera_mm

    def distance_mm(self, point_camera_mm: Floats) -> float:
        """Of one point, from the screen's plane."""
        return abs(float((point_camera_mm - self.corner_camera_mm) @ self.camera_from_screen[:, 2]))

    def intersect_px(self, origin_camera_mm: Floats, gaze_camera: Floats) -> Floats:
        """Where (..., 3) rays meet the screen's plane, as (..., 2) pixels. NaN for a ray that points away from it."""
        origin = (origin_camera_mm - self.corner_camera_mm) @ self.camera_from_screen
        gaze = gaze_camera @ self.camera_from_screen
        towards = origin[..., 2:] * gaze[..., 2:] < 0
        reach = -origin[..., 2:] / np.where(towards, gaze[..., 2:], np.nan)
        return (origin[..., :2] + reach * gaze[..., :2]) / self.mm_per_px
