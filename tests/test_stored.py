"""What a release has stored must keep opening. `stored/` has tiny simulated studies in each format."""

import json
import os
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.storage import Stored
from gazekit.workflows.check import damage

STORED = sorted(Path(__file__).with_name("stored").glob("format-*"))


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def study(request, tmp_path):
    return gk.Study(shutil.copytree(request.param, tmp_path / "study"))


def test_it_opens_whole_and_predicts_as_it_did(study):
    assert damage(study) == []
    (session,), samples, run = study.sessions(), gk.dataframe(study), gk.load_run(study)
    expected = json.loads((study.root / "expected.json").read_text())
    assert [list(event.target_px) for event in session.events()] == expected["targets_px"]
    assert samples[["target_x_px", "target_y_px"]].to_numpy().tolist() == expected["targets_px"]
    assert gk.evaluate(run)["error_deg"].mean() == pytest.approx(expected["error_deg"])
    points_px = np.array([gaze.point_px for gaze in gk.predict(run, session.folder)])
    assert np.abs(points_px - expected["points_px"]).mean() < 10  # processors round differently


def test_its_recordings_build_again_to_the_same_labels(study):
    before = gk.dataframe(study)[["pitch_rad", "yaw_rad"]]
    gk.build_dataset(study, face_size=48, jobs=1)
    assert gk.dataframe(study)[["pitch_rad", "yaw_rad"]].to_numpy() == pytest.approx(before.to_numpy(), abs=0.005)


@pytest.mark.parametrize(
    ("pattern", "opening"),
    [
        ("recordings/*/*/*/session.json", gk.build_dataset),
        ("dataset/dataset.json", gk.dataframe),
        ("runs/*/run.json", lambda study: gk.load_run(study, "stored")),
    ],
)
def test_a_newer_format_is_refused(study, pattern, opening):
    (path,) = study.root.glob(pattern)
    content = json.loads(path.read_text()) | {"format_version": 99, "something_new": True}
    path.unlink()
    path.write_text(json.dumps(content))
    with pytest.raises(gk.GazekitError, match=r"in format 99.*Upgrade gazekit"):
        opening(study)


@pytest.fixture
def runs(tmp_path):
    """Two simulated participants on two devices, with a run of each kind and an experiment. p02's tablet mirrors."""
    return gk.Study(shutil.copytree(Path(__file__).with_name("stored") / "runs-format-1", tmp_path / "study"))


@pytest.mark.parametrize("name", ["several-devices", "menet", "linear-mixed", "svr", "adapted"])
def test_each_kind_of_run_predicts_as_it_did(runs, name):
    run, expected = gk.load_run(runs, name), json.loads((runs.root / "expected.json").read_text())[name]
    assert gk.evaluate(run, ["p01"], ["laptop"])["error_deg"].mean() == pytest.approx(expected["error_deg"])
    for pair, points_px in expected["points_px"].items():
        (session,) = runs.sessions_at(*pair.split("/"))
        found_px = [gaze.point_px for gaze in islice(gk.predict(run, session.folder), len(points_px))]
        assert np.abs(np.array(found_px) - points_px).mean() < 3, pair  # processors round differently


def test_one_participants_mirror_in_a_stored_run_is_theirs_alone(runs):
    run = gk.load_run(runs, "svr")
    mirrored = [gk.Predictor(run, participant=name, device="tablet").device.camera.mirrored for name in ("p01", "p02")]
    assert mirrored == [False, True]


def test_stored_runs_can_be_adapted_started_from_and_forgotten(gazekit, runs):
    assert damage(runs) == []
    assert gk.adapt(gk.load_run(runs, "several-devices"), "p02", "tablet", 20).scores["error_deg"].mean() < 3
    gk.train(runs, participants=["p02"], init="menet", model="plain", epochs=1, jobs=1)
    gazekit("forget", "p02", "--yes", "--study", runs.root)
    assert sorted(path.name for path in runs.runs.iterdir()) == [
        "adapted",
        "several-devices",
        "several-devices-adapted-1",
    ]
    assert damage(runs) == [] and not any((runs.root / "experiments").iterdir())
    assert json.loads((runs.runs / "adapted/run.json").read_text())["format_version"] == Stored.NEWEST_FORMAT


def test_a_stored_experiment_is_kept_and_comes_out_the_same(gazekit, runs):
    gazekit("experiment", "leave-one-person-out", "--model", "linear", "--jobs", 1, "--study", runs.root)
    stored, new = (pd.read_csv(path) for path in sorted(runs.root.glob("experiments/*/results.csv")))
    assert list(new["error_deg"]) == pytest.approx(list(stored["error_deg"]), abs=0.01)


def test_stored_runs_outlive_a_change_of_every_default(runs, tmp_path):
    source = shutil.copytree(Path(gk.__file__).parent, tmp_path / "changed/gazekit")
    for file, default, changed in [
        ("face/normalization.py", "= (60, 36)", "= (48, 32)"),
        ("models/inputs.py", "light_sigma_px: float = 4", "light_sigma_px: float = 2"),
        ("models/inputs.py", "angle_scale: float = 8", "angle_scale: float = 3"),
    ]:
        text = (source / file).read_text("utf-8")
        assert default in text
        (source / file).write_text(text.replace(default, changed), "utf-8")
    script = """
import json, sys, gazekit as gk
study = gk.Study(sys.argv[1])
gk.build_dataset(study, jobs=1)
new, old = gk.train(study, participants=["p01"], model="linear", jobs=1), gk.load_run(study, "several-devices")
points_px = [gaze.point_px for gaze in gk.predict(old, study.sessions_at("p01", "laptop")[0].folder)]
error_deg = gk.evaluate(old, ["p01"], ["laptop"])["error_deg"].mean()
print(json.dumps([new.info.build.normalization.eye_size_px, points_px, error_deg]))
"""
    environment = os.environ | {"PYTHONPATH": str(source.parent)}
    printed = subprocess.check_output([sys.executable, "-c", script, runs.root], env=environment)
    eye_px, points_px, error_deg = json.loads(printed)
    expected = json.loads((runs.root / "expected.json").read_text())["several-devices"]
    expected_px = expected["points_px"]["p01/laptop"]
    assert eye_px == [48, 32]
    assert np.abs(np.array(points_px[: len(expected_px)]) - expected_px).mean() < 3
    assert error_deg == pytest.approx(expected["error_deg"], abs=0.1)
