"""Frames that are cut into stretches for workers give what they would one after another."""

import contextlib

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.analysis import gaze as exported_gaze
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.tracking import frames as stretched
from gazekit.video.encoder import Encoder

ALONE, BESIDE, AWAY = range(4), range(4, 56), range(56, 60)


@pytest.fixture(scope="module")
def frames(simulated):
    """p01 sits on the right. Somebody larger joins them, and is then there alone."""
    people = [SimulatedParticipant(name, simulated.device("laptop")) for name in ("p01", "p02")]
    rng, found = np.random.default_rng(0), []
    for number in (*ALONE, *BESIDE, *AWAY):
        own, other = (each.frame(rng.uniform(300, 900, 2), number * 100_000_000) for each in people)
        found.append(frame := np.full((480, 640, 3), 90, np.uint8))
        if number not in AWAY:
            frame[96:384, 400:] = cv2.resize(own[:, 120:520], None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
        if number not in ALONE:
            frame[:, :320] = other[:, 160:480]
    return found


def test_a_folder_keeps_to_the_participant_for_any_jobs(simulated, frames, tmp_path, monkeypatch):
    for number, frame in enumerate([*frames[:2], *frames[-10:]]):
        cv2.imwrite(tmp_path / f"{number}.png", frame)
    (tmp_path / "5.png").write_text("broken")
    run = gk.load_run(simulated, "small")
    in_order = pd.DataFrame(gk.predict(run, tmp_path))
    assert list(in_order["status"]) == ["ok"] * 5 + ["unreadable"] + ["ok"] * 2 + ["several_faces"] * 4

    monkeypatch.setattr(stretched, "STILLS_A_STRETCH", 4)
    one, two = (pd.DataFrame(gk.predict(run, tmp_path, jobs=jobs)) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    pd.testing.assert_frame_equal(one[["frame", "status"]], in_order[["frame", "status"]])
    assert (one["yaw_rad"] - in_order["yaw_rad"]).abs().max() < np.radians(2)


def test_an_export_keeps_to_the_participant(simulated, frames, tmp_path, monkeypatch):
    (source := tmp_path / "session").mkdir()
    with contextlib.closing(Encoder(source / "video.mp4", (640, 480), 18)) as encoder:
        for number, frame in enumerate(frames):
            encoder.write(frame, number * 100_000_000)
    (source / "events.csv").write_text("time_s,kind,x_px,y_px\n1,click,500,500\n")
    (source / "device.toml").write_bytes(next(simulated.recordings.glob("p01/laptop/*/device.toml")).read_bytes())
    gk.import_recordings(study := gk.Study(tmp_path / "study"), source, participant="p01", device="laptop")

    monkeypatch.setattr(exported_gaze, "FRAMES_A_TASK", 30)
    gaze = pd.read_csv(gk.export(study, tmp_path / "out", jobs=1).folder / "gaze.csv")
    assert list(gaze["status"][AWAY.start :]) == ["several_faces"] * len(AWAY)
    assert gaze["distance_mm"][BESIDE].mean() == pytest.approx(gaze["distance_mm"][ALONE].mean(), rel=0.1)
