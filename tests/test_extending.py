"""The examples of docs/architecture.md, installed as a package of their own."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant

MANUAL = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")


@pytest.fixture
def installed(tmp_path):
    """The environment of a process that has the package."""
    info = tmp_path / "site/my_gaze-1.dist-info"
    info.mkdir(parents=True)
    (info.parent / "my_gaze.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)))
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-gaze\nVersion: 1\n")
    groups = tomllib.loads(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {value}\n" for group, entries in groups.items() for name, value in entries.items()]
    (info / "entry_points.txt").write_text("".join(lines))
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(info.parent), *sys.path])}


@pytest.mark.parametrize("option", ["--backbone=two-layers", "--model=thumbnails"])
def test_a_backbone_and_a_model_learn_and_predict(own_study, gazekit, installed, looking, tmp_path, option):
    study = ["--study", own_study.root]
    gazekit("train", option, "--participant", "p01", "--devices", "laptop", "--name", "own", *study, env=installed)
    gazekit("predict", "own", looking.steady_path, "--out", tmp_path / "gaze.csv", *study, env=installed)
    points_px = pd.read_csv(tmp_path / "gaze.csv")[["x_px", "y_px"]].to_numpy()
    assert (
        np.linalg.norm(points_px[[7, 22]] - looking.points_px[:2], axis=1).max() < 300
    )  # the points are 1,400 px apart
    assert "If another package adds it" in gazekit("predict", "own", looking.steady_path, *study, code=1).stderr


def test_an_importer_adds_samples(own_study, gazekit, installed, tmp_path):
    person, points_px = SimulatedParticipant("p03", own_study.device("laptop"), seed=1), [[300, 200], [900, 700]]
    (tmp_path / "monday").mkdir()
    for x, y in points_px:
        cv2.imwrite(str(tmp_path / f"monday/{x}_{y}.jpg"), person.frame((x, y), x))
    options = ["--format", "named-stills", "--participant", "p03", "--device", "laptop", "--study", own_study.root]
    gazekit("import", tmp_path / "monday", *options, env=installed)
    gk.build_dataset(own_study, jobs=1)
    rows = gk.dataframe(own_study).query("participant == 'p03'")
    assert rows[["target_x_px", "target_y_px"]].to_numpy().tolist() == points_px


def test_a_step_is_recorded_and_its_session_opens_without_the_package(tmp_path, installed):
    (tmp_path / "corners.toml").write_text('[[step]]\nkind = "corners"\ntargets = 3\n')
    script = """
import gazekit
from gazekit.collector.simulated import simulate_session
from gazekit.protocols.protocol import load_protocol
from gazekit.workflows.demo import DEVICES
simulate_session(gazekit.Study("study"), "p01", "laptop", DEVICES["laptop"], load_protocol("corners.toml"), 0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=installed, check=True)
    (session,) = gk.Study(tmp_path / "study").sessions()
    assert sorted({event.target_px for event in session.events()}) == [(192, 108), (192, 972), (1728, 108)]
