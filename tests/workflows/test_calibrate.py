import cv2
import numpy as np
import pytest

from gazekit.errors import GazekitError
from gazekit.recording.study import Study
from gazekit.workflows.calibrate import Measurements, calibrate

MATRIX = np.array([[600.0, 0, 330], [0, 600, 235], [0, 0, 1]])


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    calibrate(study, "tv", Measurements(screen_px=(1920, 1080)))
    return study


def photograph_board(folder, tilt_rad):
    """Eight views of 9×6 inner corners through the lens `MATRIX`."""
    folder.mkdir()
    squares = np.indices((7, 10)).sum(axis=0) % 2 * 255
    board = np.pad(np.kron(squares, np.ones((40, 40))), 40, constant_values=255).astype(np.uint8)
    for number, angle in enumerate(np.linspace(0, 2 * np.pi, 8, endpoint=False)):
        around = np.array([np.cos(angle), np.sin(angle), 0])
        rotation = cv2.Rodrigues(tilt_rad * around)[0]
        corner = [0, 0, 850] + 100 * around - rotation @ [240, 180, 0]
        view = cv2.warpPerspective(
            board, MATRIX @ np.column_stack([rotation[:, :2], corner]), (640, 480), borderValue=150
        )
        cv2.imwrite(str(folder / f"{number}.png"), view)
    return str(folder)


def test_a_ruler_replaces_the_guesses_and_the_rest_is_kept(gazekit, study):
    assert study.device("tv").guessed == ["screen size", "camera place", "focal length"]
    gazekit("calibrate", "--screen-mm", "1210x680", "--camera-mm", "605,-25.4", "--study", study.root)
    output = gazekit("calibrate", "--tilt", 10, "--study", study.root).stdout
    assert "1210×680 mm\n" in output and "605,-25 mm" in output and output.count("guessed") == 1
    assert study.device("tv").camera.tilt_deg == 10
    assert "two numbers" in gazekit("calibrate", "--camera-mm", "60,5,-2", "--study", study.root, code=2).stderr


def test_a_chessboard_gives_the_lens(study, tmp_path):
    views = photograph_board(tmp_path / "views", 0.5)
    camera = calibrate(study, "tv", Measurements(chessboard=(9, 6), camera=views)).camera
    assert [camera.fx, camera.fy, camera.cx, camera.cy] == pytest.approx([600, 600, 330, 235], abs=5)


@pytest.mark.parametrize(("corners", "message"), [((9, 6), "don't determine"), ((11, 8), "in 0 different views")])
def test_a_board_that_tells_nothing_changes_nothing(study, tmp_path, corners, message):
    before, views = study.device("tv"), photograph_board(tmp_path / "views", 0)
    with pytest.raises(GazekitError, match=message):
        calibrate(study, "tv", Measurements(chessboard=corners, camera=views))
    assert study.device("tv") == before


def test_an_opencv_file_replaces_a_field_of_view(study, tmp_path):
    file = cv2.FileStorage(str(tmp_path / "lens.yml"), cv2.FILE_STORAGE_WRITE)
    file.write("camera_matrix", MATRIX)
    file.write("distCoeffs", np.zeros(5))
    file.release()
    calibrate(study, "tv", Measurements(fov_deg=80))
    camera = calibrate(study, "tv", Measurements(calibration_file=tmp_path / "lens.yml")).camera
    assert (camera.fx, camera.cx, camera.fov_deg) == (600, 330, None)


def test_a_phone_is_never_described_from_this_computers_monitor(study):
    with pytest.raises(GazekitError, match="gazekit serve --lan"):
        calibrate(study, "phone", Measurements())
