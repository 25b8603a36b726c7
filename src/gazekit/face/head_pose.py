"""Where the head is and how it is turned, from a generic face fitted to the landmarks."""

from dataclasses import dataclass

import cv2
import numpy as np

from gazekit.face.landmarks import Face
from gazekit.geometry.arrays import Floats
from gazekit.geometry.camera import Intrinsics

# Rounded adult means of the usual anthropometric distances: 90 mm between the outer eye corners and 33 between the
# inner, a nose 52 long, 34 wide and standing out by 19, and a mouth 52 wide. A head that faces the camera has the
# camera's axes, and the origin is the mean of the four eye corners.
FACE_MODEL_MM = np.array(
    [
        [-45.0, 0, 4],  # outer corner of the person's right eye
        [-16.5, 0, -4],  # its inner corner
        [16.5, 0, -4],  # inner corner of the left eye
        [45.0, 0, 4],  # its outer corner
        [0, -6, -17],  # root of the nose
        [0, 31, -38],  # tip of the nose
        [0, 46, -22],  # under the nose
        [-17, 38, -11],  # wings of the nose
        [17, 38, -11],
        [-26, 68, -7],  # corners of the mouth
        [26, 68, -7],
        [0, 60, -23],  # top of the upper lip
    ]
)


@dataclass(frozen=True, eq=False)
class HeadPose:
    camera_from_head: Floats
    """(3, 3) rotation."""
    origin_camera_mm: Floats
    """The mean of the four eye corners, where the gaze starts."""


def fit_head_pose(face: Face, intrinsics: Intrinsics) -> HeadPose:
    rays = intrinsics.rays(face.rigid_px)
    image_points = np.ascontiguousarray(rays[:, :2])
    _, rvec, tvec = cv2.solvePnP(FACE_MODEL_MM, image_points, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    camera_from_head = np.asarray(cv2.Rodrigues(rvec)[0], np.float64)
    # No face is the generic one, so the fit gives only the eye corners' depths. Their directions are seen directly.
    depths_mm = FACE_MODEL_MM[:4] @ camera_from_head[2] + tvec[2, 0]
    return HeadPose(camera_from_head, depths_mm @ rays[:4] / 4)
