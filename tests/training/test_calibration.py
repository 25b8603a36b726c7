"""Labels of the simulated study are spoiled in known ways."""

from dataclasses import replace

import numpy as np
import pytest

import gazekit as gk
from gazekit.calibration.regression import Layout, solve
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import GAZE
from gazekit.recording.devices.descriptions import changed
from gazekit.recording.devices.files import write_device
from gazekit.samples.catalogue import catalogue
from gazekit.samples.loading import Samples, input_spec
from gazekit.training.regression.personal import fit_regression, labels_for_network


@pytest.fixture(scope="module")
def samples(simulated):
    dataset = Dataset.open(simulated)
    rows = catalogue(dataset).query("participant == 'p01'")
    return Samples.load(dataset, rows, input_spec(dataset, rows, "eyes"))


def fitted(samples, spoil):
    rows, on_tablet = samples.rows.copy(), (samples.rows["device"] == "tablet").to_numpy()
    rows[GAZE] = spoil(samples.gaze_rad, on_tablet[:, None])
    return fit_regression(replace(samples, rows=rows), on_tablet.astype(int), is_pretrained=True)


def tablets_own_deg(regression):
    """Its offset from the laptop, for pitch and yaw."""
    return np.degrees(regression.device_effects[1, :, 0] - regression.device_effects[0, :, 0])


def test_true_geometry_is_left_alone(samples):
    assert np.abs(tablets_own_deg(fitted(samples, lambda gaze_rad, _: gaze_rad))).max() < 0.5


def test_a_session_that_differs_as_light_makes_it_is_not_blamed_on_the_device(samples):
    regression = fitted(samples, lambda gaze_rad, on_tablet: gaze_rad + on_tablet * np.radians([1.5, 0]))
    assert np.abs(tablets_own_deg(regression)).max() < 0.5


def test_a_camera_on_another_edge_is_found(samples):
    regression = fitted(samples, lambda gaze_rad, on_tablet: gaze_rad + on_tablet * np.radians([0, 15]))
    assert tablets_own_deg(regression) == pytest.approx([0, 15], abs=2.5)


@pytest.mark.parametrize(("fault", "devices"), [({"x_mm": 10}, []), ({"x_mm": 10}, ["tablet"]), ({"fov_deg": 85}, [])])
def test_a_wrongly_described_camera_still_gives_the_right_points(own_study, fault, devices):
    true = own_study.device("tablet")
    for session in own_study.sessions_at("p01", "tablet"):
        (session.folder / "device.toml").unlink()
        write_device(session.folder / "device.toml", changed(true, camera=fault))
    gk.build_dataset(own_study, jobs=1)
    run, person = (
        gk.train(own_study, participants=["p01"], devices=devices, holdout="none", jobs=1),
        SimulatedParticipant("p01", true),
    )
    predictor, targets_px = gk.Predictor(run, device="tablet"), np.array([[0.2, 0.2], [0.8, 0.7]]) * true.screen_px
    assert predictor.device.camera != true.camera
    points_px = np.array([predictor.predict(person.frame(target_px)).point_px for target_px in targets_px])
    assert np.linalg.norm(points_px - targets_px, axis=1).mean() < 0.1 * max(true.screen_px)


def test_a_sessions_own_offset_is_not_taken_for_the_persons():
    rng, layout = np.random.default_rng(0), Layout({"offset": 1, "network": 1, "hidden": 1})
    sessions = np.repeat([0, 1, 2], [90, 5, 5])
    features = np.dstack([np.ones((100, 2)), rng.normal(0, 0.15, (100, 2)), np.zeros((100, 2))])
    gaze_rad = 0.75 * features[..., 1] + np.radians(2) * (sessions == 0)[:, None] + rng.normal(0, 0.02, (100, 2))
    found = solve(layout, features, gaze_rad, np.ones(100), sessions, 0 * sessions, np.zeros(2))
    assert np.degrees(found.fixed[1, 0]) < 1  # the mean of all samples is 1.8°


def test_wild_labels_lose_their_weight(samples):
    wild = np.arange(len(samples)) % 11 == 3
    regression = fitted(samples, lambda gaze_rad, _: gaze_rad + wild[:, None] * np.radians([15, -12]))
    _, weights = labels_for_network(regression, samples, np.zeros(len(samples), int))
    assert weights[wild].max() < 0.05
    assert np.median(weights[~wild]) > 0.8


@pytest.mark.parametrize(("offset_deg", "sessions", "believed_deg"), [(6, 1, 0), (6, 4, 6), (10, 1, 10), (3, 8, 0)])
def test_a_yaw_offset_is_believed_only_beyond_what_light_does(offset_deg, sessions, believed_deg):
    layout, numbers = Layout({"offset": 1, "network": 1, "hidden": 1}), np.arange(40) % sessions
    features, gaze_rad = np.tile([1.0, 0, 0], (40, 2, 1)), np.tile(np.radians([0, offset_deg]), (40, 1))
    found = solve(layout, features, gaze_rad, np.ones(40), numbers, 0 * numbers, np.zeros(2))
    assert np.degrees(found.yaw_shift_rad) == pytest.approx(believed_deg)
