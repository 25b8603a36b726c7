"""Whatever is done to a file, it is read, or refused with a message and nothing is stored."""

import io
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazekit as gk
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.areas import read_areas
from gazekit.recording.devices.files import read_calibration, read_device
from gazekit.recording.importing.patches import read_patches
from gazekit.workflows.check import damage

RECORDINGS = Path(__file__).parents[1] / "stored/sessions-format-2/recordings"
ODD = ["", "0", "-1", "1.5", "1e30", "9" * 30, "nan", "inf", "null", "[]", '"', '"\\ud800"', ",", ";", "\n", "\0"]
CALIBRATION = """%YAML:1.0
---
image_width: 640
image_height: 480
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 600., 0., 320., 0., 610., 240., 0., 0., 1. ]
distCoeffs: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: [ 0.1, 0., 0., 0., 0. ]
"""
DEVICE = 'kind = "laptop"\n[screen]\nwidth_px = 1920\nheight_px = 1080\n[camera]\ncalibration = "lens.yml"\n'
AREAS = "stimulus,area,x,y,width,height,points\nb,l,0,0,70,90,\nb,r,,,,,90 0 160 0 160 90"
SETS = {
    "eyediap": {
        "screen_coordinates.txt": "f;x;y;X;Y;Z\n1;300;200;0.1;0.04;0\n2;1600;250;-0.1;0.05;0\n3;950;900;0;0.15;0\n",
        "rgb_vga_calibration.txt": "[resolution]\n640;480\n[intrinsics]\n600;0;320\n0;600;240\n0;0;1\n"
        "[R]\n1;0;0\n0;-1;0\n0;0;-1\n[T]\n0\n0\n1\n",
    },
    "gazecapture": {
        "frames.json": json.dumps(["00000.jpg", "00001.jpg"]),
        "dotInfo.json": json.dumps({"XPts": [100, 600], "YPts": [100, 100], "XCam": [-8, 2], "YCam": [-3, -3]}),
        "screen.json": json.dumps({"W": [1024, 1024], "H": [768, 768], "Orientation": [3, 3]}),
        "info.json": json.dumps({"DeviceName": "iPad", "Dataset": "val"}),
    },
}


def garbled(files):
    """The same files, with one word or number of one replaced."""
    places = [(name, found.span()) for name, text in files.items() for found in re.finditer(r'"[^"]*"|[\w.-]+', text)]

    def changed(place, word):
        name, (start, end) = place
        return files | {name: files[name][:start] + word + files[name][end:]}

    return st.builds(changed, st.sampled_from(places), st.sampled_from(ODD))


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@given(files=garbled({"device.toml": DEVICE, "lens.yml": CALIBRATION}))
def test_a_device_and_its_calibration(tmp_path_factory, files):
    with suppress(gk.GazekitError):
        assert read_device(written(tmp_path_factory.mktemp("device"), files) / "device.toml").camera.fx > 0


@pytest.mark.parametrize("wrong", ["rows: 1", "rows: 999999", "rows: 0"])
def test_a_matrix_whose_size_is_misstated_is_read_by_its_values(tmp_path, wrong):
    lens = read_calibration(written(tmp_path, {"lens.yml": CALIBRATION.replace("rows: 3", wrong)}) / "lens.yml")
    assert [lens[key] for key in ("fx", "fy", "cx", "cy", "width_px")] == [600, 610, 320, 240, 640]


@given(files=garbled({"areas.csv": AREAS}))
def test_areas(tmp_path_factory, files):
    with suppress(gk.GazekitError):
        areas = read_areas(
            written(tmp_path_factory.mktemp("areas"), files) / "areas.csv", [Stimulus(name="b.png", size_px=(160, 90))]
        )
        assert len(areas["b.png"]) == 2
        assert all(0 <= x <= 160 and 0 <= y <= 90 for area in areas["b.png"] for x, y in area.corners_px)


@given(place=st.integers(-200, 200), byte=st.integers(0, 255))
def test_an_npz(tmp_path_factory, place, byte):
    np.savez(file := io.BytesIO(), image=np.ones((2, 4, 4), np.uint8), head_pitch_yaw_rad=np.zeros((2, 2)))
    (content := bytearray(file.getvalue()))[place] = byte
    (path := tmp_path_factory.getbasetemp() / "garbled.npz").write_bytes(content)
    with suppress(gk.GazekitError):
        assert read_patches(path).images.sum() == 32


@pytest.mark.parametrize("format", SETS)
@given(data=st.data())
def test_a_public_data_set(tmp_path_factory, format, data):
    folder = tmp_path_factory.mktemp("set") / "1_A_CS_M"
    shutil.copytree(RECORDINGS / "00002/iPad Air/landscape-right/frames", folder / "frames")
    shutil.copy(RECORDINGS / "1/eyediap/1_A_CS_M/video.mov", folder / "rgb_vga.mov")
    study, files = gk.Study(folder.with_name("study")), data.draw(st.just(SETS[format]) | garbled(SETS[format]))
    try:
        gk.import_recordings(study, written(folder, files), format, jobs=1)
    except gk.GazekitError:
        assert files != SETS[format] and not study.recordings.exists()
    else:
        assert damage(study) == [] and study.sessions() and all(session.events() for session in study.sessions())
