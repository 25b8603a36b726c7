"""`forget`, and what `status` and `check` say of a study on the way."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import gazekit as gk
from gazekit.collector.recorder import Destination, session_info
from gazekit.collector.simulated import simulate_session
from gazekit.dataset.build.builder import build_dataset
from gazekit.dataset.folders import Folders
from gazekit.dataset.manifest import Shard
from gazekit.dataset.reader import Dataset
from gazekit.dataset.settings import BuildSettings
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import Issued, Shown
from gazekit.recording.study import Study
from gazekit.video.camera import Frame
from gazekit.workflows.check import damage
from gazekit.workflows.forget import forget
from gazekit.workflows.status import study_status

LAPTOP = Device(kind="laptop", screen={"width_px": 1600, "height_px": 1000})


def record(study, participant, device_name, targets):
    return simulate_session(
        study, participant, device_name, LAPTOP, Protocol(name="short", step=(Circles(targets=targets),))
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


def test_status_suggests_no_recording_on_a_device_of_imported_patches(study, tmp_path):
    patches = {"image": np.zeros((2, 36, 60), np.uint8), "gaze_pitch_yaw_rad": np.zeros((2, 2))}
    np.savez(tmp_path / "patches.npz", **patches, head_pitch_yaw_rad=np.zeros((2, 2)), participant=["stranger"] * 2)
    gk.import_recordings(study, tmp_path / "patches.npz", "arrays")
    record(study, "stayer", "tv", 1)
    assert study_status(study).gaps_to_record == [("leaver", "tv")]


def test_check_finds_no_damage_in_a_dataset_that_is_swapped_meanwhile(study, monkeypatch):
    is_intact = Shard.is_intact

    def after_a_forget(*arguments):
        monkeypatch.undo()
        forget(study, "leaver")
        return is_intact(*arguments)

    monkeypatch.setattr(Shard, "is_intact", after_a_forget)
    assert damage(study) == [] and study.participant_names() == ["stayer"]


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


def names_in(study, name):
    files = (path for path in study.root.rglob("*") if path.is_file())
    return [path for path in files if name in str(path.relative_to(study.root)) or name.encode() in path.read_bytes()]


def test_forget_leaves_every_file_that_gazekit_did_not_make(gazekit, study):
    gk.train(study, model="linear", holdout="none", name="shared")
    gk.train(study, holdout="none", name="personal", epochs=1, jobs=1)
    shutil.copytree(study.root / "dataset", study.root / "dataset - Copy")
    mine = {
        "analysis/dataset.json": b'{"mine": true}',
        "analysis/notebook.py": b"plot()",
        "second/dataset.json": (study.root / "dataset/dataset.json").read_bytes().replace(b"leaver", b"other"),
        "dataset/notes.txt": b"notes",
        "dataset/data/table.csv": b"a,b",
        "runs/shared/gaze.csv": b"live gaze",
        "runs/personal/figures/plot.png": b"plot",
        "runs/mine/run.json": b'{"mine": true}',
        "experiments/pilot/experiment.json": b'{"mine": true}',
        "recordings/leaver/forms/2027/consent.pdf": b"signed",
    }
    for name, content in mine.items():
        (study.root / name).parent.mkdir(parents=True, exist_ok=True)
        (study.root / name).write_bytes(content)
    result = gazekit("forget", "leaver", "--yes", "--study", study.root)
    assert {name: (study.root / name).read_bytes() for name in mine} == mine
    assert "dataset - Copy" in result.stdout and "leaver is kept" in result.stderr
    assert names_in(study, "leaver") == [study.root / "recordings/leaver/forms/2027/consent.pdf"]


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_renamed_participant_leaves_no_model(gazekit, study, rebuilt):
    gk.train(study, model="linear", holdout="none", name="shared")
    gk.train(study, holdout="none", name="personal", epochs=1, jobs=1)
    gk.train(study, participants=["leaver"], holdout="none", name="start", epochs=1, jobs=1)
    gazekit("experiment", "leave-one-person-out", "--model", "linear", "--study", study.root)
    (study.recordings / "leaver").rename(study.recordings / "renamed")
    if rebuilt:
        build_dataset(study, BuildSettings(), jobs=1)
        gk.train(study, participants=["stayer"], init="start", holdout="none", epochs=1, jobs=1)
    gazekit("forget", "renamed", "--yes", "--study", study.root)
    assert names_in(study, "leaver") == names_in(study, "renamed") == []
    assert gk.load_run(study, "personal").people == ["stayer"] and [run.name for run in study.runs.iterdir()] == [
        "personal"
    ]


def test_a_name_that_only_a_run_still_has_can_be_forgotten(gazekit, study):
    gk.train(study, model="linear", holdout="none", name="shared")
    shutil.rmtree(study.recordings / "leaver")
    build_dataset(study, BuildSettings(), jobs=1)
    gazekit("forget", "leaver", "--yes", "--study", study.root)
    assert names_in(study, "leaver") == []


def test_a_name_with_a_decomposed_accent_can_be_forgotten(gazekit, study):
    (study.recordings / "leaver").rename(study.recordings / "Zoe\N{COMBINING DIAERESIS}")
    gazekit("forget", "zoë", "--yes", "--study", study.root)
    assert study.participant_names() == ["stayer"] and Dataset.open(study).samples == 11


@pytest.mark.parametrize(
    ("options", "people"),
    [
        (["--participant", "stayer"], ["stayer"]),
        ([], ["stayer"]),
        (["--participant", "leaver"], None),
        (["--model", "plain"], None),
    ],
)
def test_training_meanwhile_keeps_only_the_others_fits(study, wait_for, options, people):
    command = [sys.executable, "-m", "gazekit", "train", "--holdout", "none", "--epochs", "300", "--study", study.root]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as training:
        wait_for(lambda: list(study.cache.glob("fits/*/progress")), 120)
        forget(study, "leaver")
        assert training.poll() is None or people is None
        errors = training.communicate(timeout=300)[1]
    assert names_in(study, "leaver") == [] and "Traceback" not in errors
    if people:
        assert training.returncode == 0 and gk.load_run(study).people == people
    else:
        assert training.returncode == 1 and "forgotten" in errors and not list(study.root.rglob("*.safetensors"))


def test_a_recording_stops_and_none_begins_with_the_withdrawn_consent(study):
    waiting = Destination(study, "leaver", "laptop", LAPTOP)
    setup = study.sessions()[0].setup
    writer = waiting.new_session(setup, session_info("short"))
    writer.add(Issued(scene=1, source="implicit"))
    writer.add(Shown(time_ns=0, scene=1))
    writer.add_frame(Frame(0, 10**6, np.zeros((64, 64, 3), np.uint8)))
    forget(study, "leaver")
    with pytest.raises(gk.GazekitError, match="leaver has been forgotten"):
        writer.add_frame(Frame(1, 10**8, np.ones((64, 64, 3), np.uint8)))
    writer.close()
    with pytest.raises(gk.GazekitError, match="leaver has been forgotten"):
        waiting.new_session(setup, session_info("short"))
    assert names_in(study, "leaver") == []


def test_what_was_moved_or_copied_within_the_study_is_forgotten_too(gazekit, study, tmp_path):
    gk.train(study, model="linear", holdout="none", name="shared")
    gk.train(study, holdout="none", name="personal", epochs=1, jobs=1)
    gazekit("experiment", "leave-one-person-out", "--model", "linear", "--study", study.root)
    shutil.copytree(study.root, tmp_path / "backup")
    excluded = record(study, "leaver", "tv", 1)
    places = {
        study.runs / "shared": "runs/old/shared",
        study.runs / "personal": "archive/2027/personal",
        study.experiments / "leave-one-person-out-1": "experiments/old/first",
        study.root / "dataset": "old/with notes",
        excluded: "excluded/leaver/dark",
        tmp_path / "backup": "backup",
    }
    for source, name in places.items():
        (study.root / name).parent.mkdir(parents=True, exist_ok=True)
        source.rename(study.root / name)
    (study.root / "old/with notes/notes.txt").write_text("mine")
    gazekit("forget", "leaver", "--yes", "--study", study.root)
    assert names_in(study, "leaver") == [] and (study.root / "old/with notes/notes.txt").exists()
    assert gk.load_run(study.root / "archive/2027/personal").people == ["stayer"]
    assert Study(study.root / "backup").participant_names() == ["stayer"]
    assert Dataset.at(Folders(study.root / "old/with notes")).samples == 11


def test_somebody_else_of_that_name_in_a_pilot_within_the_study_is_kept(gazekit, study):
    kept = record(Study(study.root / "pilot"), "leaver", "laptop", 1)
    assert (
        "pilot is another study" in gazekit("forget", "leaver", "--yes", "--study", study.root).stderr and kept.exists()
    )


@pytest.mark.parametrize("place", ["unfinished-imports/newcomer/laptop/monday", "import/newcomer/0"])
def test_someone_whom_only_a_killed_import_has_can_be_forgotten(gazekit, study, place):
    shutil.copytree(study.session_folders()[1], study.cache / place)
    (study.cache / place / "session.json").unlink()
    assert "newcomer" in gazekit("forget", "newcomer", "--yes", "--study", study.root).stdout
    assert not list(study.cache.rglob("*.mp4")) and len(study.sessions()) == 2


def test_a_build_does_not_replace_a_colleagues_dataset(gazekit, built, tmp_path):
    record(mine := Study(tmp_path / "mine"), "leaver", "laptop", 3)
    for is_built_before in (False, True):
        shutil.rmtree(mine.root / "dataset", ignore_errors=True)
        shutil.copytree(built.root / "dataset", mine.root / "dataset")
        assert (
            "23 samples whose recordings are not in this study"
            in gazekit("build-dataset", "--study", mine.root, code=1).stderr
        )
        assert Dataset.open(mine).samples == 23, is_built_before
        gazekit("build-dataset", "--overwrite", "--study", mine.root)
        assert Dataset.open(mine).samples == 3


def test_a_build_says_what_a_removed_session_costs_and_keeps_an_edited_card(gazekit, study):
    (study.root / "dataset/README.md").write_text("Our own card")
    shutil.rmtree(study.recordings / "leaver")
    assert "loses 12 samples" in gazekit("build-dataset", "--study", study.root).stderr
    record(study, "stayer", "tv", 2)
    build_dataset(study, BuildSettings(), jobs=1)
    assert [path.read_text() for path in study.root.glob("dataset/README-*")] == ["Our own card"]
