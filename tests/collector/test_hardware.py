from types import SimpleNamespace

import numpy as np
import pytest
import screeninfo

from gazekit.collector.hardware import as_the_system_counts, hardware_difference, in_scaled_pixels, turned
from gazekit.collector.naming import probably_meant
from gazekit.display.screens import find_monitor, plausible_size_mm
from gazekit.recording.devices.device import Device

LENS = {"width_px": 480, "height_px": 640, "fx": 500, "fy": 520, "cx": 230, "cy": 330}
PHONE = Device(
    kind="phone",
    screen={"width_px": 700, "height_px": 1400, "width_mm": 70, "height_mm": 140},
    camera={"name": "Front", "x_mm": 20, "y_mm": -4, "tilt_deg": 3, "distortion": (0.1, -0.05, 0.01, 0.02, 0), **LENS},
)


def camera_place_mm(device):
    screen = device.screen_geometry()
    return (-screen.corner_camera_mm @ screen.camera_from_screen)[:2]


def test_a_turn_to_the_left_brings_the_camera_to_the_left_edge():
    assert camera_place_mm(turned(PHONE, 1)) == pytest.approx([-4, 50])
    assert camera_place_mm(turned(PHONE, 3)) == pytest.approx([144, 20])
    assert turned(PHONE, 1).screen_size_mm == (140, 70)


def test_a_turned_camera_sees_the_world_turned_clockwise():
    def seen_px(device, point_screen_mm, size_px):
        screen = device.screen_geometry()
        return device.intrinsics(size_px).project(
            np.array([screen.camera_from_screen @ point_screen_mm + screen.corner_camera_mm])
        )[0]

    # One eye that is fixed to the phone, in the screen's frame before and after the turn.
    u, v = seen_px(PHONE, [90, 60, -300], (480, 640))
    assert seen_px(turned(PHONE, 1), [60, 70 - 90, -300], (640, 480)) == pytest.approx([639 - v, u])


def test_other_hardware_under_a_known_name_is_noticed():
    assert hardware_difference(PHONE, (701, 1401), None) is None
    assert "700×1400 px, but this one has 1080×2400" in hardware_difference(PHONE, (1080, 2400), "Front")
    assert "the camera 'Front', but this one is 'USB'" in hardware_difference(PHONE, (700, 1400), "USB")


@pytest.mark.parametrize(
    ("reported", "size_mm"),
    [
        ((310, 174), (310, 174)),
        ((174, 310), (310, 174)),
        ((0, 0), None),
        ((160, 90), None),
        ((508, 286), None),
        ((400, 300), None),
    ],
)
def test_only_a_plausible_size_is_believed(reported, size_mm):
    assert plausible_size_mm(1920, 1080, *reported) == size_mm


def test_a_device_finds_its_monitor_among_several(monkeypatch):
    left = SimpleNamespace(x=-700, y=-20, width=700, height=1400, width_mm=0, height_mm=0, is_primary=False)
    main = SimpleNamespace(x=0, y=0, width=1920, height=1080, width_mm=531, height_mm=299, is_primary=True)
    monkeypatch.setattr(screeninfo, "get_monitors", lambda: [left, main])
    assert (find_monitor().likely_kind, find_monitor(device=PHONE).corner_px) == ("desktop", (-700, -20))
    assert find_monitor(2) == find_monitor(device=PHONE)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("p1", "p01"),
        ("po1", "p01"),
        ("p-01", "p01"),
        ("labtop", "laptop"),
        ("p02", None),
        ("laptop2", None),
        ("tv", None),
    ],
)
def test_a_slip_is_told_from_a_new_name(name, meant):
    assert probably_meant(name, ["p01", "laptop"]) == meant


def test_a_retina_screen_is_one_device_in_points_and_in_pixels(monkeypatch):
    in_points = Device(kind="laptop", screen={"width_px": 1470, "height_px": 956, "diagonal_in": 13.6})
    in_pixels = in_scaled_pixels(in_points, (2940, 1912), 2)
    assert (in_pixels.screen_px, in_pixels.screen_size_mm) == ((2940, 1912), pytest.approx(in_points.screen_size_mm))
    assert in_scaled_pixels(in_points, (3840, 2160), 2) == in_points
    monkeypatch.setattr("sys.platform", "darwin")
    assert as_the_system_counts(in_pixels, SimpleNamespace(size_px=(1470, 956))) == in_points
