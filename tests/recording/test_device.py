import numpy as np
import pytest

from gazekit.errors import GazekitError
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import read_device, write_device
from gazekit.recording.names import checked_name

SCREEN = "[screen]\nwidth_px = 1600\nheight_px = 1200\n"


def described(tmp_path, text):
    (tmp_path / "device.toml").write_text(text, "utf-8")
    return read_device(tmp_path / "device.toml")


def test_the_kind_supplies_what_is_left_out_and_says_so(tmp_path):
    device = described(tmp_path, f'kind = "desktop"\n{SCREEN}diagonal_in = 20')
    assert device.screen_size_mm == pytest.approx((16 * 25.4, 12 * 25.4))
    assert device.guessed == ["camera place", "focal length"]
    write_device(tmp_path / "copy.toml", device)
    assert read_device(tmp_path / "copy.toml") == device


def test_letter_case_and_a_byte_order_mark_change_nothing(tmp_path):
    assert described(tmp_path, f'\ufeffKind = "TV"\r\n{SCREEN.upper()}') == described(
        tmp_path, f'kind = "tv"\n{SCREEN}'
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("widht_mm = 300", "screen.widht_mm"),
        ("width_mm = 300,5", "decimal point"),
        ("width_mm = -3", "greater than 0"),
        ("[camera]\nscreen_rvec = [0, 3.1, 0]", "both screen_rvec and screen_tvec_mm"),
        ('[camera]\ncalibration = "gone.xml"', "gone.xml is missing"),
    ],
)
def test_a_wrong_description_names_its_fault(tmp_path, text, message):
    with pytest.raises(GazekitError, match=message):
        described(tmp_path, f'kind = "tv"\n{SCREEN}{text}')


def test_frames_may_be_scaled_but_not_reshaped():
    camera = {"width_px": 1280, "height_px": 720, "fx": 1000}
    device = Device.model_validate({"kind": "tv", "screen": {"width_px": 4, "height_px": 3}, "camera": camera})
    assert device.intrinsics((640, 360)).matrix == pytest.approx(
        np.array([[500, 0, 319.5], [0, 500, 179.5], [0, 0, 1]])
    )
    with pytest.raises(GazekitError, match="640×480, but the camera is described at 1280×720"):
        device.intrinsics((640, 480))


@pytest.mark.parametrize("name", ["", "..", "../p01", "a/b", "a\\b", ".hidden", "p01.", "NUL", "x" * 81, "a\nb", "=1"])
def test_a_name_that_is_no_safe_folder_is_refused(name):
    with pytest.raises(GazekitError, match="can't be the name"):
        checked_name("participant", name)
