import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from gazekit.dataset.build.builder import build_dataset
from gazekit.dataset.folders import Folders
from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.geometry.angles import angle_between_deg
from gazekit.recording.importing.recordings import import_recordings
from gazekit.video.images import decode_image

GAZE = ["gaze_x", "gaze_y", "gaze_z"]


def files(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def start_build(study, *options):
    command = [sys.executable, "-m", "gazekit", "build-dataset", "--study", study.root, *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_every_rendered_still_gets_its_true_label(built_study, rendered):
    dataset = Dataset.open(built_study)
    assert (dataset.samples, dataset.dropped) == (180, {})
    for session in dataset.sessions:
        rows = dataset.table(sessions=[session]).to_pandas()
        truth = pd.read_csv(rendered / str(session) / "truth.csv")
        assert ("images/" + rows.frame).tolist() == truth.image.tolist()
        assert angle_between_deg(rows[GAZE].values, truth[GAZE].values).mean() < 1
        assert not session.notices


def test_two_builds_at_once_on_two_cores_give_the_rows_of_one(built_study, rendered, study):
    import_recordings(study, rendered)
    builds = [start_build(study, "--jobs", "2") for _ in range(2)]
    outputs = "".join(build.communicate()[0] for build in builds)
    assert [build.returncode for build in builds] == [0, 0]
    assert "Built 4 sessions" in outputs and "Nothing new" in outputs
    assert Dataset.open(study).table().equals(Dataset.open(built_study).table())


def test_only_new_sessions_and_settings_cause_work(study, build, stills):
    dataset = build(stills(3))
    before, shards = files(dataset.folder), files(dataset.folder / "data")
    assert build_dataset(study).built == 0
    assert files(dataset.folder) == before
    assert not dataset.is_stale(study)

    import_recordings(study, stills(4))
    assert dataset.is_stale(study)
    assert build_dataset(study, jobs=1).built == 1
    assert shards.items() < files(dataset.folder / "data").items()

    faces = build(normalization={"face_px": 448}).table(["face"])["face"].to_pylist()
    assert [decode_image(face["bytes"]).shape for face in faces] == [(448, 448, 3)] * 7

    shutil.rmtree(study.sessions()[0].folder)
    assert build(normalization={"face_px": 448}).samples == len(pd.read_parquet(dataset.folder / "data")) == 4
    assert not list(study.cache.rglob("*.npz")) + list(study.cache.rglob("*.parquet"))


def test_a_killed_build_leaves_the_dataset_whole_and_goes_on(built_study, rendered, study):
    import_recordings(study, rendered / "p01/phone/3-explicit", participant="p01", device="phone")
    before = files(build_dataset(study, jobs=1).dataset.folder)
    import_recordings(study, rendered)
    with start_build(study, "--jobs", "1") as build:
        while not list(study.cache.rglob("[!.]*.npz")):
            assert build.poll() is None
            time.sleep(0.01)
        build.kill()
    assert files(study.root / "dataset") == before

    totals = {}
    dataset = build_dataset(study, jobs=1, progress=lambda task, done, total: totals.update({task: total})).dataset
    assert totals["Finding faces"] <= 150 - 50
    assert dataset.table().equals(Dataset.open(built_study).table())


def test_a_kill_between_the_two_renames_loses_nothing(study, build, stills):
    rows = build(stills(3)).table()
    folders = Folders.of(study, "dataset")
    folders.dataset.rename(folders.work / ".outgoing")
    assert Dataset.open(study).table().equals(rows)
    assert build_dataset(study).built == 0
    assert len(pd.read_parquet(folders.dataset / "data")) == 3


@pytest.mark.parametrize("pattern", ["data/*.parquet", "dataset.json"])
def test_a_garbled_file_is_named_and_built_again(study, build, stills, pattern):
    dataset = build(stills(3))
    rows, (path,) = dataset.table(), dataset.folder.glob(pattern)
    content = np.fromfile(path, np.uint8)
    content[len(content) // 3] ^= 0xFF
    content.tofile(path)
    with pytest.raises(DamagedFileError, match=path.name):
        Dataset.open(study).table()
    assert build().table().equals(rows)


def test_a_users_files_outlast_a_build_and_their_own_folder_is_refused(study, build, stills):
    folder = build(stills(1)).folder
    mine = [folder / "notes.txt", folder / "data/table.csv", folder / ".git/HEAD"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert build(stills(2)).samples == 3
    assert [path.read_text() for path in mine] == ["mine"] * 3

    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "README.md").write_text("mine")
    with pytest.raises(GazekitError, match="dataset is not gazekit's"):
        build()
    assert (folder / "README.md").read_text() == "mine"


def test_an_open_dataset_stays_readable_during_and_after_a_swap(study, build, stills):
    opened = build(stills(3))
    rows, folders = opened.table(), Folders.of(study, "dataset")
    folders.dataset.rename(folders.work / ".outgoing")
    between = Dataset.open(study)
    assert opened.table().equals(rows)
    assert not build(normalization={"face_px": 64}).table().equals(rows)
    assert opened.table().equals(rows) and between.table().equals(rows)


def test_an_empty_study_says_what_to_do(gazekit, study):
    assert "gazekit collect" in gazekit("build-dataset", "--study", study.root, code=1).stderr
    assert not study.root.exists()
    with pytest.raises(GazekitError, match="Run: gazekit build-dataset"):
        Dataset.open(study)
