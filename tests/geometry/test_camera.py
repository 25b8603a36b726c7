import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.geometry.camera import Intrinsics, focal_from_fov


def test_a_right_angle_of_view_has_half_the_width_as_focal_length():
    assert focal_from_fov(90, 1280) == pytest.approx(640)


def test_a_scaled_lens_keeps_its_centre_in_the_middle():
    assert Intrinsics.centred(1000, (1280, 720)).resized((640, 360)).matrix == pytest.approx(
        Intrinsics.centred(500, (640, 360)).matrix
    )


@given(st.floats(-0.4, 0.4), st.floats(-0.3, 0.3))
def test_rays_undo_the_projection_through_a_distorting_lens(x, y):
    lens = Intrinsics(Intrinsics.centred(900, (1280, 720)).matrix, (1280, 720), np.array([-0.15, 0.1, 0.002, 0, 0]))
    assert lens.rays(lens.project(np.array([[x, y, 1]]) * 600))[0] == pytest.approx([x, y, 1], abs=1e-5)
