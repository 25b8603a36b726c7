import io
import json
import math
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.face.landmarkers import open_landmarker
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.recording.devices.descriptions import changed
from gazekit.recording.importing.recordings import import_recordings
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
    assert tracked["x_px"][:15].diff().abs().mean() < 0.7 * predicted["x_px"][:15].diff().abs().mean()
    assert len(Video(tmp_path / "o.mp4")) == 60
    assert cv2.imread(tmp_path / "h.png").shape[1] > 1000


def test_fixations_are_where_the_eyes_rested(run, looking):
    found = fixations(list(gk.predict(run, looking.path)))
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


def hidden(frame, eyes):
    face, frame = open_landmarker().find(frame), frame.copy()
    for x_px, y_px in face.eye_centres_px[eyes]:
        cv2.ellipse(frame, ((x_px, y_px), (0.27 * face.size_px, 0.17 * face.size_px), 0), (20, 20, 20), cv2.FILLED)
    return frame


def test_covered_eyes_and_a_frozen_picture_give_no_point(run, frame):
    predictor = gk.Predictor(run)
    covered = predictor.predict(hidden(frame, [0, 1]))
    assert (covered.status, covered.point_px, predictor.observation) == ("eyes_covered", None, None)
    gazes = [predictor.predict(frame, number * 100_000_000) for number in range(6)]
    assert [gaze.status for gaze in gazes] == ["ok"] * 4 + ["frozen"] * 2 and gazes[-1].point_px is None


@pytest.mark.parametrize("eye", [0, 1])
def test_one_eye_finds_the_points_from_the_first_frame(simulated, run, eye):
    person, predictor = SimulatedParticipant("p01", simulated.device("laptop")), gk.Predictor(run)
    for point_px in [(300, 250), (1600, 800), (960, 540)]:
        gaze = predictor.predict(hidden(person.frame(point_px), [eye]))
        assert math.dist(gaze.point_px, point_px) < NEAR_PX
        assert gaze.error_deg > gk.Predictor(run).predict(person.frame(point_px)).error_deg


def test_away_from_its_dataset_a_run_must_see_both_eyes_before_one_will_do(run, frame, tmp_path):
    predictor = gk.Predictor(gk.load_run(gk.Study(tmp_path / "nothing"), shutil.copytree(run.folder, tmp_path / "run")))
    first, both, one = map(predictor.predict, [hidden(frame, [0]), frame, hidden(frame, [0])])
    assert first.status == "eyes_covered" and math.dist(one.point_px, both.point_px) < NEAR_PX / 2


def test_a_repeated_still_is_frozen_in_a_session_and_a_picture_of_its_own_in_a_folder(own_study, run, frame, tmp_path):
    (folder := tmp_path / "stills").mkdir()
    for name in "ab":
        cv2.imwrite(folder / f"{name}.png", frame)
    (folder / "labels.csv").write_text("image,x_px,y_px\na.png,400,700\nb.png,900,100\n")
    shutil.copy(own_study.device_file("laptop"), folder / "device.toml")
    before = {session.folder for session in own_study.sessions()}
    import_recordings(own_study, folder, participant="p01", device="laptop")
    (session,) = {session.folder for session in own_study.sessions()} - before
    assert [gaze.status for gaze in gk.predict(run, folder)] == ["ok", "ok"]
    assert [gaze.status for gaze in gk.predict(run, session)] == ["ok", "frozen"]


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
    simulate_session(own_study, "p03", "laptop", other, Protocol(name="explicit", step=(Circles(targets=6),)))
    own_study.describe_device("laptop", other, "p03")
    gk.build_dataset(own_study, jobs=1)
    run = gk.train(own_study, devices=["laptop"], limit={"laptop": 6}, holdout="none", jobs=1)
    assert [gk.Predictor(run, participant=name).device for name in ("p01", "p03")] == [usual, other]

    own_study.describe_device("laptop", measured := changed(usual, camera={"tilt_deg": 4}))
    assert gk.Predictor(run, participant="p01").device == measured
    assert "described anew" in caplog.text
