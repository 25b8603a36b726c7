import re
import subprocess
import sys
from pathlib import Path

import pytest

import gazekit as gk

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, *arguments):
    result = subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_study(own_study):
    assert float(re.findall(r"laptop +([\d.]+)", example("study.py", own_study.root))[-1]) < 2.5


def test_own_frames(own_study, looking):
    lines = example("own_frames.py", own_study.root, looking.path).splitlines()
    assert len(lines) == 60 and lines[0].startswith("ok (") and lines[30] == "no_face None"


def test_pygame_experiment(own_study, looking, desktop):
    printed = example("pygame_experiment.py", own_study.root, looking.steady_path)
    assert list(map(int, re.findall(r"\d+", printed.splitlines()[-1]))) == pytest.approx([15, 15, 0], abs=2)


def test_torch_loader(simulated):
    expected = "face (8, 3, 224, 224)\nleft_eye (8, 1, 36, 60)\ngaze_pitch_yaw_rad (8, 2)\n"
    assert example("torch_loader.py", simulated.root) == expected


def test_every_public_name_is_there_and_documented():
    manual = (EXAMPLES.parent / "docs/python.md").read_text("utf-8")
    assert [
        name for name in set(gk.__all__) - {"__version__"} if not (getattr(gk, name).__doc__ and f"`{name}" in manual)
    ] == []


def test_own_network(own_study):
    rows = [line.split() for line in example("own_network.py", own_study.root).splitlines()[1:]]
    assert [row[0] for row in rows] == ["plain:compact", "plain:two_layers", "ridge"]
    assert all(0 < float(row[1]) < 15 for row in rows)
