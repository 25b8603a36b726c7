"""The plugin in real PsychoPy. That needs older libraries, so `.ci/run` installs it last and names this file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import platformdirs
import pytest

import gazekit as gk

BUILD = """
from psychopy import experiment, plugins
plugins.scanPlugins()
plugins.loadPlugin("psychopy-gazekit")
settings = (built := experiment.Experiment()).settings.params
assert "gazekit (webcam)" in settings["eyetracker"].allowedLabels
settings["eyetracker"].val, settings["gazekitRecord"].val = "eyetracker.gazekit.EyeTracker", True
script = built.writeScript()
compile(script, "experiment", "exec")
start = script.index("ioConfig['eyetracker.gazekit")
ioConfig, expInfo = {}, {"participant": 7}
exec(script[start : script.index("}", script.index("}", start) + 1) + 1])
print("RESULT", __import__("json").dumps(ioConfig))
"""
START = """
import sys, time
from psychopy import iohub
own, start_s = {"study": sys.argv[1], "camera": sys.argv[2], "participant": "p01"}, time.monotonic()
hub = iohub.launchHubServer(**{"eyetracker.gazekit.EyeTracker": {"name": "tracker", "gazekit": own}})
started_s = time.monotonic() - start_s
assert hub.getDevice("tracker").isConnected() is True
print("RESULT", [started_s, time.monotonic() - start_s])
hub.quit()
"""


@pytest.fixture
def psychopy(desktop, unshare, tmp_path, monkeypatch):
    """ioHub listens on every interface, so it gets a network of its own."""
    network = [*unshare, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(platformdirs.user_cache_path()))
    monkeypatch.setenv("HOME", str(tmp_path))

    def run(*arguments):
        done = subprocess.run(
            [*network, sys.executable, *arguments], capture_output=True, text=True, timeout=120, cwd=tmp_path
        )
        assert "RESULT" in done.stdout, done.stdout + done.stderr
        return json.loads(done.stdout.split("RESULT ")[1].splitlines()[0])

    return run


def test_builder_offers_gazekit_and_writes_its_settings(psychopy):
    own = {"participant": "7", "study": "study", "device": "", "camera": "0", "record": True}
    assert psychopy("-c", BUILD) == {"eyetracker.gazekit.EyeTracker": {"name": "tracker", "gazekit": own}}


def test_iohub_records_calibrates_and_feeds_regions(own_study, looking, psychopy, tmp_path):
    found = psychopy(Path(__file__).with_name("psychopy_experiment.py"), own_study.root, looking.steady_path)
    (ages_s, *position), looks = np.transpose(found["samples"]), np.array(found["looks"])
    assert found["before"] is None and len(ages_s) > 60 and ages_s.min() > 0 and ages_s.max() < 4
    assert looks.mean(axis=0).min() > 0.25 and looks.all(axis=1).mean() < 0.1  # the gaze may move between two
    on_the_left = np.median(np.array(position)[:, position[0] < 0], axis=1)
    assert on_the_left == pytest.approx([1.6 * (300 / 1920 - 0.5), 0.5 - 250 / 1080], abs=0.1)
    assert found["calibration"]["RESULT"] in ("CALIBRATION_OK", "CALIBRATION_ABORTED")  # the clip looks elsewhere
    session = max(own_study.sessions(), key=lambda session: session.order)
    assert session.ending and len(session.events()) == 5
    made = gk.export(own_study, tmp_path / "out", participants=["p01"])
    assert made.quality["trials"].sum() == 1


def test_a_study_lies_beside_its_experiment_validates_and_tells_when_the_tracker_dies(
    own_study, looking, psychopy, tmp_path
):
    (folder := tmp_path / "experiment").mkdir()
    study = gk.Study(own_study.root.rename(folder / "study"))
    shutil.copy(Path(__file__).with_name("psychopy_validation.py"), folder)
    shutil.copy(looking.steady_path, folder / "clip.mp4")
    found = psychopy("experiment/psychopy_validation.py")
    assert found["validated"] == 2 and found["alive"] == [True, True] and found["dead"] == [False, None, False]
    assert [session.info.protocol for session in study.sessions()].count("tracker") == 1


def test_a_slow_first_start_does_not_end_the_experiment(own_study, looking, psychopy, tmp_path, monkeypatch):
    """ioHub gives a device 30 s. Here the tracker's own process takes longer than that to begin."""
    (tmp_path / "slow").mkdir()
    (tmp_path / "slow/sitecustomize.py").write_text(
        "import sys, time\ntime.sleep(31 * any('popen_loky' in word for word in sys.orig_argv))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "slow"))
    started_s, connected_s = psychopy("-c", START, own_study.root, looking.steady_path)
    assert started_s < 30 < connected_s
