import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit
from gazekit.dataset.reader import Dataset
from gazekit.geometry.angles import angle_between_deg
from gazekit.recording.devices.descriptions import changed

GAZE = ["gaze_x", "gaze_y", "gaze_z"]


def relabelled(folder, change):
    labels = pd.read_csv(folder / "labels.csv")
    labels[["x_px", "y_px"]] = change(labels[["x_px", "y_px"]].to_numpy(copy=True))
    labels.to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.mark.parametrize(("mirrors", "described"), [(True, False), (True, True), (False, True)])
def test_mirroring_is_mended_whatever_the_description_says(build, stills, built_study, mirrors, described):
    folder = stills(25)
    for path in sorted(folder.glob("images/*.jpg"))[:25] if mirrors else []:
        cv2.imwrite(path, cv2.imread(path)[:, ::-1])
    with (folder / "device.toml").open("a") as file:
        file.write(f"mirrored = {str(described).lower()}\n")
    dataset = build(folder)
    (session,) = dataset.sessions
    assert session.flipped == mirrors
    assert any("mirrored" in notice for notice in session.notices) == (mirrors != described)
    unmirrored = Dataset.open(built_study).table(GAZE).to_pandas().values[:25]
    assert angle_between_deg(dataset.table(GAZE).to_pandas().values, unmirrored).max() < 0.3


@pytest.mark.parametrize(
    ("device", "change", "reason", "words"),
    [
        ("phone", lambda px: np.roll(px, 1, axis=0), "labels_shifted", "the label 1 row below"),
        ("tv", lambda px: np.roll(px, -1, axis=0), "labels_shifted", "the label 1 row above"),
        ("tv", lambda px: np.vstack([px[:35], px[36:], px[:1]]), "labels_shifted", "from some row on"),
        ("phone", lambda px: [0, 2560] + px * [1, -1], "labels_upside_down", "count from the screen's top"),
        ("tv", lambda px: np.random.default_rng(0).permutation(px), "labels_unrelated", "not with the labels"),
    ],
)
def test_a_session_with_wrong_labels_is_left_out_and_named(build, stills, caplog, device, change, reason, words):
    good, wrong = build(stills(2), relabelled(stills(60, device), change)).sessions
    assert (good.samples, wrong.samples, wrong.dropped) == (2, 0, {reason: 60})
    assert words in wrong.notices[0]
    assert "p01/phone/stills-2" in caplog.text


def test_a_few_wrong_labels_condemn_no_session(build, stills):
    def every_fifth_wrong(px):
        px[::5] = px[::-5]
        return px

    (session,) = build(relabelled(stills(), every_fifth_wrong)).sessions
    assert (session.samples, session.notices) == (60, ())


def test_a_short_session_follows_its_cameras_mirror_and_so_does_prediction(study, build, stills):
    folders = stills(25), stills(1)
    for folder, count in zip(folders, (25, 1), strict=True):
        for path in sorted(folder.glob("images/*.jpg"))[:count]:
            cv2.imwrite(path, cv2.imread(path)[:, ::-1])
        dataset = build(folder)
    assert [session.flipped for session in dataset.sessions] == [True, True]

    run, phone = gazekit.train(study, holdout="none", limit={"phone": 8}), study.device("phone")
    study.describe_device("phone", changed(phone, screen={"width_mm": 64}))
    assert gazekit.Predictor(run).device.camera.mirrored
