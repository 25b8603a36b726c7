"""Kills, a full disk, damaged files and rival commands, on a whole study. The recorder's are with its own tests."""

import random
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gazekit as gk
from gazekit.workflows.check import damage

GAZEKIT = [sys.executable, "-m", "gazekit"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("[!.]*/[!.]*/[!.]*/*")}


def stamps(folder):
    return subprocess.run(["ls", "-lRA", "--full-time", folder], capture_output=True).stdout


@pytest.fixture
def commands(own_study, simulated, looking):
    """Each command that writes, on a study that lacks a session of `simulated` and so has something to do."""
    shutil.rmtree(own_study.recordings / "p02/tablet", onerror=lambda remove, path, _: remove(path))
    gk.build_dataset(own_study, jobs=1)
    return {
        "import": ["import", simulated.root],
        "build-dataset": ["build-dataset", "--face-size", "64", "--jobs", "1"],
        "train": ["train", "--model", "linear", "--name", "small", "--overwrite", "--jobs", "1"],
        "adapt": ["adapt", "small", "--participant", "p01", "--device", "tablet"],
        "experiment": ["experiment", "k-fold", "--model", "linear", "--jobs", "1"],
        "predict": ["predict", "small", looking.path, "--out", own_study.root / "gaze.csv"],
        "calibrate": ["calibrate", "--device", "laptop", "--tilt", "3"],
        "forget": ["forget", "p02", "--yes"],
    }


@pytest.mark.parametrize(
    "name", ["import", "build-dataset", "train", "adapt", "experiment", "predict", "calibrate", "forget"]
)
def test_a_kill_at_a_random_moment_of_writing_loses_nothing(own_study, commands, gazekit, wait_for, name):
    arguments, rng = [*commands[name], "--study", own_study.root], random.Random(name)
    kept = {
        path: data for path, data in contents(own_study.recordings).items() if name != "forget" or "p01" in path.parts
    }
    for longest_s in (0.01, 0.3):
        before = stamps(own_study.root)
        with subprocess.Popen([*GAZEKIT, *arguments], stdout=subprocess.DEVNULL) as process:
            wait_for(lambda before=before: process.poll() is not None or stamps(own_study.root) != before, 120)
            time.sleep(rng.uniform(0, longest_s))
            process.kill()
        assert kept.items() <= contents(own_study.recordings).items()
        assert damage(own_study) == []
        assert gk.load_run(own_study, "small").people
        assert all(len(path.read_text().splitlines()) == 61 for path in own_study.root.glob("gaze.csv"))
    if name != "forget" or (own_study.recordings / "p02").exists():
        gazekit(*arguments)
    assert damage(own_study) == []


def test_a_full_disk_is_named_and_harms_nothing(own_study, commands, unshare, tmp_path):
    root, kept = own_study.root, contents(own_study.recordings)
    shutil.copytree(root, tmp_path / "before")
    prepare = (
        f"mount -t tmpfs -o size=60m tmpfs {root}; cp -a {tmp_path}/before/. {root}; cat /dev/zero > {root}/filler"
    )
    lines = [
        f"{' '.join(map(str, [*GAZEKIT, *words]))} --study {root} 2> {tmp_path}/{name}.txt; echo $? >> {tmp_path}/codes"
        for name, words in commands.items()
        if name != "forget"
    ]
    script = "\n".join([prepare, *lines, f"rm {root}/filler; cp -a {root} {tmp_path}/after"])
    subprocess.run([*unshare, "--mount", "sh", "-c", script], capture_output=True, check=True)
    assert (tmp_path / "codes").read_text().split() == ["1"] * len(lines)
    for log in tmp_path.glob("*.txt"):
        assert "No space left on device" in log.read_text() and "Traceback" not in log.read_text(), log.read_text()
        assert "Free some space" in log.read_text() and "Errno" not in log.read_text(), log.read_text()
    assert contents(tmp_path / "after/recordings") == kept
    assert damage(gk.Study(tmp_path / "after")) == []


@pytest.mark.parametrize(
    "pattern",
    [
        "devices/laptop.toml",
        *(
            f"recordings/p01/tablet/*/{name}"
            for name in ("session.json", "device.toml", "setup.json", "log.jsonl", "*.mp4")
        ),
        *(f"dataset/{name}" for name in ("dataset.json", "data/*.parquet", "extras/*.parquet")),
        *(f"runs/small/{name}" for name in ("run.json", "*.safetensors", "scores.parquet")),
    ],
)
@pytest.mark.parametrize("harm", ["cut", "garbled"])
def test_check_names_each_kind_of_damaged_file(own_study, pattern, harm):
    path = min(own_study.root.glob(pattern))
    data, middle = path.read_bytes(), path.stat().st_size // 2
    path.unlink()
    path.write_bytes(data[: middle + 1] if harm == "cut" else data[:middle] + b"\xff\x00" * 8 + data[middle + 16 :])
    assert any(path.name in fault for fault in damage(own_study))


def test_commands_at_once_on_one_study_all_finish(own_study, commands, gazekit):
    train = ["train", "--model", "linear-mixed", "--participant", "p01", "--jobs", "1"]
    rivals = [
        train,
        [*train, "--holdout", "none"],
        commands["import"],
        commands["import"],
        commands["adapt"],
        ["build-dataset"],
    ]
    with ThreadPoolExecutor(len(rivals)) as threads:
        list(threads.map(lambda words: gazekit(*words, "--study", own_study.root), rivals))
    assert damage(own_study) == []
    assert len(own_study.sessions()) == 5
    assert {path.name for path in own_study.runs.iterdir()} == {
        "small",
        "small-adapted-1",
        "linear-mixed-1",
        "linear-mixed-2",
    }


def test_a_disk_that_fills_during_score_or_a_merge_leaves_all_as_it_was(unshare, tmp_path):
    """There is room for the new predictions, and for the first sessions."""
    stored, root = Path(__file__).with_name("stored"), tmp_path / "study"
    experiment = gk.load_experiment(gk.Study(stored / "experiment-format-2"), "k-fold-1")
    experiment.predictions().query("method == 'linear'").to_csv(tmp_path / "mine.csv")
    root.mkdir()
    script = f"""
        mount -t tmpfs -o size=2m tmpfs {root}; cp -r {experiment.study.root}/. {root}; cd {tmp_path}
        head -c 60000 /dev/zero > study/room; cat /dev/zero > study/filler; rm study/room
        {shlex.join(GAZEKIT)} score k-fold-1 mine.csv 2> score.txt
        {shlex.join(GAZEKIT)} import {stored}/sessions-format-2 2> import.txt
        diff -r -x .cache -x filler study {experiment.study.root}
    """
    compared = subprocess.run([*unshare, "--mount", "sh", "-c", script], capture_output=True, text=True)
    assert compared.returncode == 0, compared.stdout
    assert all("No space left on device" in (tmp_path / name).read_text() for name in ("score.txt", "import.txt"))
