"""`forget`, and what `status` and `check` say of a study on the way."""

import shutil

import pytest

from gazekit.collector.simulated import simulate_session
from gazekit.dataset.build import build_dataset
from gazekit.dataset.reader import Dataset
from gazekit.dataset.settings import BuildSettings
from gazekit.protocols.plan import Circles, Plan
from gazekit.recording.device import Device
from gazekit.recording.study import Study

LAPTOP = Device(kind="laptop", screen={"width_px": 1600, "height_px": 1000})


def record(study, participant, device_name, targets):
    return simulate_session(
        study, participant, device_name, LAPTOP, Plan(name="short", step=(Circles(targets=targets),))
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("built") / "study")
    record(study, "leaver", "laptop", 12)
    record(study, "stayer", "laptop", 11)
    build_dataset(study, BuildSettings(), jobs=1)
    return study


@pytest.fixture
def study(built, tmp_path):
    return Study(shutil.copytree(built.root, tmp_path / "study"))


def test_forget_lists_asks_removes_every_trace_and_holds_against_a_merge(gazekit, study, built):
    gazekit("train", "--model", "linear", "--holdout", "none", "--name", "shared", "--study", study.root)
    assert "Did you mean 'leaver'" in gazekit("forget", "lever", "--yes", "--study", study.root, code=1).stderr
    listing = gazekit("forget", "leaver", "--study", study.root, code=1).stdout
    assert "12 samples" in listing and "shared" in listing and len(study.sessions()) == 2
    gazekit("forget", "leaver", "--yes", "--study", study.root)
    gazekit("import", built.root, "--study", study.root)
    for path in study.root.rglob("*"):
        assert "leaver" not in path.name and not (path.is_file() and b"leaver" in path.read_bytes()), path
    assert Dataset.open(study).samples == 11 and not (study.runs / "shared").exists()


def test_status_shows_samples_what_is_unbuilt_and_gaps(gazekit, study):
    record(study, "stayer", "tv", 2)
    output = gazekit("status", "--study", study.root).stdout
    rows = {line.split()[0]: line.split()[1:] for line in output.splitlines() if line.strip()}
    assert (rows["leaver"], rows["stayer"]) == (["12", "missing"], ["11", "2", "to", "build"])
    assert "Gaps: 1" in output and "gazekit build-dataset" in output


def test_check_names_each_damaged_file(gazekit, study):
    first, second = study.session_folders()
    options = "--camera", shutil.copy(first / "video-0000.mp4", study.root.parent), "--study", study.root
    output = gazekit("check", *options).stdout
    assert "640×480" in output and "a face in view" in output and "nothing is damaged" in output
    damaged = [first / "video-0000.mp4", second / "session.json", next(study.root.glob("dataset/data/*.parquet"))]
    for path in damaged:
        path.unlink()
    study.device_file("laptop").write_text("kind =")
    errors = gazekit("check", *options, code=1).stderr
    assert all(path.name in errors for path in [*damaged, study.device_file("laptop")])
