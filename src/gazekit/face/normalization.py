"""Shows each face as a camera at a fixed distance would see it, looking straight at it with no roll.

This is the normalization of Sugano et al. (CVPR 2014) as revised by Zhang et al. (ETRA 2018): images are warped by
W = C_n S R C^-1, while gaze and head are only rotated, by R. Building, predicting and tracking all come here.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import Field

from gazekit.errors import GazekitError
from gazekit.face.head_pose import HeadPose
from gazekit.face.landmarks import Face
from gazekit.face.pipelines import PIPELINES, Pipeline
from gazekit.geometry.angles import pitch_yaw_from_vector, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats, Image
from gazekit.geometry.camera import Intrinsics
from gazekit.storage import Settings


class Normalization(Settings):
    """A dataset and a run each store all of these, so the defaults may change."""

    revision: int = max(PIPELINES)
    face_px: int = Field(224, ge=32, le=1024)
    face_mm: float = 180
    """The side of the face image, at the distance of the eyes."""
    face_below_eyes_mm: float = 20
    eye_size_px: tuple[int, int] = (60, 36)
    eye_px_per_mm: float = 1.6
    """With `eye_size_px`, that of MPIIGaze's patches."""

    @property
    def pipeline(self) -> Pipeline:
        if self.revision not in PIPELINES:
            raise GazekitError(f"Revision {self.revision} of the normalization is unknown here. Upgrade gazekit.")
        return PIPELINES[self.revision]


@dataclass(frozen=True, eq=False)
class NormalizedFace:
    normalized_from_camera: Floats
    """(3, 3): R."""
    origin_camera_mm: Floats
    head_pitch_yaw_rad: Floats
    face: Image | None
    left_eye: Image
    """One channel, unmirrored. Left and right are the person's own."""
    right_eye: Image
    landmarks: Floats
    """Two equal halves, for the person's right side and then their left, with x pointing outwards in both.

    Each has x and y of its eyelid and iris points, in mm from the middle of its corners, then x, y and z of its points
    on the face, from their common middle and scaled to the same size.
    """


def normalizing_rotation(origin_camera_mm: Floats, camera_from_head: Floats) -> Floats:
    """R, which turns the camera to look at the origin with its x axis level with the head's."""
    forward = origin_camera_mm / math.hypot(*origin_camera_mm)
    right = camera_from_head[:, 0] - forward * (camera_from_head[:, 0] @ forward)
    right /= math.hypot(*right)
    (a, b, c), (d, e, f) = forward.tolist(), right.tolist()
    return np.array([right, [b * f - c * e, c * d - a * f, a * e - b * d], forward])


def normalized_pitch_yaw(normalized_from_camera: Floats, gaze_camera: Floats) -> Floats:
    """(..., 3, 3) rotations and (..., 3) directions to (..., 2) radians."""
    return pitch_yaw_from_vector((normalized_from_camera @ gaze_camera[..., None])[..., 0])


def gaze_in_camera(normalized_from_camera: Floats, pitch_yaw_rad: Floats) -> Floats:
    """The inverse of `normalized_pitch_yaw`."""
    return (vector_from_pitch_yaw(pitch_yaw_rad)[..., None, :] @ normalized_from_camera)[..., 0, :]


def normalize(
    frame_bgr: Image,
    face: Face,
    pose: HeadPose,
    intrinsics: Intrinsics,
    settings: Normalization,
    with_face: bool = True,
) -> NormalizedFace:
    rotation = normalizing_rotation(pose.origin_camera_mm, pose.camera_from_head)
    view = _View(frame_bgr, intrinsics, rotation, math.hypot(*pose.origin_camera_mm), settings.pipeline)
    points_px = np.concatenate(
        [face.eye_centres_px[:, None], face.eyelids_px, face.irises_px, face.sides_px[..., :2]], 1
    )
    points_mm = view.in_plane_mm(points_px.reshape(-1, 2)).reshape(2, -1, 2)
    patches = (view.patch(centre_mm, settings.eye_size_px, settings.eye_px_per_mm) for centre_mm in points_mm[:, 0])
    right_eye, left_eye = (eye_channel(patch, settings.pipeline) for patch in patches)
    face_image = None
    if with_face:
        centre_mm = np.array([0, settings.face_below_eyes_mm])
        face_image = view.patch(centre_mm, (settings.face_px, settings.face_px), settings.face_px / settings.face_mm)
    return NormalizedFace(
        normalized_from_camera=rotation,
        origin_camera_mm=pose.origin_camera_mm,
        head_pitch_yaw_rad=normalized_pitch_yaw(rotation, -pose.camera_from_head[:, 2]),
        face=face_image,
        left_eye=left_eye,
        right_eye=right_eye,
        landmarks=_landmarks(points_mm, face.sides_px[..., 2] / view.frame_px_per_mm, settings.pipeline),
    )


def eye_channel(patch_bgr: Image, pipeline: Pipeline) -> Image:
    return cv2.extractChannel(patch_bgr, 2) if pipeline.red_only else cv2.cvtColor(patch_bgr, cv2.COLOR_BGR2GRAY)


def _landmarks(points_mm: Floats, depths_mm: Floats, pipeline: Pipeline) -> Floats:
    """From (2, N, 2) points, of which the first is the patch's middle and the last K have (2, K) depths."""
    first_on_face, outwards = points_mm.shape[1] - depths_mm.shape[1], np.array([[[-1, 1, 1]], [[1, 1, 1]]])
    from_mesh = pipeline.eye_points_from_mesh and depths_mm.size
    middles_mm = points_mm[:, first_on_face : first_on_face + 2].mean(axis=1) if from_mesh else points_mm[:, 0]
    halves = [(points_mm[:, 1:first_on_face] - middles_mm[:, None]) * outwards[..., :2]]
    if depths_mm.size:
        shape = np.concatenate([points_mm[:, first_on_face:], depths_mm[..., None]], axis=2)
        shape -= shape.reshape(-1, 3).sum(axis=0) / depths_mm.size
        halves.append(shape * outwards * (pipeline.shape_radius / math.sqrt(np.vdot(shape, shape) / depths_mm.size)))
    return np.concatenate([half.reshape(2, -1) for half in halves], axis=1, dtype=np.float32).ravel()


@dataclass(frozen=True, eq=False)
class _View:
    """The frame as it falls on the plane through the origin that faces the camera."""

    frame_bgr: Image
    intrinsics: Intrinsics
    normalized_from_camera: Floats
    distance_mm: float
    pipeline: Pipeline

    @property
    def frame_px_per_mm(self) -> float:
        return float(self.intrinsics.matrix[0, 0] / self.distance_mm)

    def in_plane_mm(self, points_px: Floats) -> Floats:
        rays = self.intrinsics.rays(points_px) @ self.normalized_from_camera.T
        return rays[:, :2] * (self.distance_mm / rays[:, 2:])

    def patch(self, centre_mm: Floats, size_px: tuple[int, int], px_per_mm: float) -> Image:
        """Warped straight from the frame, lens distortion included.

        Where the frame has more pixels than the patch, they are averaged rather than skipped: that lowers noise.
        """
        factor = min(max(round(self.frame_px_per_mm / px_per_mm), 1), self.pipeline.max_supersampling)
        width, height, scale = size_px[0] * factor, size_px[1] * factor, px_per_mm * factor
        focal_px = scale * self.distance_mm  # C_n S in one
        cx, cy = (width - 1) / 2 - scale * centre_mm[0], (height - 1) / 2 - scale * centre_mm[1]
        virtual = np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]])
        lens, rotation = self.intrinsics, self.normalized_from_camera
        if lens.distortion.any():
            maps = cv2.initUndistortRectifyMap(
                lens.matrix, lens.distortion, rotation, virtual, (width, height), cv2.CV_32FC1
            )
            patch = cv2.remap(self.frame_bgr, *maps, cv2.INTER_LINEAR)
        else:  # the same picture, in a third of the time
            patch = cv2.warpPerspective(
                self.frame_bgr, virtual @ rotation @ cv2.invert(lens.matrix)[1], (width, height)
            )
        return patch if factor == 1 else cv2.resize(patch, size_px, interpolation=cv2.INTER_AREA)
