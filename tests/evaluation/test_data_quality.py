import numpy as np
import pandas as pd
import pytest

from gazekit.evaluation.data_quality import hold_quality
from gazekit.geometry.screen import Screen


def test_accuracy_precision_and_loss_of_a_hold_worked_out_by_hand():
    screen = Screen.with_camera_at((1000, 1000), (1000, 1000), (500, 500))
    at = {"origin_x_mm": 0.0, "origin_y_mm": 0.0, "origin_z_mm": 1000.0, "target_x_px": 500.0, "target_y_px": 500.0}
    hold = pd.DataFrame({"frame": ["9", "10", "11", "13"], "fixation_frames": 5, **at})
    points_px = np.column_stack([500 + 1000 * np.tan(np.radians([1, 2, 0, 5])), np.full(4, 500)])
    # The step across the lost frame 12 does not count.
    assert hold_quality(hold, points_px, screen) == pytest.approx([2, np.sqrt((1 + 4) / 2), 0.2], abs=2e-3)
