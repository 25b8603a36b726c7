"""Labels of the simulated study are spoiled in known ways."""

from dataclasses import replace

import numpy as np
import pytest

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import GAZE
from gazekit.samples.catalogue import catalogue
from gazekit.samples.loading import Samples, input_spec
from gazekit.training.regression.ridge import fit_ridge


@pytest.fixture(scope="module")
def samples(simulated):
    dataset = Dataset.open(simulated)
    rows = catalogue(dataset).query("participant == 'p01'")
    return Samples.load(dataset, rows, input_spec(dataset, rows, "eyes"))


def fitted(samples, spoil):
    rows, on_tablet = samples.rows.copy(), (samples.rows["device"] == "tablet").to_numpy()
    rows[GAZE] = spoil(samples.gaze_rad, on_tablet[:, None])
    return fit_ridge(replace(samples, rows=rows), on_tablet.astype(int))


def test_true_geometry_is_left_alone(samples):
    ridge = fitted(samples, lambda gaze_rad, _: gaze_rad)
    assert np.abs(np.degrees(ridge.corrections.offsets_rad)).max() < 0.2
    assert ridge.corrections.gains == pytest.approx([1, 1], abs=0.02)


def test_a_sitting_that_differs_as_light_makes_it_is_not_blamed_on_the_device(samples):
    ridge = fitted(samples, lambda gaze_rad, on_tablet: gaze_rad + on_tablet * np.radians([1.5, 0]))
    assert np.degrees(np.ptp(ridge.corrections.offsets_rad, axis=0)).max() < 0.5


def test_a_camera_on_another_edge_is_found(samples):
    ridge = fitted(samples, lambda gaze_rad, on_tablet: gaze_rad + on_tablet * np.radians([0, 15]))
    assert np.degrees(ridge.corrections.offsets_rad[1] - ridge.corrections.offsets_rad[0]) == pytest.approx(
        [0, 15], abs=2
    )


def test_a_wrong_scale_is_found(samples):
    ridge = fitted(samples, lambda gaze_rad, on_tablet: gaze_rad * np.where(on_tablet, 1.5, 1))
    assert ridge.corrections.gains[1] / ridge.corrections.gains[0] == pytest.approx(1.5, abs=0.15)


def test_wild_labels_lose_their_weight(samples):
    wild = np.arange(len(samples)) % 11 == 3
    ridge = fitted(samples, lambda gaze_rad, _: gaze_rad + wild[:, None] * np.radians([15, -12]))
    assert ridge.weights[wild].max() < 0.05
    assert np.median(ridge.weights[~wild]) > 0.8
