"""The frame, the annotation rows and Camera.mat are real. The other files follow the authors' description."""

import shutil
import tomllib

import cv2
import numpy as np
import pytest
import scipy.io

from gazekit.dataset.build.builder import build_dataset
from gazekit.errors import GazekitError
from gazekit.geometry.angles import angle_between_deg, pitch_yaw_from_vector, unit
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study
from gazekit.video.images import decode_image

ANNOTATED_GAZE = np.array([-0.2997, -0.0247, -0.9537])
ANNOTATED_ORIGIN_MM = np.array([11.68, 16.13, 431.83])


@pytest.fixture
def real(shared):
    return shared / "real/mpiigaze_frame"


def calibrated(real, folder):
    device = tomllib.loads((real / "session/device.toml").read_text())
    (folder / "Calibration").mkdir(parents=True)
    (folder / "day01").mkdir()
    shutil.copy(real / "Camera.mat", folder / "Calibration")
    pose = {"rvects": device["camera"]["screen_rvec"], "tvecs": device["camera"]["screen_tvec_mm"]}
    scipy.io.savemat(folder / "Calibration/monitorPose.mat", pose, oned_as="column")
    size = {key.replace("_px", "_pixel"): float(value) for key, value in device["screen"].items()}
    scipy.io.savemat(folder / "Calibration/screenSize.mat", size)
    return folder


def original(real, root):
    """Six real rows. Only the last has its own frame, which stands in for the others, black but for the eyes."""
    day = calibrated(real, root / "Data/Original/p00") / "day01"
    shutil.copy(real / "annotation_rows.txt", day / "annotation.txt")
    frame = cv2.imread(real / "session/images/0087.jpg")
    frame[:370], frame[440:] = 0, 0
    for line, row in enumerate(np.loadtxt(day / "annotation.txt"), 1):
        cv2.imwrite(day / f"{line:04d}.jpg", np.roll(frame, (int(row[1]) - 408, int(row[0]) - 551), (0, 1)))
    return np.loadtxt(day / "annotation.txt")


def built(tmp_path, path, format):
    import_recordings(study := Study(tmp_path / "study"), path, format, participant="p00", device="laptop")
    dataset = build_dataset(study, jobs=1).dataset
    return dataset, dataset.table().to_pandas()


def test_the_real_frame_gets_the_authors_label(real, tmp_path):
    _, rows = built(tmp_path, real / "session", "folder")
    assert angle_between_deg(rows[["gaze_x", "gaze_y", "gaze_z"]].values[0], ANNOTATED_GAZE) < 1
    assert np.linalg.norm(rows[["origin_x_mm", "origin_y_mm", "origin_z_mm"]].values[0] - ANNOTATED_ORIGIN_MM) < 40
    assert rows[["pitch_rad", "yaw_rad"]].values[0] == pytest.approx([0.01, 0.28], abs=0.02)


def test_original_frames_use_the_annotated_pose(real, tmp_path):
    annotation = original(real, tmp_path / "MPIIGaze")
    dataset, rows = built(tmp_path, tmp_path / "MPIIGaze", "mpiigaze")
    gaze = annotation[:, 26:29] - (annotation[:, 35:38] + annotation[:, 38:41]) / 2
    assert angle_between_deg(rows[["gaze_x", "gaze_y", "gaze_z"]].values, gaze).max() < 1e-6
    assert rows[["pitch_rad", "yaw_rad"]].values[-1] == pytest.approx([0.01, 0.28], abs=0.01)
    assert decode_image(rows.left_eye.values[-1]["bytes"]).mean() > 30
    screen = dataset.sessions[0].device.screen_geometry()
    assert screen.to_camera_mm(annotation[:, 24:26]) == pytest.approx(annotation[:, 26:29], abs=0.5)
    assert dataset.sessions[0].device.camera.fx == pytest.approx(994.735, abs=0.001)


def test_mpiifacegaze_is_split_by_day_and_drops_labels_off_the_screen(real, tmp_path):
    person, row = calibrated(real, tmp_path / "MPIIFaceGaze/p00"), np.loadtxt(real / "annotation_rows.txt")[-1]
    lines = []
    for image, x_px in [("day02/0087.jpg", -40), ("day01/0087.jpg", 1092)]:
        (person / image).parent.mkdir(exist_ok=True)
        shutil.copy(real / "session/images/0087.jpg", person / image)
        lines.append(" ".join(map(str, [image, x_px, 26, *row[:12], *row[29:35], *row[32:35], *row[26:29], "left"])))
    (person / "p00.txt").write_text("\n".join(lines))
    dataset, rows = built(tmp_path, tmp_path / "MPIIFaceGaze", "mpiifacegaze")
    assert [(s.name, s.samples, s.dropped) for s in dataset.sessions] == [
        ("day01", 1, {}),
        ("day02", 0, {"off_screen": 1}),
    ]
    assert angle_between_deg(rows[["gaze_x", "gaze_y", "gaze_z"]].values[0], ANNOTATED_GAZE) < 1
    assert "CC BY-NC-SA" in (dataset.folder / "README.md").read_text("utf-8")


def normalized(root, gaze, head_rvec):
    image = np.tile(np.arange(60, dtype=np.uint8), (len(head_rvec), 36, 1))
    (root / "Data/Normalized/p00").mkdir(parents=True)
    data = {side: {"image": image, "gaze": gaze[side], "pose": head_rvec} for side in ("left", "right")}
    scipy.io.savemat(root / "Data/Normalized/p00/day01.mat", {"data": data})
    return root / "Data/Normalized"


def test_a_right_eye_is_mirrored_also_on_a_day_with_one_sample(tmp_path):
    gaze = np.array([[-0.5, 0, -np.sqrt(0.75)]])
    dataset, rows = built(tmp_path, normalized(tmp_path, {"left": gaze, "right": gaze}, [[0, 0.2, 0]]), "mpiigaze")
    assert np.degrees(rows.yaw_rad.values) == pytest.approx([30, -30])
    assert rows.head_yaw_rad.values == pytest.approx([0.2, -0.2])
    assert [decode_image(cell["bytes"])[0, 0] for cell in rows.left_eye] == [0, 59]
    assert "labels in the older convention, S R g" in dataset.sessions[0].remarks


def test_the_older_convention_is_undone_where_the_distances_are_known(real, tmp_path):
    annotation = original(real, tmp_path)
    centres_mm = {"right": annotation[:, 35:38], "left": annotation[:, 38:41]}
    gaze = {side: unit(annotation[:, 26:29] - centre_mm) for side, centre_mm in centres_mm.items()}
    scales = {side: [[1, 1, 600 / np.linalg.norm(mm)] for mm in centre_mm] for side, centre_mm in centres_mm.items()}
    path = normalized(tmp_path, {side: unit(gaze[side] * scales[side]) for side in gaze}, annotation[:, 29:32])
    dataset, rows = built(tmp_path, path, "mpiigaze")
    assert rows[["pitch_rad", "yaw_rad"]].values[::2] == pytest.approx(pitch_yaw_from_vector(gaze["left"]))
    assert rows[["pitch_rad", "yaw_rad"]].values[1::2] == pytest.approx(pitch_yaw_from_vector(gaze["right"]) * [1, -1])
    assert not dataset.sessions[0].scaled_labels


@pytest.mark.parametrize("file", ["day01/annotation.txt", "Calibration/Camera.mat"])
def test_a_cut_file_is_named(real, tmp_path, file):
    original(real, tmp_path)
    path = tmp_path / "Data/Original/p00" / file
    path.write_bytes(path.read_bytes()[:140])
    with pytest.raises(GazekitError, match=path.name):
        import_recordings(Study(tmp_path / "study"), tmp_path / "Data", "mpiigaze")
