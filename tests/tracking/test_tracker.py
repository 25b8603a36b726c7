import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.recording.devices.descriptions import changed
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.smoothing import FixationFilter
from gazekit.video.camera import now_ns
from gazekit.workflows.track import tracker_for_page

READER = """
import json, subprocess, sys, pylsl
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
with subprocess.Popen(sys.argv[1:]) as tracker:
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("type", "Gaze", timeout=90)[0])
    labels, samples = inlet.info(30).get_channel_labels(), []
    while (sample := inlet.pull_sample(timeout=1))[0] or tracker.poll() is None:
        samples += [[sample[1], *sample[0]]] if sample[0] else []
print(json.dumps([labels, samples]))
"""


@pytest.fixture(scope="module")
def run(simulated):
    return gk.load_run(simulated, "small")


@pytest.mark.parametrize(("noise_px", "jump_px"), [(20, 600), (20, 100), (60, 300)])
def test_smoothing_beats_the_raw_points_in_fixations_and_follows_a_saccade_within_two_frames(noise_px, jump_px):
    rng, smooth = np.random.default_rng(0), FixationFilter()
    true_px = np.repeat(np.arange(60) % 2 * jump_px, 12)[:, None] * [1, 0]
    raw_px = true_px + rng.normal(0, noise_px, true_px.shape)
    found_px = np.array([smooth(Gaze(n, n * 33_333_333, *point)).point_px for n, point in enumerate(raw_px)])
    ours, raw = (np.linalg.norm(px - true_px, axis=1).reshape(60, 12).mean(axis=0) for px in (found_px, raw_px))
    assert ours[3:].mean() < 0.6 * raw[3:].mean() and ours[1] < 1.1 * raw[1]
    assert smooth(Gaze(720, 10**11, -9.0, 0)).x_px == -9


def test_a_slow_reader_of_a_camera_gets_the_newest_frame(run, looking):
    with gk.Tracker(run, camera=looking.path, loop=True) as tracker:
        first = next(tracker)
        time.sleep(0.5)
        asked_ns, second = now_ns(), next(tracker)
    assert second.frame > first.frame + 5
    assert second.time_ns - first.time_ns > (asked_ns - first.time_ns) / 2


def test_a_camera_of_another_shape_is_refused_although_the_lens_is_guessed(own_study, looking):
    wide = changed(own_study.device("laptop"), camera={"fov_deg": None, "width_px": 1280, "height_px": 720})
    own_study.describe_device("laptop", wide)
    with (
        gk.Tracker(gk.load_run(own_study), camera=looking.path) as tracker,
        pytest.raises(gk.GazekitError, match="640×480"),
    ):
        next(tracker)


def test_an_lsl_inlet_receives_every_sample_with_its_capture_time(simulated, looking, tmp_path, unshare):
    alone = [*unshare, "--net"]  # LSL announces itself to whatever network it can reach
    (tmp_path / "lsl.cfg").write_text("[multicast]\nResolveScope = machine\n[ports]\nIPv6 = disable\n")
    track = [sys.executable, "-m", "gazekit", "track", "small", "--lsl", "--camera", looking.path]
    command = [*alone, sys.executable, "-c", READER, *track, "--out", tmp_path / "gaze.csv", "--study", simulated.root]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"LSLAPICFG": str(tmp_path / "lsl.cfg")}, timeout=180
    )
    assert result.returncode == 0, result.stderr
    (labels, samples), written = json.loads(result.stdout), pd.read_csv(tmp_path / "gaze.csv")
    samples = np.array(samples)
    np.testing.assert_allclose(samples[:, 1:], written[labels], atol=0.01)
    assert samples[:, 0] - samples[0, 0] == pytest.approx(written["time_ns"] / 1e9, abs=1e-5)


def test_a_camera_that_disappears_leaves_a_valid_file(simulated, looking, tmp_path, desktop, wait_for):
    clip, out = shutil.copyfile(looking.path, tmp_path / "clip.mp4"), tmp_path / "gaze.csv"
    arguments = ["track", "small", "--camera", clip, "--learn", "--out", out, "--study", simulated.root]
    with subprocess.Popen([sys.executable, "-m", "gazekit", *arguments], stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: out.exists() and out.read_text().count("\n") > 5)
        clip.unlink()
        assert "The camera is gone" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert pd.read_csv(out)["status"].isin(["ok", "no_face"]).all()


def test_live_gaze_never_replaces_a_file_unasked(simulated, gazekit, looking, tmp_path):
    (out := tmp_path / "gaze.csv").write_text("older")
    arguments = ["track", "small", "--out", out, "--study", simulated.root]
    assert "--overwrite" in gazekit(*arguments, "--camera", looking.path, "--learn", code=1).stderr
    assert "Camera 57 can't be opened" in gazekit(*arguments, "--camera", 57, "--overwrite", code=1).stderr
    assert out.read_text() == "older"


def test_the_server_gets_a_tracker_for_those_who_have_a_run(own_study):
    device = own_study.device("laptop")
    assert tracker_for_page(own_study, "p02", "laptop", device) is None
    simulate_session(own_study, "p01", "laptop", device, FIVE_DOTS, 3)
    track = tracker_for_page(own_study, "p01", "laptop", device, own_study.sessions_at("p01", "laptop")[-1])
    point_px, notes = track(SimulatedParticipant("p01", device).frame((500, 500)), 0)
    assert point_px == pytest.approx((500, 500), abs=170) and notes[0].startswith("Five dots: about")


@pytest.mark.parametrize(("hours", "corrected"), [(1, True), (24, False)])
def test_a_live_tracker_drops_another_days_correction(own_study, looking, hours, corrected):
    simulate_session(own_study, "p01", "laptop", own_study.device("laptop"), FIVE_DOTS, 3)
    gk.build_dataset(own_study, jobs=1)
    run = gk.adapt(gk.load_run(own_study), "p01", "laptop", 5).run
    earlier = run.info.model_copy(update={"created_utc": run.info.created_utc - timedelta(hours=hours)})
    with gk.Tracker(replace(run, info=earlier), camera=looking.path, loop=True) as tracker:
        assert ("session/p01/laptop" in tracker.predictor.estimator.readout.effects) == corrected
