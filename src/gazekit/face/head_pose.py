"""Where the head is and how it is turned, from a generic face fitted to the landmarks."""

from dataclasses import dataclass

import cv2
import numpy as np

from gazekit.face.landmarks import Face
from gazekit.face.pipelines import NEWEST_PIPELINE, Pipeline
from gazekit.geometry.arrays import Floats
from gazekit.geometry.camera import Intrinsics

MIN_SQPNP_VARIANCE = 2e-5
"""Of the points' directions. SQPnP refuses a face that is smaller, as one far behind a long lens is."""


@dataclass(frozen=True, eq=False)
class HeadPose:
    camera_from_head: Floats
    """(3, 3) rotation."""
    origin_camera_mm: Floats
    """The mean of the four eye corners, where the gaze starts."""


def fit_head_pose(face: Face, intrinsics: Intrinsics, pipeline: Pipeline = NEWEST_PIPELINE) -> HeadPose:
    rays = intrinsics.rays(face.rigid_px)
    image_points = np.ascontiguousarray(rays[:, :2])
    method = cv2.SOLVEPNP_SQPNP if image_points.var(axis=0).sum() > MIN_SQPNP_VARIANCE else cv2.SOLVEPNP_EPNP
    _, rvec, tvec = cv2.solvePnP(pipeline.face_model_mm, image_points, np.eye(3), None, flags=method)
    camera_from_head = np.asarray(cv2.Rodrigues(rvec)[0], np.float64)
    # No face is the generic one, so the fit gives only the eye corners' depths. Their directions are seen directly.
    depths_mm = pipeline.face_model_mm[:4] @ camera_from_head[2] + tvec[2, 0]
    return HeadPose(camera_from_head, depths_mm @ rays[:4] / 4)
