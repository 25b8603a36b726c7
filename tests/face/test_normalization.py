"""On drawn points whose place is known, with turned, off-centre heads: a frontal one would hide most mistakes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.face.head_pose import fit_head_pose
from gazekit.face.landmarks import Face
from gazekit.face.normalization import (
    Normalization,
    gaze_in_camera,
    normalize,
    normalized_pitch_yaw,
    normalizing_rotation,
)
from gazekit.face.pipelines import FACE_MODEL_MM
from gazekit.geometry.camera import Intrinsics

LENS = Intrinsics(Intrinsics.centred(900, (1280, 720)).matrix, (1280, 720), np.array([-0.2, 0.1, 0, 0, 0]))
turns = st.tuples(*[st.floats(-0.4, 0.4)] * 3).map(lambda rvec: cv2.Rodrigues(np.array(rvec))[0])
places = st.tuples(st.floats(-150, 150), st.floats(-80, 80), st.floats(450, 900)).map(np.array)


def generic_face(camera_from_head, origin_mm):
    rigid_px = LENS.project(FACE_MODEL_MM @ camera_from_head.T + origin_mm)
    return Face(rigid_px, rigid_px[[[0, 1], [3, 2]]], np.empty((2, 0, 2)), rigid_px.mean(axis=0), 200, 0.3)


@given(turns, places)
def test_the_generic_face_gives_back_its_pose(camera_from_head, origin_mm):
    pose = fit_head_pose(generic_face(camera_from_head, origin_mm), LENS)
    assert pose.camera_from_head == pytest.approx(camera_from_head, abs=2e-3)
    assert pose.origin_camera_mm == pytest.approx(origin_mm, abs=0.2)


@given(turns, places)
def test_the_normalized_camera_looks_at_the_origin_and_is_level_with_the_head(camera_from_head, origin_mm):
    rotation = normalizing_rotation(origin_mm, camera_from_head)
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert rotation @ origin_mm == pytest.approx([0, 0, np.linalg.norm(origin_mm)], abs=1e-6)
    assert (rotation @ camera_from_head[:, 0])[1] == pytest.approx(0, abs=1e-9)
    assert normalized_pitch_yaw(rotation, -origin_mm) == pytest.approx([0, 0], abs=1e-9)
    assert normalized_pitch_yaw(rotation, gaze_in_camera(rotation, np.array([0.2, -0.3]))) == pytest.approx([0.2, -0.3])


@pytest.mark.parametrize("distance_mm", [260, 700])
def test_marks_land_where_they_belong_in_the_patches(distance_mm):
    origin_mm = np.array([0.3, -0.1, 1]) * distance_mm
    camera_from_head = normalizing_rotation(origin_mm, cv2.Rodrigues(np.array([0, 0, 0.3]))[0]).T
    face, frame = generic_face(camera_from_head, origin_mm), np.zeros((720, 1280, 3), np.uint8)
    # 5 mm to the image's right of the middle of the person's left eye, and 3 mm below it.
    (mark_px,) = LENS.project(np.array([[30.75 + 5, 3, 0]]) @ camera_from_head.T + origin_mm)
    cv2.circle(frame, (16 * mark_px).round().astype(int), 48, (255, 255, 255), cv2.FILLED, cv2.LINE_AA, 4)
    seen = normalize(frame, face, fit_head_pose(face, LENS), LENS, Normalization(face_px=180))

    def centre_px(image):
        moments = cv2.moments(image)
        return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]

    assert centre_px(seen.left_eye) == pytest.approx((29.5 + 1.6 * 5, 17.5 + 1.6 * 3), abs=0.5)
    assert centre_px(seen.face[..., 0]) == pytest.approx((89.5 + 35.75, 89.5 - 20 + 3), abs=0.5)
    assert not seen.right_eye.any()
    assert seen.head_pitch_yaw_rad == pytest.approx([0, 0], abs=2e-3)
    right, left = seen.landmarks.reshape(2, -1)
    assert right == pytest.approx(left, abs=0.3)
