"""The first commands, in a real window."""

import json
import subprocess
import sys

import numpy as np
import pytest

import gazekit as gk
from gazekit.analysis.checks import eyes_followed
from gazekit.collector.consent import consent_now, consent_text
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.protocols.scene import BLUE, MIST
from gazekit.recording.live.setup import SETUP_FILE, Setup
from gazekit.workflows.demo import DEVICES
from gazekit.workflows.start import FIRST_CIRCLES


def launched(*arguments, before="pass"):
    code = f"{before}; from gazekit.cli import main; main()"
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def test_the_demo_halves_the_error_of_guessing_and_keeps_out_of_real_studies(gazekit, simulated, tmp_path):
    printed = gazekit("demo", cwd=tmp_path).stdout
    assert "participant is simulated" in printed and "Next: gazekit start" in printed
    result = json.loads(gazekit("evaluate", "demo", "--json", "--study", tmp_path / "gazekit-demo").stdout)
    assert [device["error_deg"] < device["centre_error_deg"] / 2 for device in result["devices"].values()] == [True] * 2
    assert "simulated faces must not get into it" in gazekit("demo", "--study", simulated.root, code=1).stderr


@pytest.mark.parametrize("desktop", [(1920, 1080)], indirect=True)
@pytest.mark.parametrize("command", [["start", "--participant", "p01"], ["track", "--recenter"]])
def test_with_a_run_the_dot_shows_until_escape(own_study, looking, desktop, wait_for, command):
    with launched(*command, "--camera", looking.path, "--study", own_study.root) as process:
        try:
            wait_for(lambda: desktop.find(MIST), 90)
            seen = set()
            # Recentring on a video that looks elsewhere shifts the dot, but it still goes to and fro.
            wait_for(lambda: (dot := desktop.find(BLUE)) and (seen.add(round(dot[0])) or max(seen) - min(seen) > 600))
            desktop.do("key", "Escape")
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert [path.name for path in own_study.runs.iterdir()] == ["small"]


def test_a_missing_camera_is_found_before_consent_is_asked(gazekit, desktop, tmp_path):
    assert "Camera 57 can't be opened" in gazekit("start", "--camera", 57, cwd=tmp_path, code=1).stderr


@pytest.mark.parametrize("eyes", ["follow", "rest", "wander"])
def test_eyes_that_ignore_the_nine_circles_are_noticed(tmp_path, eyes):
    study, participant = gk.Study(tmp_path), SimulatedParticipant("p01", DEVICES["laptop"])

    def film(point_px, time_ns):
        elsewhere_px = np.random.default_rng(round(point_px[0])).uniform((0, 0), (1920, 1080))
        return participant.frame({"follow": point_px, "rest": (960, 540), "wander": elsewhere_px}[eyes], time_ns)

    folder = simulate_session(study, "p01", "laptop", DEVICES["laptop"], FIRST_CIRCLES, film=film)
    assert eyes_followed(study, folder) == (eyes == "follow")


def test_start_records_builds_trains_and_shows_the_dot(tmp_path, looking, desktop, wait_for):
    shorter = (
        "from gazekit.workflows import start; from gazekit.analysis import checks; checks.MIN_CORRELATION = 1; "
        "start.FIRST_CIRCLES = start.Protocol(name='explicit', step=(start.Circles(targets=9, shrink_s=0.8),))"
    )
    study = tmp_path / "study"
    with launched("start", "--consent", "--camera", looking.steady_path, "--study", study, before=shorter) as process:
        try:
            wait_for(lambda: desktop.do("key", "Return", "sleep", "0.15") or list(study.glob("runs/*/run.json")), 150)
            wait_for(lambda: desktop.find(MIST) and desktop.find(BLUE))
            desktop.do("key", "Escape")
            output = process.communicate(timeout=60)[0]
            assert "gazekit start --more" in output and "did not seem to follow" in output
        finally:
            process.kill()
    assert process.returncode == 0
    runs = [json.loads(path.read_text()) for path in sorted(study.glob("runs/*/run.json"))]
    assert [run["settings"]["recipe"] for run in runs] == ["quick", "default"]


@pytest.mark.parametrize("desktop", [(1920, 1080)], indirect=True)
@pytest.mark.parametrize(("consented", "key", "kept"), [(True, "space", 1), (True, "r", 0), (False, "space", 0)])
def test_five_dots_are_kept_only_with_consent_and_then_learned_from(
    own_study, looking, desktop, wait_for, consented, key, kept
):
    if consented:
        path = own_study.sessions_at("p01", "tablet")[0].folder / SETUP_FILE
        setup = Setup.read(path).model_copy(update={"consent": consent_now(consent_text(own_study), "stated")})
        path.unlink()
        setup.write(path)
    options = ["--participant", "p01", "--camera", looking.steady_path, "--study", own_study.root]
    with launched("start", *options) as process:
        try:
            wait_for(lambda: desktop.find(MIST, 1500), 90)
            desktop.do("key", key)
            wait_for(lambda: not desktop.find(MIST, 1500))
            wait_for(lambda: desktop.find(MIST, 1500))
            desktop.do("key", "Escape")
            assert process.wait(120) == 0
        finally:
            process.kill()
    dots = [session for session in own_study.sessions() if session.info.protocol == "five-dots"]
    assert [[event.rejected for event in session.events()] for session in dots] == [[None] * 5] * kept
    assert all(session.info.id in gk.load_run(own_study).info.seen for session in dots)
