import io
import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.hardware import changed
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.protocols.plan import Circles, Plan
from gazekit.tracking.heat_map import fixations
from gazekit.video.decoder import Video

NEAR_PX = 170
"""About 2.5° on the simulated laptop."""


@pytest.fixture(scope="module")
def run(simulated):
    return gk.load_run(simulated, "small")


@pytest.fixture(scope="module")
def frame(simulated):
    return SimulatedParticipant("p01", simulated.device("laptop")).frame((400, 700))


def test_predict_and_track_agree_and_find_the_points(simulated, gazekit, looking, tmp_path):
    study, pictures = ["--study", simulated.root], ["--overlay", tmp_path / "o.mp4", "--heat-map", tmp_path / "h.png"]
    predicted = pd.read_csv(io.StringIO(gazekit("predict", "small", looking.path, *pictures, *study).stdout))
    gazekit("track", "small", "--camera", looking.path, "--out", tmp_path / "gaze.jsonl", *study)
    tracked = pd.DataFrame(map(json.loads, (tmp_path / "gaze.jsonl").read_text().splitlines()))

    assert list(predicted)[:7] == ["frame", "time_ns", "x_px", "y_px", "pitch_rad", "yaw_rad", "status"]
    assert list(predicted["status"]) == ["ok"] * 30 + ["no_face"] * 15 + ["ok"] * 15
    assert list(predicted["time_ns"]) == list(tracked["time_ns"]) == [number * 33_333_000 for number in range(60)]
    np.testing.assert_array_equal(predicted[["x_px", "y_px"]], tracked[["raw_x_px", "raw_y_px"]])
    for number, point_px in enumerate(looking.points_px):
        for table in (predicted, tracked):
            points_px = table[["x_px", "y_px"]][15 * number + 8 : 15 * number + 15].to_numpy()
            assert (
                np.linalg.norm(points_px - point_px, axis=1).max() < NEAR_PX if point_px else np.isnan(points_px).all()
            )
    assert tracked["x_px"][:15].diff().abs().mean() < predicted["x_px"][:15].diff().abs().mean() / 2
    assert len(Video(tmp_path / "o.mp4")) == 60
    assert cv2.imread(tmp_path / "h.png").shape[1] > 1000


def test_fixations_are_where_the_eyes_rested(run, looking):
    found = np.array(fixations(list(gk.predict(run, looking.path))))
    assert found[:, :2] == pytest.approx(np.array([point for point in looking.points_px if point]), abs=NEAR_PX)


def test_a_bad_picture_does_not_stop_a_folder(run, frame, tmp_path):
    pictures = {"=1.png": frame, "2.jpg": frame * 0, "10.png": frame[:, :400], "11.png": cv2.resize(frame, (1280, 960))}
    for name, picture in pictures.items():
        cv2.imwrite(tmp_path / name, picture)
    (tmp_path / "3.jpg").write_bytes(b"no picture")
    gazes = {gaze.frame: gaze for gaze in gk.predict(run, tmp_path)}
    statuses = {"2.jpg": "no_face", "3.jpg": "unreadable", "10.png": "frame_shape", "11.png": "ok", "=1.png": "ok"}
    assert {name: gaze.status for name, gaze in gazes.items()} == statuses
    assert gazes["=1.png"].point_px == pytest.approx((400, 700), abs=NEAR_PX)


def test_a_session_says_whose_it_is_and_an_unseen_device_gets_a_notice(simulated, run, caplog):
    (session,) = (simulated.recordings / "p01/tablet").iterdir()
    assert next(gk.predict(run, session)).status == "ok"
    assert "has not seen the device tablet, and uses the shared model" in caplog.text


def test_a_mirroring_camera_gives_the_same_point(simulated, run, frame):
    device = simulated.device("tablet")
    mirroring = device.model_copy(update={"camera": device.camera.model_copy(update={"mirrored": True})})
    plain, mirrored = (gk.Predictor(run, device="tablet", described=each) for each in (device, mirroring))
    assert mirrored.predict(frame[:, ::-1].copy()).point_px == plain.predict(frame).point_px


def test_a_run_works_away_from_its_study(run, frame, tmp_path):
    moved = gk.load_run(gk.Study(tmp_path / "nothing"), shutil.copytree(run.folder, tmp_path / "moved"))
    assert gk.Predictor(moved).predict(frame) == gk.Predictor(run).predict(frame)


def test_half_shut_eyes_lower_the_confidence_and_shut_ones_give_no_point(run, frame):
    predictor = gk.Predictor(run)
    openness = predictor.predict(frame) and predictor.face.openness
    found = []
    for usual in (1.0, 1.5, 2.5):
        predictor._openness.extend([usual * openness] * 90)
        found.append(predictor.predict(frame))
    assert found[0].confidence > 0.95 and 0.1 < found[1].confidence < 0.8
    assert (found[2].status, found[2].point_px) == ("blink", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["small", "gone.mp4"], "gone.mp4 is missing"),
        (["smal", "empty"], "Did you mean 'small'"),
        (["small", "empty"], "holds no images"),
        (["small", "broken.jpg"], "broken.jpg is missing, broken"),
        (["small", "square.png"], "300×300, but the camera is described at 640×480"),
        (["small", "square.png", "--device", "tv"], "Known: laptop, tablet"),
        (["small", "square.png", "--overlay", "o.mp4"], "takes a video"),
    ],
)
def test_bad_input_is_named_and_an_older_result_stays(simulated, gazekit, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    (tmp_path / "out.csv").write_text("older")
    cv2.imwrite(tmp_path / "square.png", np.zeros((300, 300, 3), np.uint8))
    result = gazekit("predict", *arguments, "--out", "out.csv", "--study", simulated.root, code=1, cwd=tmp_path)
    assert message in result.stderr
    assert (tmp_path / "out.csv").read_text() == "older"


def test_each_participant_is_predicted_on_their_own_machine_of_that_name(own_study, caplog):
    usual = own_study.device("laptop")
    other = changed(usual, screen={"width_px": 1280, "height_px": 800})
    simulate_session(own_study, "p03", "laptop", other, Plan(name="explicit", step=(Circles(targets=6),)))
    own_study.describe_device("laptop", other)
    gk.build_dataset(own_study, jobs=1)
    run = gk.train(own_study, devices=["laptop"], limit={"laptop": 6}, holdout="none", jobs=1)
    assert [gk.Predictor(run, participant=name).device for name in ("p01", "p03")] == [usual, other]

    own_study.describe_device("laptop", measured := changed(usual, camera={"tilt_deg": 4}))
    assert gk.Predictor(run, participant="p01").device == measured
    assert "described anew" in caplog.text
