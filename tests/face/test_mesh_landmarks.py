import cv2
import numpy as np
import pytest

from gazekit.face.landmarkers import open_landmarker
from gazekit.video.decoder import Video


@pytest.fixture(scope="module")
def frame(shared):
    return next(iter(Video(shared / "real/faces/grid_bbaf2n.mpg")))[1]


def placed(frame, x_px, y_px, scale=1.0, size_px=(1920, 1080)):
    return cv2.warpAffine(frame, np.array([[scale, 0, x_px], [0, scale, y_px]]), size_px, borderValue=(90, 90, 90))


def test_a_face_is_found_in_every_real_clip(shared):
    for clip in (path for path in (shared / "real/faces").iterdir() if path.suffix != ".txt"):
        video, landmarker = Video(clip), open_landmarker()
        faces = [landmarker.find(image) for _, image in video.frames(range(0, min(len(video), 40), 5))]
        assert all(faces), clip.name
        assert all(face.eye_centres_px[0, 0] < face.eye_centres_px[1, 0] for face in faces)


@pytest.mark.parametrize("jump_px", [(0.6, 0.4), (9, -4), (45, 30), (900, 500)])
def test_landmarks_go_with_a_face_however_far_it_jumps(frame, jump_px):
    landmarker = open_landmarker()
    before = [landmarker.find(placed(frame, 300, 200)) for _ in range(2)][-1]
    after = landmarker.find(placed(frame, 300 + jump_px[0], 200 + jump_px[1]))
    assert np.abs(after.rigid_px - before.rigid_px - jump_px).mean() < 0.8


def test_a_small_face_in_a_large_frame_is_found(frame):
    assert 60 < open_landmarker().find(placed(frame, 1500, 100, 0.6)).size_px < 110


def test_a_face_that_leaves_is_gone_at_once_and_found_again(frame):
    landmarker, empty = open_landmarker(), np.full_like(frame, 90)
    assert [landmarker.find(image) is not None for image in (frame, frame, empty, empty, frame)] == [1, 1, 0, 0, 1]


def test_all_faces_come_largest_first(frame):
    both = np.hstack([placed(frame, 40, 40, 0.8, (480, 400)), placed(frame, 0, 0, 1.3, (480, 400))])
    assert [face.centre_px[0] > 480 for face in open_landmarker().find_all(both)] == [True, False]
