"""A device's name is not its hardware."""

import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.dataset.reader import Dataset
from gazekit.workflows.calibrate import Measurements, calibrate

QUICK = {"holdout": "none", "epochs": 3, "jobs": 1}
BARE = 'kind = "phone"\n[screen]\nwidth_px = 1440\nheight_px = 2560\n'


@pytest.fixture
def study(tmp_path):
    return gk.Study(tmp_path / "study")


@pytest.fixture
def session(rendered, tmp_path, study):
    """Writes some stills of the rendered phone as a session, and imports them for a participant if one is named."""

    def make(name, rows, participant=None, mirrored=False, toml=None, source="1-explicit"):
        origin, folder = rendered / "p01/phone" / source, tmp_path / name
        labels = pd.read_csv(origin / "labels.csv")[rows]
        (folder / "images").mkdir(parents=True)
        labels.to_csv(folder / "labels.csv", index=False)
        (folder / "device.toml").write_text(toml or (origin / "device.toml").read_text())
        for image in labels["image"]:
            cv2.imwrite(folder / image, cv2.imread(origin / image)[:, :: -1 if mirrored else 1])
        if participant:
            gk.import_recordings(study, folder, participant=participant, device="phone")
        return folder

    return make


def trained(study):
    gk.build_dataset(study, jobs=1)
    return gk.train(study, **QUICK)


def error_px(run, folder, scale=1, **options):
    """Across the screen, where flipped answers miss by some 700 px."""
    x_px = np.array([gaze.x_px for gaze in gk.predict(run, folder, **options)])
    return np.abs(x_px / scale - pd.read_csv(folder / "labels.csv")["x_px"]).mean()


@pytest.mark.parametrize("described", [False, True])
def test_one_participants_mirror_is_not_anothers(study, session, rendered, described):
    toml = (rendered / "p01/phone/1-explicit/device.toml").read_text() + "mirrored = true\n" * described
    session("a", slice(0, 25), "p01")
    session("b", slice(25, 50), "p02", mirrored=True, toml=toml)
    session("c", slice(50, 51), "p03")
    run = trained(study)
    assert [built.flipped for built in Dataset.open(study).sessions] == [False, True, False]
    for participant, mirrored in (("p01", False), ("p02", True)):
        test = session(f"test-{participant}", slice(0, 12), mirrored=mirrored, source="3-explicit")
        assert error_px(run, test, participant=participant) < 200


def test_each_session_keeps_its_own_mirror_and_an_unknown_file_is_asked_about(study, session):
    folders = session("a", slice(0, 20), "p01"), session("b", slice(20, 40), "p01", mirrored=True)
    run = trained(study)
    session("c", slice(40, 60), "p01")
    gk.build_dataset(study, jobs=1)
    for folder in (*folders, *study.session_folders()):
        assert error_px(run, folder) < 200
    unknown = session("unknown", slice(0, 12), mirrored=True, source="3-explicit")
    with pytest.raises(gk.GazekitError, match="--mirrored or --no-mirrored"):
        gk.predict(run, unknown)
    assert error_px(run, unknown, mirrored=True) < 200


@pytest.mark.parametrize("first", [0, 5, 10, 15])
def test_five_mirrored_samples_are_noticed(study, session, first):
    session("a", slice(first, first + 5), "p01", mirrored=True)
    session("b", slice(first, first + 5), "p02")
    assert [built.flipped for built in gk.build_dataset(study, jobs=1).dataset.sessions] == [True, False]


def test_new_pixels_hold_before_and_after_training_again(study, session):
    folder = session("a", slice(0, 25), "p01")
    run = trained(study)
    calibrate(study, "phone", Measurements(screen_px=(720, 1280)))
    for each in (run, gk.train(study, **QUICK)):
        assert error_px(each, folder, scale=0.5) < 150


def test_a_measurement_does_not_undo_what_a_model_learned_from_a_guess(study, session):
    folder = session("a", slice(0, 25), "p01", toml=BARE)
    before = trained(study)
    points_px = [gaze.point_px for gaze in gk.predict(before, folder)]
    calibrate(study, "phone", Measurements(diagonal_in=5, camera_mm=(10, -8)))
    assert [gaze.point_px for gaze in gk.predict(gk.train(study, **QUICK), folder)] == points_px


def test_an_import_keeps_what_was_measured(study, session):
    measured = Measurements("phone", None, (1440, 2560), (63.5, 112.9), camera_mm=(12, -7), fov_deg=50, mirrored=True)
    device = calibrate(study, "phone", measured)
    session("a", slice(0, 1), "p01", toml=BARE)
    assert study.device("phone") == study.device("phone", "p01") == device

    session("b", slice(1, 2), "p02", toml=BARE.replace("1440", "1200"))
    own = calibrate(study, "phone", Measurements(diagonal_in=6.7), "p02")
    session("c", slice(2, 3), "p02", toml=BARE.replace("1440", "1200") + "diagonal_in = 6\n")
    assert (study.device("phone", "p01"), study.device("phone", "p02")) == (device, own)
    assert own.screen_px == (1200, 2560)


def test_calibrate_reaches_a_participants_own_device(gazekit, study, session):
    session("a", slice(0, 1), "p01", toml=BARE)
    session("b", slice(1, 2), "p02", toml=BARE.replace("1440", "1200"))
    assert "phone of p02" in gazekit("calibrate", "--diagonal", 5, "--study", study.root).stderr
    gazekit("calibrate", "--participant", "P02", "--diagonal", 7, "--study", study.root)
    assert [study.device("phone", name).screen.diagonal_in for name in ("p01", "p02")] == [5, 7]


def test_a_merge_and_a_renaming_keep_each_participants_device(study, session, tmp_path):
    session("a", slice(0, 1), "p01", toml=BARE)
    session("b", slice(1, 2), "p02", toml=BARE.replace("1440", "1200"))
    gk.import_recordings(merged := gk.Study(tmp_path / "merged"), study.root)
    shutil.move(merged.recordings / "p02", merged.recordings / "p09")
    assert [merged.device("phone", name).screen.width_px for name in ("p01", "p09")] == [1440, 1200]


def test_a_first_release_study_tells_whose_description_it_kept(study, session):
    session("a", slice(0, 1), "p01", toml=BARE)
    session("b", slice(1, 2), "p02", toml=BARE.replace("1440", "1200"))
    study.device_file("phone", "p02").replace(study.device_file("phone"))  # its import kept only the last
    for path in study.recordings.glob("*/*/*/session.json"):
        path.write_text(path.read_text().replace(gk.__version__, "0.1.0"))
    assert [study.device("phone", name).screen.width_px for name in ("p01", "p02")] == [1440, 1200]
