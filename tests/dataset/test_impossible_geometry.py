"""Impossible geometry never becomes a label."""

import cv2
import pandas as pd
import pytest

import gazekit as gk
from gazekit.display.screens import plausible_size_mm
from gazekit.recording.importing.recordings import import_recordings

PIXELS = "[screen]\nwidth_px = 1920\nheight_px = 1080\n"
PHONE = 'kind = "phone"\n[screen]\nwidth_px = 1440\nheight_px = 2560\n'


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        (f'kind = "laptop"\n{PIXELS}width_mm = 1600\nheight_mm = 900', "72.3 inches, and a laptop's has 6.5 to 22"),
        (f"{PHONE}diagonal_in = 61", "61.0 inches, and a phone's"),
        (f'kind = "laptop"\n{PIXELS}width_mm = 31\nheight_mm = 17.4', "1.4 inches"),
        (f'kind = "laptop"\n{PIXELS}width_mm = 174\nheight_mm = 310', "swapped"),
        (f'kind = "laptop"\n{PIXELS}width_mm = 310\ndiagonal_in = 18', "14.0 inches, not 18"),
        (f'kind = "laptop"\n{PIXELS}[camera]\nx_mm = 960\ny_mm = -20', "in mm, not pixels"),
        (f'kind = "laptop"\n{PIXELS}[camera]\nscreen_rvec = [0, 0, 0]\nscreen_tvec_mm = [-155, 9, 0]', "faces away"),
        (f"{PHONE}[camera]\nwidth_px = 480\nheight_px = 640\nfx = 3.6", "would see 179°"),
        (f"{PHONE}[camera]\nfov_deg = 1.2", "would see 1°"),
        (f"{PHONE}[camera]\nwidth_px = 480\nheight_px = 640\nfx = 500\ncx = 0.5\ncy = 0.5", "far from the middle"),
    ],
)
def test_an_impossible_description_stops_the_import(study, stills, toml, cause):
    ((folder := stills(1)) / "device.toml").write_text(toml)
    with pytest.raises(gk.GazekitError, match=cause):
        import_recordings(study, folder, participant="p01", device="any")
    assert not study.session_folders() and not study.device_names()


def test_calibrate_refuses_one_too(gazekit, study):
    command = "calibrate", "--device", "phone", "--screen-px", "1080x2400", "--study", study.root, "--diagonal"
    gazekit(*command, 6.1)
    assert "a phone's has 3 to 10.5" in gazekit(*command, 61, code=1).stderr
    assert study.device("phone").screen.diagonal_in == 6.1


def test_a_monitors_placeholder_is_no_size():
    assert plausible_size_mm(1920, 1080, 1600, 900) is None
    assert plausible_size_mm(1920, 1080, 1440, 810) == (1440, 810)


def relabel(folder, factor):
    labels = pd.read_csv(folder / "labels.csv")
    (labels.assign(x_px=labels["x_px"] * factor, y_px=labels["y_px"] * factor)).to_csv(
        folder / "labels.csv", index=False
    )


@pytest.mark.parametrize(
    ("device", "spoil", "cause"),
    [
        ("phone", lambda f: (f / "device.toml").write_text(PHONE + "diagonal_in = 61"), "a phone's has"),
        ("phone", lambda f: relabel(f, 1 / 2560), "look like fractions"),
        ("tv", lambda f: relabel(f, 1 / 3), "times as far as the labels"),
        ("phone", lambda f: (f / "device.toml").write_text(PHONE.replace("phone", "tv")), "would turn by up to"),
        (
            "tv",
            lambda f: (f / "device.toml").write_text(f'kind = "phone"\n{PIXELS}[camera]\nfov_deg = 40'),
            "cm from this",
        ),
    ],
)
def test_the_build_leaves_out_a_stored_session_that_cannot_be_true(study, build, stills, device, spoil, cause):
    for folder in (stills(2), stills(25, device)):
        import_recordings(study, folder, participant="p01", device="phone")
    spoil(study.sessions()[1].folder)
    good, wrong = build().sessions
    assert (good.samples, wrong.samples) == (2, 0) and wrong.dropped["impossible_geometry"] > 5
    assert cause in wrong.notices[0]


def cropped(folder, numbers):
    for number in numbers:
        path = folder / f"images/{number:05d}.jpg"
        cv2.imwrite(path, cv2.imread(path)[100:460])
    return folder


@pytest.mark.parametrize("camera", ["", "[camera]\nwidth_px = 480\nheight_px = 640\n"])
def test_a_crop_gets_neither_a_label_nor_a_point_even_with_a_guessed_lens(study, build, stills, camera):
    folder = cropped(stills(10), [0, 4])
    (folder / "device.toml").write_text(PHONE + camera)
    assert build(folder).dropped == {"frame_shape": 2}
    run = gk.train(study, epochs=1, jobs=1)
    assert [gaze.status for gaze in gk.predict(run, folder)][:5] == ["frame_shape", "ok", "ok", "ok", "frame_shape"]
    with pytest.raises(gk.GazekitError, match="480×360, but the camera is described at 480×640"):
        list(gk.predict(run, folder / "images/00000.jpg"))


def test_a_lens_from_another_resolution_is_held_against_the_frames(build, stills):
    ((folder := stills(2)) / "device.toml").write_text(PHONE + "[camera]\nfx = 1500\ncx = 720\ncy = 960\n")
    assert "far from the middle" in build(stills(1), folder).sessions[0].notices[0]
