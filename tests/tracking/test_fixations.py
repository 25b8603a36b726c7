import numpy as np
import pytest

from gazekit.tracking.fixations import find_fixations

FRAME_NS = 33_333_333


@pytest.mark.parametrize("noise_deg", [0, 0.5, 1, 2])
def test_one_setting_finds_the_fixations_at_any_noise(noise_deg):
    rng = np.random.default_rng(1)
    lengths, turns = rng.integers(8, 40, 47), np.cumsum(rng.uniform(1.5, 4.5, 47))
    points_deg = np.repeat(8 * np.column_stack([np.cos(turns), np.sin(turns)]), lengths, axis=0)
    found = find_fixations(
        FRAME_NS * np.arange(len(points_deg)), points_deg + rng.normal(0, noise_deg, points_deg.shape)
    )
    apart = np.abs(np.subtract.outer([fixation.rows[-1] + 1 for fixation in found], np.cumsum(lengths)))
    assert 47 <= len(found) <= 50 and apart.min(axis=0).max() <= 2


@pytest.mark.parametrize(("lost", "count"), [(6, 1), (15, 2)])
def test_a_fixation_lasts_through_a_blink_and_a_wild_frame_but_no_longer_loss(lost, count):
    points_deg = np.random.default_rng(0).normal(0, 0.3, (900, 2))
    points_deg[100], points_deg[400 : 400 + lost] = 20, np.nan
    assert len(find_fixations(FRAME_NS * np.arange(900), points_deg)) == count
    assert find_fixations(FRAME_NS * np.arange(lost), points_deg[400 : 400 + lost]) == []
