import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.geometry.angles import angle_between_deg, pitch_yaw_from_vector, vector_from_pitch_yaw


@pytest.mark.parametrize(
    ("vector", "pitch_yaw_deg"),
    [((0, 0, -1), (0, 0)), ((0, -1, -1), (45, 0)), ((-1, 0, -1), (0, 45)), ((3**0.5, 2, -1), (-45, -60))],
)
def test_angles_of_known_directions(vector, pitch_yaw_deg):
    assert np.degrees(pitch_yaw_from_vector(np.array(vector, float))) == pytest.approx(pitch_yaw_deg)


@given(st.floats(-1.5, 1.5), st.floats(-3.1, 3.1))
def test_angles_survive_the_round_trip(pitch, yaw):
    vector = vector_from_pitch_yaw(np.array([pitch, yaw]))
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert pitch_yaw_from_vector(7 * vector) == pytest.approx([pitch, yaw], abs=1e-9)


@pytest.mark.parametrize("angle_deg", [1e-7, 30, 179.999])
def test_the_angle_between_vectors_is_exact_at_both_ends(angle_deg):
    turned = np.array([np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg)), 0])
    assert angle_between_deg(np.array([5.0, 0, 0]), turned) == pytest.approx(angle_deg)
