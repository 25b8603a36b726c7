import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.geometry.screen import Screen


def screen(tilt_deg=0):
    return Screen.with_camera_at((2000, 1000), (400, 200), (200, -10), np.radians(tilt_deg))


def test_the_viewers_right_is_the_cameras_left():
    assert screen().to_camera_mm(np.array([2000.0, 0])) == pytest.approx([-200, 10, 0])


def test_a_camera_tilted_down_has_the_screen_in_front_of_it():
    assert screen(30).to_camera_mm(np.array([1000.0, 950])) == pytest.approx([0, 200 * 3**0.5 / 2, 100])


@given(st.floats(-500, 2500), st.floats(-500, 1500), st.floats(-25, 25), st.floats(-200, 200), st.floats(400, 2000))
def test_a_ray_towards_a_pixel_meets_that_pixel(x_px, y_px, tilt_deg, side_mm, distance_mm):
    tilted, origin_mm = screen(tilt_deg), np.array([side_mm, -30, distance_mm])
    gaze = tilted.to_camera_mm(np.array([x_px, y_px])) - origin_mm
    assert tilted.intersect_px(origin_mm, gaze) == pytest.approx([x_px, y_px], abs=1e-6)


@pytest.mark.parametrize("gaze", [(0, 0, 1), (1, 0, 0)])
def test_a_ray_away_from_the_screen_or_along_it_meets_nothing(gaze):
    assert np.isnan(screen().intersect_px(np.array([0.0, 0, 500]), np.array(gaze, float))).all()
