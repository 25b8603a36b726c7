"""`Tracker` inside a user's program, whose camera shows a simulated participant."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pygame
import pytest

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.recording.live.log import Marked
from gazekit.video.encoder import Encoder
from gazekit.workflows.demo import DEVICES

GRID_PX = [(x, y) for x in (200, 960, 1720) for y in (120, 540, 960)]
FRAMES = 12


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """A stranger looks at each point in turn."""
    participant, path = SimulatedParticipant("new", DEVICES["laptop"], 3), tmp_path_factory.mktemp("grid") / "grid.mp4"
    with contextlib.closing(Encoder(path, (640, 480), 18)) as encoder:
        for number in range(FRAMES * len(GRID_PX)):
            encoder.write(participant.frame(GRID_PX[number // FRAMES], number * 33_333_000), number * 33_333_000)
    return path


@pytest.fixture
def study(tmp_path):
    (study := gk.Study(tmp_path / "study")).describe_device("laptop", DEVICES["laptop"])
    return study


def dots_and_error_px(gazes):
    """For one turn of the clip, as its frames' numbers tell."""
    table = pd.DataFrame(gazes).assign(dot=lambda t: t["frame"] // FRAMES).query(f"1 < frame % {FRAMES} < {FRAMES - 2}")
    spans = table.groupby("dot")["time_ns"].agg(["min", "max"]).tail(len(GRID_PX))
    missed_px = table[["raw_x_px", "raw_y_px"]].to_numpy() - np.array(GRID_PX)[table["dot"] % len(GRID_PX)]
    dots = [(GRID_PX[dot % len(GRID_PX)], start_ns, end_ns) for dot, start_ns, end_ns in spans.itertuples()]
    return dots, np.nanmean(np.hypot(*missed_px.T))


@pytest.mark.alone
def test_in_the_background_a_wait_loses_nothing_and_the_recording_is_exported(study, grid, tmp_path):
    with gk.Tracker(study, participant="new", camera=grid, background=True) as tracker:
        with pytest.raises(gk.GazekitError, match="has not agreed"):
            tracker.record()
        tracker.new_gazes()
        time.sleep(4)
        gazes = tracker.new_gazes()
        assert len(gazes) > 100 and time.perf_counter_ns() - tracker.latest.time_ns < 5e8
        dots, before_px = dots_and_error_px(gazes)
        assert tracker.calibrate(dots).deg < 5 and not study.recordings.exists()
        tracker.record(consent=True)
        tracker.new_gazes()
        tracker.mark("=first")
        time.sleep(4)
        tracker.mark("")
        dots, after_px = dots_and_error_px(tracker.new_gazes())
        assert after_px < min(120, before_px / 2) and tracker.validate(dots).deg < 2.5
    (tmp_path / "areas.csv").write_text("stimulus,area,x,y,width,height\n=first,left,0,0,600,1080\n")
    made = gk.export(study, tmp_path / "out", areas=tmp_path / "areas.csv")
    (quality,), (area,) = made.quality.itertuples(), pd.read_csv(made.folder / "areas.csv").itertuples()
    assert (quality.model, quality.trials, quality.check_dots) == ("tracker", 1, 9) and quality.accuracy_deg < 2.5
    assert area.stimulus == "'=first" and 1 < area.dwell_s < 1.8
    assert not study.sessions()[0].damage()


def test_a_camera_that_goes_and_a_bad_start_are_told_in_the_background(study, grid, tmp_path):
    with pytest.raises(gk.GazekitError, match="Camera 57"):
        gk.Tracker(study, camera=57, background=True)
    camera = shutil.copy(grid, tmp_path / "camera.mp4")
    with gk.Tracker(study, camera=camera, background=True) as tracker:
        for wrong in (lambda: tracker.mark("early"), lambda: tracker.calibrate([(1, 2)]), tracker.record):
            with pytest.raises(gk.GazekitError):
                wrong()
        camera.unlink()
        with pytest.raises(gk.GazekitError, match="camera is gone"):
            list(tracker)


def marks_of(study):
    (session,) = study.sessions()
    assert not session.damage() and len(session.frame_times_ns())
    return [record.text for record in session.records if isinstance(record, Marked)]


def test_a_wrong_argument_spoils_neither_the_model_nor_the_recording(study, grid, wait_for):
    with pytest.raises(gk.GazekitError, match="A Tracker takes"):
        gk.Tracker("study")
    with gk.Tracker(study, participant="new", camera=grid, background=True) as tracker:
        with pytest.raises(AttributeError):
            tracker.record("study", consent=True)
        tracker.record(consent=True)
        for wrong, words in [
            (lambda: tracker.learn((float("nan"), 1)), "A click is"),
            (lambda: tracker.recenter((1, 2), "now", None), "Each dot is"),
            (lambda: tracker.mark("on the wall's clock", time.time_ns()), "not in the recording"),
        ]:
            with pytest.raises(gk.GazekitError, match=words):
                wrong()
        tracker.mark("right", np.int64(time.perf_counter_ns()))
        wait_for(lambda: len(study.sessions()[0].frame_times_ns()) and tracker.latest.point_px)
    assert marks_of(study) == ["right"]


@pytest.mark.parametrize(("background", "words"), [(False, "camera is gone"), (True, "tracker has stopped")])
def test_a_program_that_only_marks_hears_that_the_video_has_stopped(study, looking, wait_for, background, words):
    camera = shutil.copy(looking.steady_path, study.root / "camera.mp4")
    tracker = gk.Tracker(study, participant="new", camera=camera, loop=True, background=background)
    tracker.record(consent=True)
    tracker.mark("first")
    wait_for(lambda: len(study.sessions()[0].frame_times_ns()))
    if background:
        os.kill(tracker._driver._process.pid, signal.SIGKILL)
    else:
        camera.unlink()
    with pytest.raises(gk.GazekitError, match=words):
        wait_for(lambda: tracker.mark("next"))
    with pytest.raises(gk.GazekitError, match=words):
        tracker.close()
    assert marks_of(study)[0] == "first"


@pytest.mark.parametrize(
    ("background", "last_line"), [(False, "pass"), (True, "pass"), (True, "os.kill(os.getpid(), 9)")]
)
def test_a_program_that_ends_without_closing_leaves_a_whole_session(study, grid, background, last_line):
    program = f"""
import os, sys, gazekit
study = gazekit.Study(sys.argv[1])
tracker = gazekit.Tracker(study, participant="new", camera=sys.argv[2], loop=True, background={background})
tracker.record(consent=True)
tracker.mark("first")
while not len(study.sessions()[0].frame_times_ns()):
    next(tracker)
assert "pandas" not in sys.modules
{last_line}
"""
    ended = subprocess.run([sys.executable, "-c", program, study.root, grid], capture_output=True, timeout=60)
    assert b"Traceback" not in ended.stderr and marks_of(study) == ["first"] and study.sessions()[0].ending


def test_dots_in_the_users_pygame_window_are_logged_where_they_were_on_the_screen(study, grid, desktop, monkeypatch):
    monkeypatch.setenv("SDL_VIDEO_WINDOW_POS", "100,50")
    pygame.display.init()
    window, seen_px, flip = pygame.display.set_mode((600, 400), pygame.NOFRAME), [], pygame.display.flip
    window.fill("grey")
    monkeypatch.setattr(pygame.display, "flip", lambda: (flip(), seen_px.append(desktop.find("#1b2230", 10))))
    with gk.Tracker(study, participant="new", camera=grid, loop=True) as tracker:
        tracker.record(consent=True)
        error = tracker.calibrate(window, count=5)
        assert error is None or error.deg > 3  # the clip follows no dots, and in so small a window they may pass
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
        assert tracker.calibrate(window) is None
    pygame.quit()
    logged_px = np.array([event.target_px for event in study.sessions()[0].events()])
    apart_px = np.linalg.norm(logged_px[:, None] - np.array(list(filter(None, seen_px))), axis=2)
    assert len(logged_px) == 5 and apart_px.min(axis=1).max() < 2


def test_a_runs_folder_needs_no_study(simulated, looking, tmp_path):
    run = gk.load_run(shutil.copytree(simulated.runs / "small", tmp_path / "copied"))
    assert next(gk.predict(run, looking.path)).point_px == pytest.approx(looking.points_px[0], abs=150)
    assert gk.load_run(str(simulated.runs / "small")).study.root == simulated.root.resolve()
    with pytest.raises(gk.GazekitError, match="has no run"):
        gk.load_run(tmp_path / "nothing")
