"""Each kind of session, an experiment and links, as releases have stored them. All faces are the simulated one."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.links.store import LinkStore
from gazekit.collector.state import private_folder
from gazekit.recording.stimuli import damaged_pictures, picture_files
from gazekit.recording.tombstones import any_forgotten
from gazekit.workflows.check import damage
from gazekit.workflows.forget import forget

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def sessions(tmp_path):
    return gk.Study(shutil.copytree(STORED / "sessions-format-2", tmp_path / "study"))


@pytest.fixture
def experiment(tmp_path):
    return gk.load_experiment(gk.Study(shutil.copytree(STORED / "experiment-format-2", tmp_path / "study")), "k-fold-1")


def test_every_kind_of_session_opens_whole_and_builds_to_its_labels(sessions):
    assert damage(sessions) == []
    gk.build_dataset(sessions, face_size=48, jobs=1)
    samples = dict(list(gk.dataframe(sessions).groupby("participant")))
    counts = {"0001": 3, "00002": 3, "1": 4, "filmed": 1, "remote": 12, "subject0000": 3, "viewer": 12}
    assert {name: len(rows) for name, rows in samples.items()} == counts
    angles_rad = {name: rows[["pitch_rad", "yaw_rad"]].to_numpy() for name, rows in samples.items()}
    assert angles_rad["subject0000"] == pytest.approx(np.array([[0.1, 0.2], [0.1, -0.2], [-0.15, 0]]))  # ETH-XGaze
    named_deg = samples["0001"]["frame"].str.extract(r"(-?\d+)V_(-?\d+)H").to_numpy(float)  # Columbia
    assert angles_rad["0001"] == pytest.approx(np.radians(named_deg), abs=0.01)
    points_px = {name: rows[["target_x_px", "target_y_px"]].to_numpy().tolist() for name, rows in samples.items()}
    assert points_px["1"] == [[300, 200], [1600, 250], [950, 900], [350, 850]]  # EYEDIAP
    assert samples["1"]["frame"].tolist() == ["1", "2", "3", "4"]
    assert points_px["00002"] == [[150, 100], [800, 125], [475, 450]]  # GazeCapture
    assert sessions.sessions_at("00002", "iPad Air")[0].info.split == "val"


def test_a_late_start_an_own_device_and_a_forgotten_session_are_remembered(sessions):
    (late,) = sessions.sessions_at("filmed", "laptop")
    assert late.frame_times_ns().tolist() == list(range(0, 10**9, 10**8))
    assert [sessions.device("tablet", name).screen.diagonal_in for name in ("remote", "viewer")] == [10.9, 12.9]
    assert any_forgotten(sessions, "1756b5dd9d74432babf0384faf8e306d")


@pytest.mark.parametrize("device", ["laptop", "tablet"], ids=["h264", "vp9"])
def test_a_browsers_video_has_each_frame_once_though_its_second_file_repeats_some(sessions, device):
    (session,) = sessions.sessions_at("remote", device)
    assert len(session.frame_times_ns()) == 18 and (np.diff(session.frame_times_ns()) > 0).all()
    assert [frame_bgr.shape for _, frame_bgr in session.frames(range(18))] == [(480, 640, 3)] * 18


def test_trials_checks_and_a_trackers_marks_and_model_are_exported(sessions, tmp_path):
    made = gk.export(sessions, tmp_path / "out", participants=["own", "viewer"], jobs=1)
    trials, areas = (pd.read_csv(made.folder / f"{name}.csv") for name in ("trials", "areas"))
    assert trials["stimulus"].tolist() == ["first", "second", "halves.png", "question.txt"]
    assert trials["duration_s"].tolist() == pytest.approx([0.4, 0.4, 1.5, 1.5], abs=0.02)
    assert dict(zip(areas["area"], areas["dwell_s"], strict=True)) == pytest.approx({"left": 1, "right": 0.5}, abs=0.05)
    assert made.quality[["model", "check_dots"]].to_numpy().tolist() == [["tracker", 0], ["own dots", 8]]
    assert made.quality["accuracy_deg"][1] < 2.5
    looked_px = [(x, y) for x in (200, 960, 1720) for y in (120, 540, 960)]
    gaze_px = pd.read_csv(made.folder / "gaze.csv").query("participant == 'own'")[["x_px", "y_px"]].to_numpy()
    assert np.linalg.norm(gaze_px[:, None] - looked_px, axis=2).min(axis=1).mean() < 120


def test_an_experiment_keeps_its_splits_and_predictions_and_takes_more(experiment):
    assert damage(experiment.study) == []
    assert experiment.summary()["error_deg"].tolist() == pytest.approx([3.8565, 1], abs=1e-4)
    sizes = experiment.splits().groupby(["trial", "role", "participant"]).size().to_dict()
    assert sizes == {(1, "test", "a"): 24, (1, "train", "b"): 24, (2, "test", "b"): 24, (2, "train", "a"): 24}
    summary = gk.score(experiment, experiment.predictions().query("method != 'linear'"), "again").summary()
    assert summary["method"].tolist() == ["linear", "one degree up", "again"]
    assert summary["error_deg"][2] == pytest.approx(1)


def test_links_that_were_sent_and_pseudonyms_stay_valid(sessions, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    key = hashlib.sha256(bytes(sessions.root.resolve())).hexdigest()[:24]
    folder = shutil.copytree(STORED / "links-format-2", private_folder() / f"links-{key}")
    (folder / "pseudonyms").rename(private_folder() / f"pseudonyms-{key}")
    assert LinkStore(sessions).all()
    store = LinkStore(sessions := gk.Study(sessions.root.rename(tmp_path / "moved")))
    found = (store.find(json.loads(path.read_text())["token"]) for path in folder.glob("*.json"))
    links = {link.participant: link for link in found}
    recruited = store.pseudonym("0123456789abcdef01234567")
    revoked = {name: link.is_revoked for name, link in links.items()}
    assert revoked == {None: False, "viewer": False, "left": True, recruited: False}
    assert links[None].places == 3 and links[recruited].is_recruited and store.address == "https://gaze.example.org/"
    terms = links["viewer"].terms
    assert (terms.devices, terms.days) == (("laptop", "phone"), 2) and terms.completion_url.endswith("?id={id}")
    assert [step.kind for step in terms.protocol.step] == ["circles", "validation", "trials", "five-dots"]
    assert len(files := picture_files(terms.protocol)) == 1 and damaged_pictures(sessions, files) == []


@pytest.mark.parametrize(
    ("stored", "pattern"),
    [
        ("sessions-format-2", "stimuli/*.png"),
        ("format-3", "gazekit-study.json"),
        ("sessions-format-2", "recordings/own/*/*/run.json"),
        ("sessions-format-2", "recordings/own/*/*/*.safetensors"),
        *(("experiment-format-2", f"experiments/*/{name}") for name in ("*.json", "splits.*", "predictions.*")),
    ],
)
def test_check_names_their_damaged_files(tmp_path, stored, pattern):
    study = gk.Study(shutil.copytree(STORED / stored, tmp_path / "study"))
    assert damage(study) == []
    (path,) = study.root.glob(pattern)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (fault,) = damage(study)
    assert path.name in fault


def test_a_missing_stimulus_is_named_by_check_and_by_export(sessions, tmp_path):
    shutil.rmtree(sessions.stimuli)
    (fault,) = damage(sessions)
    with pytest.raises(gk.GazekitError, match=r"stimulus .* is missing") as caught:
        gk.export(sessions, tmp_path / "out", participants=["viewer"], jobs=1)
    assert str(caught.value).endswith(fault) and not (tmp_path / "out").exists()


def test_one_file_of_areas_serves_participants_who_saw_different_stimuli(sessions, tmp_path):
    (areas := tmp_path / "areas.csv").write_text("stimulus,area,x,y,width,height\nhalves,a,0,0,9,9\nfirst,b,0,0,9,9\n")
    made = gk.export(sessions, tmp_path / "out", participants=["own"], areas=areas, jobs=1)
    assert pd.read_csv(made.folder / "areas.csv")["area"].tolist() == ["b"]
    (made.folder / ".gazekit-export").write_text("")
    with pytest.raises(gk.GazekitError, match=r"is damaged\. Name another folder"):
        gk.export(sessions, made.folder)


def test_a_session_that_is_forgotten_during_a_check_is_no_damage(sessions):
    assert damage(sessions, lambda task, done, total: done == 1 and forget(sessions, "viewer")) == []


def test_links_of_format_3_follow_their_study_and_its_export_can_be_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    study = gk.Study(shutil.copytree(STORED / "format-3", tmp_path / "anywhere"))
    shutil.copytree(STORED / "links-format-3", private_folder() / "links-bf69111d08f0c96c82527564")
    (link,) = (store := LinkStore(study)).all()
    assert store.find("tFSMrpjar6YPg_7S-JkmEQ") == link and link.terms.protocol.step[0].loaded[0].image == "halves.png"
    assert store.why_closed("Iy7VWY6MW8BhvKHsmJ1A3g") == "You have withdrawn."
    (study.root / "bids/README").write_text("mine")
    gk.export(study, study.root / "bids", format="bids", jobs=1)
    assert (study.root / "bids/README").read_text() == "mine"
