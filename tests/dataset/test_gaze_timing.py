"""Simulated eyes whose timing is known: features that are a noisy linear function of the gaze."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazekit.dataset.alignment.gaze_timing import estimate_timing
from gazekit.dataset.alignment.regression import FOLDS, CrossValidatedRidge
from gazekit.dataset.alignment.windows import Windows
from gazekit.parallel import one_thread

EVENTS, STEP_S = 160, 1 / 15


@pytest.fixture(autouse=True, scope="module")
def _as_in_a_build():
    with one_thread():
        yield


def simulate(lags_s, seed=0, looked_share=0.8, residuals_rad=(0.005, 0.005)):
    """Two kinds of event alternate. Around each, the eyes make three fixations, the middle one 350 ms long."""
    rng, kinds = np.random.default_rng(seed), np.arange(EVENTS) % 2
    offsets_s = -1 + STEP_S * (np.arange(22) + rng.random((EVENTS, 1)))
    targets_rad, looked = rng.uniform(-0.25, 0.25, (EVENTS, 2)), rng.random(EVENTS) < looked_share
    fixations_rad = rng.uniform(-0.25, 0.25, (EVENTS, 3, 2))
    fixations_rad[looked, 1] = (targets_rad + rng.normal(0, np.take(residuals_rad, kinds)[:, None], (EVENTS, 2)))[
        looked
    ]
    middles_s = np.take(lags_s, kinds) + rng.normal(0, 0.04, EVENTS)
    phases = np.digitize(offsets_s - middles_s[:, None], [-0.175, 0.175])
    gaze_rad = np.take_along_axis(fixations_rad, phases[..., None], axis=1).reshape(-1, 2)
    features = gaze_rad @ rng.normal(0, 1, (2, 200)) + rng.normal(0, 0.1, (len(gaze_rad), 200))
    frames = np.arange(len(gaze_rad)).reshape(EVENTS, -1)
    windows = Windows(frames, offsets_s, np.repeat(targets_rad[:, None], 22, axis=1), np.zeros(EVENTS, int), kinds)
    ridge = CrossValidatedRidge(features, np.zeros(len(features), int), frames.ravel() // 66 % FOLDS)
    return estimate_timing(windows, ridge, 0.1), looked, phases, kinds


@settings(max_examples=8)
@given(st.floats(-0.6, 0.1), st.floats(-0.15, 0.15), st.integers(0, 1000))
def test_each_kinds_lag_and_the_looked_at_events_are_found(lag_s, difference_s, seed):
    timing, looked, phases, kinds = simulate([lag_s, lag_s + difference_s], seed)
    assert timing.lags_s == pytest.approx(lag_s + difference_s * kinds, abs=0.04)
    assert ((timing.looking > 0.5) == looked).mean() > 0.9
    on_target = [(phases[event, timing.fixations[event]] == 1).all() for event in np.flatnonzero(looked)]
    assert np.mean(on_target) > 0.95


def test_a_kind_that_is_looked_at_less_exactly_weighs_less():
    timing, _, _, kinds = simulate([-0.3, -0.3], residuals_rad=(0.005, 0.06))
    assert timing.precision[kinds == 0] == pytest.approx(1)
    assert timing.precision[kinds == 1].max() < 0.7


def test_eyes_that_ignore_the_events_give_no_estimate():
    assert simulate([-0.3, -0.3], looked_share=0)[0] is None
