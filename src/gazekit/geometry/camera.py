"""A pinhole camera with lens distortion, in OpenCV's frame: x right in the image, y down, z forward."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from gazekit.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class Intrinsics:
    matrix: Floats
    size_px: tuple[int, int]
    """Width and height of the frames that `matrix` belongs to."""
    distortion: Floats = field(default_factory=lambda: np.zeros(5))

    @classmethod
    def centred(cls, focal_px: float, size_px: tuple[int, int]) -> "Intrinsics":
        width, height = size_px
        return cls(np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]]), size_px)

    def resized(self, size_px: tuple[int, int]) -> "Intrinsics":
        """The same lens after its frames are scaled. Pixel centres are at whole numbers, hence the half pixels."""
        sx, sy = np.divide(size_px, self.size_px)
        scale = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
        return Intrinsics(scale @ self.matrix, size_px, self.distortion)

    def rays(self, points_px: Floats) -> Floats:
        """(N, 2) pixels to the (N, 3) points at z = 1 that they show."""
        flat = cv2.undistortPoints(points_px.reshape(-1, 1, 2).astype(np.float64), self.matrix, self.distortion)
        return np.asarray(cv2.convertPointsToHomogeneous(flat), np.float64).reshape(-1, 3)

    def project(self, points_camera_mm: Floats) -> Floats:
        """(N, 3) points to (N, 2) pixels."""
        points_px, _ = cv2.projectPoints(points_camera_mm, np.zeros(3), np.zeros(3), self.matrix, self.distortion)
        return np.asarray(points_px, np.float64).reshape(-1, 2)


def focal_from_fov(fov_deg: float, extent_px: float) -> float:
    """The focal length in pixels at which `extent_px` spans `fov_deg`."""
    return float(extent_px / 2 / np.tan(np.radians(fov_deg) / 2))
