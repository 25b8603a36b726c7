import numpy as np
import pytest

from gazekit.video.padding import repeated_frames


@pytest.mark.parametrize("camera_rate", [7.5, 10, 15, 20, 24, 25, 30])
def test_the_repeats_of_any_slower_camera_are_found_though_compression_has_changed_them(camera_rate):
    rng = np.random.default_rng(0)
    is_repeat = np.diff(np.floor(np.arange(601) * camera_rate / 30)) == 0
    changes = np.where(is_repeat, rng.uniform(0, 0.5, 600), rng.uniform(1.5, 2.5, 600))
    assert (repeated_frames(changes) == is_repeat).mean() > 0.97


def test_a_face_that_holds_still_in_a_compressed_video_is_no_padding():
    changes = np.tile([*np.linspace(2, 6, 40), *[0.6, 0, 0, 0] * 10], 5)
    assert not repeated_frames(changes).any()
